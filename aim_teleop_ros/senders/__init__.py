"""Programs that send ee_targets, with no ROS. Devices report `requests` to a `Sender`, whose
`client` makes the packets.
"""

from aim_teleop_ros.senders.sender import Sender

__all__ = ["Sender"]
