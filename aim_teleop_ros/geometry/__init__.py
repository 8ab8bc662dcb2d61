"""Poses, quaternions and angle conventions. Imports nothing else of the project."""

from aim_teleop_ros.geometry.pose import IDENTITY, Pose
from aim_teleop_ros.geometry.quaternion import Quaternion
from aim_teleop_ros.geometry.vector import Vector

__all__ = ["IDENTITY", "Pose", "Quaternion", "Vector"]
