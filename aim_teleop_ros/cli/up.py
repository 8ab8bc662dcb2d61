"""Start teleoperation: short for `ros2 launch aim_teleop teleop.launch.py`."""

import argparse

from aim_teleop_ros.cli import ros

EXAMPLES = """\
  aim-teleop up                       the R1 in the built-in simulator
  aim-teleop up sim:=none robot:=so101"""

configure = ros.add_launch_arguments


def run(args: argparse.Namespace) -> int:
    ros.launch("teleop.launch.py", ["--show-args"] if args.show_args else args.arguments)
