"""Programs that send ee_targets: their shared core is here, and what works it below. None needs ROS."""

from aim_teleop_ros.senders.sender import Sender

__all__ = ["Sender"]
