"""The options that several verbs share."""

import argparse
from typing import TYPE_CHECKING

from aim_teleop_ros.errors import TeleopError

if TYPE_CHECKING:
    from aim_teleop_ros.senders.connection import Connection
    from aim_teleop_ros.senders.policy.playing import Options


def count(text: str) -> int:
    if not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 1,000,000")
    return int(text)


def add_cluster_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cluster",
        default="",
        metavar="ADDRESS",
        help="a Dask scheduler, such as tcp://127.0.0.1:8786, whose workers do the work "
        "(default: this machine's cores)",
    )


def seeds(first: int, count: int, least: int) -> range:
    """Return `count` seeds from `--first-seed` on. Raises `TeleopError` if one is out of range."""
    most = 2**32 - count
    if not least <= first <= most:
        raise TeleopError(
            f"--first-seed is {first}; expected a whole number from {least} to {most}"
        )
    return range(first, first + count)


def add_link_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--ip", default="127.0.0.1", help="the receiver's address (default: %(default)s)")
    add("--port", type=int, default=5005, help="the receiver's UDP port (default: %(default)s)")
    add("--key-file", metavar="FILE", help="the key that the receiver was given, if any")


def connect(args: argparse.Namespace) -> "Connection":
    from aim_teleop_ros.senders.connection import Connection

    return Connection(args.ip, args.port, getattr(args, "frame", "world"), args.key_file)


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--task", default="", help="the policy's prompt (default: the one in its features)"
    )
    parser.add_argument(
        "--policy-features",
        default="",
        metavar="PATH",
        help="the dataset that the policy was trained on, or a file that gives its keys, cameras "
        "and units (default: what its server announces)",
    )
    parser.add_argument(
        "--policy-wait",
        default="",
        metavar="SECONDS",
        help="how long to wait for the policy's first answer (default: 120)",
    )


def policy_options(args: argparse.Namespace) -> "Options":
    from aim_teleop_ros.senders.policy.playing import Options

    return Options.parsed(args.policy_features, args.policy_wait, "--policy-wait")
