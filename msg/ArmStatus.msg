# How one arm is doing. Poses are of its tool frame, in the frame of the enclosing header.

string id
string mode
bool following             # false while the arm brakes or holds
# Why it falls short, such as "joint_limit" or "contact"; docs/protocol.md lists the causes.
string[] clamped
string message             # what the operator can do about it

geometry_msgs/Pose target  # filtered; equal to `commanded` when not following
geometry_msgs/Pose commanded
geometry_msgs/Pose measured
float64 position_error     # m, from `measured` to `target`
float64 orientation_error  # rad, likewise
float64 grip               # commanded, 0 closed to 1 open
uint32 seed_count          # rises whenever the command restarts from the measured joints

string fixture             # the fixture that `insert` has locked to, if any
float64 fixture_offset     # m, from the measured tool point to that fixture's axis
bool follows_joint         # whether that fixture is the joint of a held part

string travel              # in that mode: "planning", "moving", "arrived" or "no_path"
bool has_goal_id
uint32 goal_id             # of the goal that `travel` is about
