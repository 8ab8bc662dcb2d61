"""Teleoperation, driven by the targets in a bag. It ends when they have all been played."""

from launch import LaunchDescription

from aim_teleop_ros.nodes.launching.common import describe
from aim_teleop_ros.nodes.launching.replay import ARGUMENTS, replay_actions


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, ARGUMENTS, replay_actions)
