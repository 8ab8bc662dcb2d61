"""Train a policy that acts from the cameras' pictures and the robot's own state. It needs no ROS.

It uses a GPU if JAX finds one. After Ctrl-C, the same command goes on from where it stopped.
"""

import argparse
import sys

from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop train dataset -o model
  aim-teleop train dataset -o model --demos demos     then correct its failures, in a round
  aim-teleop train dataset takeovers --from model -o better"""
ROUNDS = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", nargs="+", metavar="DATASET", help="a folder that `episodes export` made")
    add("-o", "--output", required=True, metavar="MODEL", help="a new folder for the model")
    add("--seed", type=int, default=0, help="for all that is random (default: 0)")
    add("--effort", type=float, default=1.0, help="multiplies the training's length (default: 1)")
    add("--from", dest="start", default="", metavar="MODEL", help="a model to train further")
    add("--no-labels", action="store_true", help="ignore the true poses, as a real arm must")
    add(
        "--demos",
        default="",
        metavar="FOLDER",
        help="the demonstrations that the dataset was multiplied from; with them, the model is "
        "tried on new training layouts and trained further on corrections of its failures",
    )
    add("--rounds", type=int, help=f"how often that is done (default: {ROUNDS}, with --demos)")


def _check(args: argparse.Namespace) -> None:
    for name, least, most in (("seed", 0, 2**32 - 1), ("effort", 0.001, 100), ("rounds", 0, 100)):
        if (value := getattr(args, name)) is not None and not least <= value <= most:
            raise TeleopError(f"--{name} is {value}; expected a number from {least} to {most}")
    if args.rounds and not args.demos:
        raise TeleopError("--rounds needs --demos, the demonstrations to make corrections from")


def run(args: argparse.Namespace) -> int:
    _check(args)
    with libraries.for_extra("train"):
        from aim_teleop_ros.training.resuming import Request, train_in
        from aim_teleop_ros.training.whole import Settings

    rounds = (ROUNDS if args.rounds is None else args.rounds) * bool(args.demos)
    settings = Settings(args.seed, args.effort)
    request = Request(args.datasets, settings, not args.no_labels, args.start, args.demos, rounds)
    try:
        with progress(doing="training:") as show:
            model = train_in(args.output, request, show, lambda line: print(line, flush=True))
    except KeyboardInterrupt:
        print("stopped; run the same command to go on from here", file=sys.stderr)
        raise
    weights = sum(each.size for each in model.weights.values())
    print(
        f"{args.output} has {weights:,} weights, and looks at {', '.join(model.features.cameras)}"
    )
    return 0
