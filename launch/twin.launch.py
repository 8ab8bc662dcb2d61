"""The digital twin: an SO-101's telemetry as live JointState, tf and diagnostics."""

from launch import LaunchDescription

from aim_teleop_ros.ros.launch.description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, "twin")
