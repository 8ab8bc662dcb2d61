"""Rewrite a bag from an older release with today's message types, so that `ros2 bag play` can play it.

The original is not changed. `review`, `replay` and `episodes` read old bags without this.
"""

import argparse
import sys
from functools import partial

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.upgrading import upgrade_bag
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import printable

EXAMPLES = """\
  aim-teleop upgrade old_bag -o new_bag
  ros2 bag play new_bag"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", help="the bag's folder, or one .mcap or .db3 file")
    parser.add_argument("-o", "--output", required=True, help="a new folder for the result")


def run(args: argparse.Namespace) -> int:
    bag = Bag(args.bag)
    with progress(doing="upgrading") as show:
        count = upgrade_bag(bag, args.output, partial(show, printable(bag.path.name)))
    for note in bag.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    print(f"wrote {count} messages to {printable(args.output)}")
    return 0
