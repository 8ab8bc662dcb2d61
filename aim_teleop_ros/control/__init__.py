"""From targets to joint commands: anchoring, modes, filters and IK. No ROS, sockets or threads."""
