"""Run a policy on new layouts of a scene, in lock step with the built-in simulator and with no ROS.

It prints why each failure failed, with its seed, and the success rate. The exit code is 0 whatever
that rate is. The prompt is the scene's goals, unless --task or the policy's features give one.
"""

import argparse

from aim_teleop_ros.cli.options import (
    add_cluster_option,
    add_policy_options,
    count,
    policy_options,
    seeds,
)
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import printable
from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop evaluate ws://localhost:8000 --seeds 50 --scene cell.yaml
  aim-teleop evaluate ws://localhost:8000 --policy-features dataset
  aim-teleop evaluate ws://localhost:8000 --seeds 1 --first-seed 1000017    one failure again"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help="the policy server's address, ws://HOST:PORT")
    parser.add_argument("--seeds", type=count, default=20, help="how many layouts (default: 20)")
    parser.add_argument("--first-seed", type=int, help="the first layout's seed (default: 1000001)")
    parser.add_argument("--robot", default="r1", help="a profile's name or path (default: r1)")
    parser.add_argument(
        "--scene", default="", help="a scene's name or path (default: the profile's)"
    )
    add_policy_options(parser)
    add_cluster_option(parser)
    parser.add_argument("--seconds", type=count, default=60, help="each try's limit (default: 60)")


def run(args: argparse.Namespace) -> int:
    with libraries.for_extra("learn"):
        from aim_teleop_ros.episodes import evaluation
        from aim_teleop_ros.episodes.collection import Cell
        from aim_teleop_ros.robot import load_robot
        from aim_teleop_ros.senders.policy.server import Server

        Server(args.policy)
        first = evaluation.FIRST_SEED if args.first_seed is None else args.first_seed
        layouts = seeds(first, args.seeds, least=0)
        cell = Cell.of(args.robot, args.scene or load_robot(args.robot).profile.scene)
        options, trials = policy_options(args), []
        with progress(doing="evaluating") as show:
            tried = evaluation.evaluate(
                args.policy, cell, layouts, args.task, args.seconds, options, args.cluster
            )
            for trial in tried:
                trials.append(trial)
                show(args.policy, len(trials) / args.seeds)
    failures = [printable(f"seed {each.seed}: {each.why_not}") for each in trials if each.why_not]
    print(*failures, evaluation.summary(trials), sep="\n")
    return 0
