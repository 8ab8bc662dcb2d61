"""The options of every verb that runs a policy."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aim_teleop_ros.senders.policy.playing import Options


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
