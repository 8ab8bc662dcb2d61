"""Start the SO-101's digital twin: short for `ros2 launch aim_teleop twin.launch.py`."""

import argparse

from aim_teleop_ros.cli import ros

EXAMPLES = """\
  aim-teleop twin source:=synthetic          a moving arm, with no broker
  aim-teleop twin config:=my_config.json     a real arm, through AWS IoT Core
  aim-teleop twin source:=mqtt endpoint:=localhost:1883 calibration:=centered"""

configure = ros.add_launch_arguments


def run(args: argparse.Namespace) -> int:
    ros.launch("twin.launch.py", ["--show-args"] if args.show_args else args.arguments)
