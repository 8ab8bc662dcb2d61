"""`episodes multiply`: make new episodes from a collection's demonstrations."""

import argparse
from functools import partial
from pathlib import Path

from aim_teleop_ros.cli.progress import progress


def count(text: str) -> int:
    if not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 1,000,000")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", type=count, required=True, help="how many layouts to try")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a new collection, or one to go on with",
    )
    parser.set_defaults(act=_multiply)


def _multiply(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.multiplying import multiply

    with progress(doing="multiplying") as show:
        shown = partial(show, args.folder)
        attempts = list(multiply(Collection(args.folder), args.n, Path(args.output), shown))
    failures = [f"seed {each.seed}: {each.why_not}" for each in attempts if each.why_not]
    kept = args.n - len(failures)
    print(
        *failures, f"{kept} of {args.n} layouts met the goals, and are in {args.output}", sep="\n"
    )
    return 0 if kept else 1
