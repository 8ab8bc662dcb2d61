# The inputs of a control tick that Tick has no field for. The two are matched by `time`.

float64 time              # s, on the steady clock
JointReport[] reports     # since the tick before, oldest first, whoever published them
uint32 state_publishers   # of /joint_states
uint32 command_listeners  # to /joint_command
string rival              # who else commands the robot, in words; empty if nobody does
