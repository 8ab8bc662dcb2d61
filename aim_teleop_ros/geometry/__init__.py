"""Poses, quaternions and angle conventions. This folder imports nothing else from the project."""

from aim_teleop_ros.geometry.pose import IDENTITY, Pose
from aim_teleop_ros.geometry.quaternion import Quaternion
from aim_teleop_ros.geometry.vector import Vector

__all__ = ["IDENTITY", "Pose", "Quaternion", "Vector"]
