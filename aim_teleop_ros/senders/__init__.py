"""Programs that send ee_targets: their shared core, scripts, and input devices. None needs ROS."""

from aim_teleop_ros.senders.sender import Sender

__all__ = ["Sender"]
