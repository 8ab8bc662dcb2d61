"""Teleoperation: UDP ee_targets in, /joint_command out, with a simulator, tf and the console."""

from launch import LaunchDescription

from aim_teleop_ros.nodes.launching.common import describe
from aim_teleop_ros.nodes.launching.teleop import ARGUMENTS, teleop_actions


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, ARGUMENTS, teleop_actions)
