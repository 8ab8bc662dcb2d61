# An accepted ee_targets packet, or the same after filtering.

std_msgs/Header header  # frame_id is the frame of the poses
string sender           # source address and port
string session_id       # empty if the sender gave none
uint64 seq
bool has_t
float64 t               # s, on the sender's clock
float64 age             # s since the packet arrived; a stop republishes the owner's last packet

bool clutch
bool precision
bool reset
bool estop              # some sender, owner or not, asserts the stop now
bool clear_estop
string anchor           # "absolute", "on_reset" or "on_engage"
string filter           # "lowpass" or "adaptive"; empty leaves it to the parameter
string inputs           # raw device values as JSON text; never acted on
ArmTarget[] arms
bool linked             # the tools keep their relative pose
float64 torso_lift      # -1 to 1, a share of the torso's top speed; positive raises it
float64 torso_turn      # likewise; positive turns it left
float64[] torso_joints  # positions for the torso to follow, in place of those two; or empty

# Edges are counted since the receiver started, so that a dropped message loses none.
uint32 reset_count
uint32 engage_count     # the clutch engaged, or a run began or resumed with it engaged
uint32 clutch_count     # only deliberate engages, which is what the arms wait for after a stop
uint32 estop_count
uint32 clear_count
