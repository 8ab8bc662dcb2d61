"""Programs that send ee_targets, with no ROS. Devices pass `requests` to a `Sender`."""

from aim_teleop_ros.senders.sender import Sender

__all__ = ["Sender"]
