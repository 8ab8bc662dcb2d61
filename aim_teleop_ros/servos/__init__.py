"""An SO-101's Feetech servos: their serial `bus`, and the robot `backend` that drives a follower arm."""
