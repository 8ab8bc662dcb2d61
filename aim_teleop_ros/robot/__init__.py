"""Describes a robot by its URDF, its profile, its kinematics and its collision capsules."""

from aim_teleop_ros.robot.loading import load_robot
from aim_teleop_ros.robot.model import Robot

__all__ = ["Robot", "load_robot"]
