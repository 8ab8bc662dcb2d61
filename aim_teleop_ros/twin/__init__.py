"""The SO-101's digital twin. It receives telemetry over MQTT and converts it to angles, without ROS."""

from aim_teleop_ros.twin.buffer import LatestBuffer
from aim_teleop_ros.twin.calibration import load_calibration, ticks_to_radians
from aim_teleop_ros.twin.config import load_config
from aim_teleop_ros.twin.description import twin_urdf
from aim_teleop_ros.twin.intake import ArmState
from aim_teleop_ros.twin.settings import Settings
from aim_teleop_ros.twin.subscriber import Subscriber

__all__ = [
    "ArmState",
    "LatestBuffer",
    "Settings",
    "Subscriber",
    "load_calibration",
    "load_config",
    "ticks_to_radians",
    "twin_urdf",
]
