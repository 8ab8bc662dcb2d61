"""The options of every verb that talks to a receiver."""

import argparse

from aim_teleop_ros.senders.connection import Connection


def add_link_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ip", default="127.0.0.1", help="the receiver's address (default: %(default)s)"
    )
    parser.add_argument(
        "--port", type=int, default=5005, help="the receiver's UDP port (default: %(default)s)"
    )
    parser.add_argument(
        "--key-file", metavar="FILE", help="the key that the receiver was given, if any"
    )


def connect(args: argparse.Namespace) -> Connection:
    return Connection(args.ip, args.port, getattr(args, "frame", "world"), args.key_file)
