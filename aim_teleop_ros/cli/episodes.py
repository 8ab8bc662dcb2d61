"""List a collection of episodes, export it as a dataset, or multiply it. None of that needs ROS."""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aim_teleop_ros.cli.options import add_cluster_option, count, seeds
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.runtime import libraries

if TYPE_CHECKING:
    from aim_teleop_ros.episodes.notes import Notes

EXAMPLES = """\
  aim-teleop episodes list demos
  aim-teleop episodes export demos --format lerobot -o dataset
  aim-teleop episodes export demos --format act --actions poses -o files
  aim-teleop episodes export demos --include failed,damaged -o everything
  aim-teleop episodes multiply demos -n 200 -o more
  aim-teleop episodes multiply demos -n 20 --first-seed 5001 -o validation
  aim-teleop episodes multiply demos -n 5000 --cluster tcp://127.0.0.1:8786 -o many"""


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(metavar="ACTION", required=True)

    def add(name: str, act: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        verb = verbs.add_parser(name, help=summary)
        verb.add_argument("folder", help="the collection's folder, as given to episodes:=")
        verb.set_defaults(act=act)
        return verb

    add("list", _list, "list the episodes")
    export = add("export", _export, "export them as a dataset")
    export.add_argument(
        "--format",
        choices=("lerobot", "act"),
        default="lerobot",
        help="the dataset's format (default: lerobot)",
    )
    export.add_argument(
        "--actions",
        choices=("joints", "poses"),
        default="joints",
        help="the form of the actions and states (default: joints)",
    )
    export.add_argument("--no-images", action="store_true", help="export part poses, not images")
    export.add_argument(
        "--include",
        type=_marks,
        action="extend",
        default=[],
        metavar="failed,damaged",
        help="also export the episodes with these marks, which are left out by default",
    )
    export.add_argument(
        "--pictures",
        choices=("real", "drawn"),
        help="export only the episodes with this kind, from a collection that has both",
    )
    export.add_argument("-o", "--output", required=True, metavar="OUT", help="a new folder")
    add("upgrade", _upgrade, "store the robot and scene in an earlier release's folder")
    multiply = add("multiply", _multiply, "replay them on new layouts")
    multiply.add_argument("-n", type=count, required=True, help="how many layouts to try")
    multiply.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a new collection, or one to continue"
    )
    multiply.add_argument(
        "--first-seed",
        type=int,
        default=1,
        metavar="N",
        help="the first layout's seed (default: 1)",
    )
    add_cluster_option(export)
    add_cluster_option(multiply)


def _marks(text: str) -> set[str]:
    marks = set(text.lower().replace(",", " ").split())
    if not marks or not marks <= {"failed", "damaged"}:
        raise argparse.ArgumentTypeError(f"{text!r} is not failed, damaged or failed,damaged")
    return marks


def _line(name: str, notes: "Notes") -> str:
    drivers = ", ".join(dict.fromkeys(filter(None, (each.driver for each in notes.turns))))
    met = sum(notes.goals.values())
    goals = f"{met} of {len(notes.goals)} goals" if notes.goals else "no goals"
    figures = f"{notes.seconds:6.1f} s  seed {notes.seed:<4} {goals}  {drivers or 'nobody'}"
    pictures = f"{'no' if notes.pictures == 'none' else notes.pictures} pictures"
    flaws = f"  [{notes.reasons}]" if notes.flaws else ""
    torso = "  torso driven" * notes.drove_torso
    return f"{name}  {figures}  {pictures}{torso}  {notes.task}{flaws}"


def _list(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import DISCARDED, UNFINISHED, Collection
    from aim_teleop_ros.episodes.notes import NOTES

    collection = Collection(args.folder)
    try:
        has_goals = bool(collection.load()[1].goals)
    except TeleopError:  # Nothing can be judged, but the user can still see what is there.
        names = (path.parent.name for path in sorted(collection.folder.glob(f"*/{NOTES}")))
        print(*map(printable, names), sep="\n")
        raise
    episodes = {path.name: collection.notes(path) for path in collection.episodes()}
    lines = [_line(name, notes) for name, notes in episodes.items()]
    good = sum(each.succeeded for each in episodes.values())
    marks = Counter(min(each.flaws) for each in episodes.values() if each.flaws)
    outcome = "met every goal" if has_goals else "succeeded"
    counts = ", ".join([f"{good} {outcome}", *(f"{n} {mark}" for mark, n in sorted(marks.items()))])
    minutes = sum(each.seconds for each in episodes.values()) / 60
    lines.append(f"{len(episodes)} kept, of which {counts}; {minutes:.1f} minutes in all")
    if others := [it.name for kind in (UNFINISHED, DISCARDED) for it in collection.episodes(kind)]:
        lines.append(f"not kept, and so never exported: {', '.join(others)}")
    lines += [f"not usable: {problem}" for problem in collection.problems()]
    if not collection.index.files:
        lines.append(
            "an earlier release made this collection, and it has no copy of its robot and scene; "
            f"to store one, run: aim-teleop episodes upgrade {args.folder}"
        )
    print(*map(printable, lines), sep="\n")
    return 0


def _upgrade(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection, OpenCollection

    OpenCollection(args.folder, Collection(args.folder).cell).close()
    print(printable(f"{args.folder} holds its own robot, scene and meshes"))
    return 0


def _export(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.export.whole import export

    collection, choice = Collection(args.folder), (args.include, args.pictures or "", args.cluster)
    with progress(doing="exporting") as show:
        shown = partial(show, args.folder)
        lines = export(
            collection, args.format, args.output, args.actions, not args.no_images, shown, *choice
        )
    print(*map(printable, lines), sep="\n")
    return 0


def _multiply(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.multiplying.whole import multiply

    first = seeds(args.first_seed, args.n, least=1).start
    with progress(doing="multiplying") as show:
        shown = partial(show, args.folder)
        report = multiply(
            Collection(args.folder), args.n, Path(args.output), shown, first, args.cluster
        )
    lines = [f"left out {each}" for each in report.refused]
    lines += [f"seed {seed}: {why_not}" for seed, why_not in report.failures.items()]
    kept = len(report.made) + len(report.found)
    lines.append(
        f"{kept} of {args.n} layouts succeeded, and are in {args.output}: {len(report.made)} made "
        f"now, {len(report.found)} there already, {len(report.failures)} failed"
    )
    print(*map(printable, lines), sep="\n")
    return 0 if kept else 1


def run(args: argparse.Namespace) -> int:
    with libraries.for_learning():
        return int(args.act(args))
