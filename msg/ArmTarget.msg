# Where one arm should put its tool.

string id                # "L" or "R"
string ee_frame          # the frame on the arm that `pose` is for; empty means its tool frame
geometry_msgs/Pose pose  # in the frame of the enclosing header
bool has_grip            # false leaves the gripper as it is
float64 grip             # 0 closed to 1 open
string mode              # "free", "insert" or "rotate"
