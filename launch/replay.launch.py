"""Teleoperation, driven by the targets in a bag. It ends when they have all been played."""

from launch import LaunchDescription

from aim_teleop_ros.ros.launch.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, "replay")
