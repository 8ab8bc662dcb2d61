"""Teleoperation: UDP ee_targets in, /joint_command out, with a simulator, tf and the console."""

from launch import LaunchDescription

from aim_teleop_ros.ros.launch.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, "teleop")
