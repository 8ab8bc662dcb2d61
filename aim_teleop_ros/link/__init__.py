"""The ee_targets link: wire format, signing, ordering, ownership and sockets."""

from aim_teleop_ros.link.receiver import Receiver
from aim_teleop_ros.link.targets import ArmTarget, Targets

__all__ = ["ArmTarget", "Receiver", "Targets"]
