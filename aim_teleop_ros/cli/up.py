"""Start teleoperation: short for `ros2 launch aim_teleop teleop.launch.py`."""

import argparse

from aim_teleop_ros.cli import ros

EXAMPLES = """\
  aim-teleop up                       the R1 in the built-in simulator
  aim-teleop up sim:=none robot:=so101"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", metavar="name:=value", help="launch arguments")


def run(args: argparse.Namespace) -> int:
    ros.launch("teleop.launch.py", args.arguments)
