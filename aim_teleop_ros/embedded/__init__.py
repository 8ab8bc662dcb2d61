"""Teleoperation inside a simulator's own loop, such as Isaac Lab's, with no ROS."""

from aim_teleop_ros.embedded.teleop import Teleop

__all__ = ["Teleop"]
