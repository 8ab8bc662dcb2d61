# Every input of one control tick, and its output, so that a run can be recomputed exactly.

std_msgs/Header header
uint64 number                   # from 0, with no gaps
float64 time                    # s, on the steady clock
float64 time_scale              # the simulator's real-time factor; 1 without use_sim_time
float64 duration                # s that the tick took, up to publishing its command
float64 budget                  # s that it may take

bool has_targets                # false until a first packet
EeTargets targets
float64 targets_received        # s, on the steady clock
bool filtered                   # `targets` were filtered by another process (composed:=false)

sensor_msgs/JointState measured          # the positions reported since the tick before
bool has_reports                # the next four fields are set; otherwise `measured` is taken as true
JointReport[] reports           # each message behind `measured`, oldest first, whoever published it
uint32 state_publishers         # of /joint_states
uint32 command_listeners        # to /joint_command
Remark conflict                 # who else commands the robot; its reason is empty if nobody does
geometry_msgs/TransformStamped[] frames  # frames that tf2 resolved, each on a link of the robot
bool estop                      # /teleop/estop was called
bool clear_estop                # /teleop/clear_estop was called
bool restart                    # the simulator's time jumped back
string parameters               # JSON; set in the first tick published and after each change

string state                    # as on /teleop/status, after this tick
sensor_msgs/JointState command  # empty if none was published
