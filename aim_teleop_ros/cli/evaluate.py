"""Run a policy on new layouts of a scene, in lock step with the built-in simulator and with no ROS.

It prints why each failure failed, with its seed, and the success rate. The exit code is 0 whatever
that rate is. The prompt is the scene's goals, unless --task or the policy's features give one.
"""

import argparse
import os
from pathlib import Path

from aim_teleop_ros.cli.options import (
    add_cluster_option,
    add_policy_options,
    count,
    policy_options,
    seeds,
)
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop evaluate model --scene one_gear --seeds 50 --vary-looks --html report.html
  aim-teleop evaluate ws://localhost:8000 --seeds 50 --scene cell.yaml
  aim-teleop evaluate ws://localhost:8000 --policy-features dataset
  aim-teleop evaluate ws://localhost:8000 --seeds 1 --first-seed 1000017    one failure again"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", help="a model's folder, or a server's address, ws://HOST:PORT")
    parser.add_argument("--seeds", type=count, default=20, help="how many layouts (default: 20)")
    parser.add_argument("--first-seed", type=int, help="the first layout's seed (default: 1000001)")
    parser.add_argument("--robot", default="r1", help="a profile's name or path (default: r1)")
    parser.add_argument(
        "--scene", default="", help="a scene's name or path (default: the profile's)"
    )
    add_policy_options(parser)
    add_cluster_option(parser)
    parser.add_argument("--seconds", type=count, default=60, help="each try's limit (default: 60)")
    parser.add_argument(
        "--vary-looks",
        action="store_true",
        help="give each layout its own light, colours, textures and cameras' mounting",
    )
    parser.add_argument(
        "--html",
        default="",
        metavar="FILE",
        help="also write a report, with a map of the layouts and a clip of each failure",
    )


def _check_report(name: str) -> Path:
    """Return the report's path. A name that cannot be written is refused before any try."""
    path = Path(os.path.expanduser(name))
    if path.suffix.lower() not in (".html", ".htm") or os.path.isdir(path):
        raise TeleopError(f"--html is {name}; expected a file whose name ends in .html")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise TeleopError(f"cannot write {name}; name a file in a folder that you can write to")
    return path


def run(args: argparse.Namespace) -> int:
    with libraries.for_extra("learn"):
        from aim_teleop_ros.episodes import evaluation
        from aim_teleop_ros.episodes.collection import Cell
        from aim_teleop_ros.episodes.evaluation_page import page
        from aim_teleop_ros.episodes.storage import explained
        from aim_teleop_ros.robot import load_robot
        from aim_teleop_ros.visuomotor.running import Policy

        policy, report = Policy.named(args.policy), args.html and _check_report(args.html)
        first = evaluation.FIRST_SEED if args.first_seed is None else args.first_seed
        layouts, robot = seeds(first, args.seeds, least=0), load_robot(args.robot)
        cell, trials = Cell.of(args.robot, scene := args.scene or robot.profile.scene), []
        conditions = evaluation.Conditions(
            args.seconds, args.task, policy_options(args), args.vary_looks, bool(report)
        )
        with progress(doing="evaluating") as show:
            for trial in evaluation.evaluate(policy, cell, layouts, conditions, args.cluster):
                trials.append(trial)
                show(args.policy, len(trials) / args.seeds)
    failures = [printable(f"seed {each.seed}: {each.why_not}") for each in trials if each.why_not]
    seen = policy.count_trained_on(layouts)
    warning = [f"The model was trained on {seen} of these seeds, so this is no test."] * bool(seen)
    print(*failures, *warning, evaluation.summary(trials), sep="\n")
    if report:
        looks = "a different look for each" if args.vary_looks else "the scene's plain look"
        setting = (
            f"It ran on {args.robot} in {scene}, with seeds {first} to {layouts[-1]} and {looks}."
        )
        text = page(args.policy, " ".join([setting, *warning]), trials, robot.profile.table)
        with explained(report, "the report was not written"):
            report.write_text(text, encoding="utf-8", errors="replace")
    return 0
