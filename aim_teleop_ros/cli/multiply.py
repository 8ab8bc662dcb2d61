"""`episodes multiply`: make new episodes from a collection's demonstrations."""

import argparse
from functools import partial
from pathlib import Path

from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import printable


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
        help="a new collection, or one to continue",
    )
    parser.set_defaults(act=_multiply)


def _multiply(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.multiplying import multiply

    with progress(doing="multiplying") as show:
        shown = partial(show, args.folder)
        report = multiply(Collection(args.folder), args.n, Path(args.output), shown)
    lines = [f"left out {each}" for each in report.refused]
    lines += [f"seed {seed}: {why_not}" for seed, why_not in report.failures.items()]
    kept = len(report.made) + len(report.found)
    lines.append(
        f"{kept} of {args.n} layouts succeeded, and are in {args.output}: {len(report.made)} made "
        f"now, {len(report.found)} there already, {len(report.failures)} failed"
    )
    print(*map(printable, lines), sep="\n")
    return 0 if kept else 1
