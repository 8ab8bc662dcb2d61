# Where one arm should put its tool.

string id                # "L" or "R"
string ee_frame          # the frame on the arm that `pose` is for; empty means its tool frame
geometry_msgs/Pose pose  # in the frame of the enclosing header
bool has_grip            # false leaves the gripper as it is
float64 grip             # 0 closed to 1 open
string mode              # "free", "insert", "rotate", "travel" or "joints"
float64[] joints         # in the mode "joints", in place of `pose`: positions from base to tool
bool has_goal_id
uint32 goal_id           # in the mode "travel": the sender's number for this goal

# Set on /teleop/filtered_targets only.
float64 too_far                  # m from the tool to the pose it was engaged with; above 0 it holds
string fixture                   # the fixture that `insert` has locked to, if any
geometry_msgs/Pose fixture_pose  # its point, with z along its axis
bool follows_joint               # whether that fixture is the joint of a held part
