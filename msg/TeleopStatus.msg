# What the arms are doing, and why. The link's figures are on /diagnostics.

std_msgs/Header header
# "waiting_for_robot", "idle", "released", "tracking", "timed_out", "robot_stale" or "estopped"
string state
string message      # the state in plain words
Remark[] remarks    # what `message` says beyond the state, each with a reason code
string owner        # the sender that is obeyed; empty if there is none
bool precision
uint32 reset_count  # the last reset that has acted
float64 latency     # s, from the latest packet's arrival to its joint command
ArmStatus[] arms
bool linked
float64 squeeze     # N between linked hands, estimated from the joints; negative for a pull
string torso_mode   # "hold" or "auto"; empty if the profile has no torso group
string torso_state  # "not_driven", "still", "moving", "limited" or "not_following"
