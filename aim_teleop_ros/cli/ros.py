"""Providing ROS 2 to the verbs that need it."""

import argparse
import importlib.util
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from aim_teleop_ros.errors import TeleopError


def has_ros() -> bool:
    return bool(importlib.util.find_spec("rclpy") and importlib.util.find_spec("aim_teleop"))


def require_ros() -> None:
    """Return if ROS 2 and our messages can be imported; else set up and rerun this command there."""
    if has_ros():
        return
    if sys.platform != "linux":
        raise TeleopError("this verb needs ROS 2 on Linux; run it on the robot's machine")
    from aim_teleop_ros.runtime.environment import execute

    execute(["aim-teleop", *sys.argv[1:]])


def launch_command(file: str, arguments: Sequence[str]) -> list[str]:
    return ["ros2", "launch", "aim_teleop", file, *arguments]


def launch(file: str, arguments: Sequence[str]) -> NoReturn:
    """Replace this process with `ros2 launch` of one of our launch files."""
    require_ros()
    os.execvp("ros2", launch_command(file, arguments))


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of a verb that runs a launch file."""
    parser.add_argument("arguments", nargs="*", metavar="name:=value", help="launch arguments")
    parser.add_argument("-s", "--show-args", action="store_true", help="list the launch arguments")
