# Where the joints are asked to be, before any compensation for the drives, and who asks it.

std_msgs/Header header
string[] name       # as on /joint_command
float64[] position
string[] mode       # for each arm, left first; empty for one that holds
string driver       # "person", "script" or "policy"; empty while no arm follows
float64[] force     # N that each arm bears, estimated from its joints; empty if the drives are unknown
