"""List a collection of episodes, export it as a dataset, or multiply it. None of that needs ROS."""

import argparse
from functools import partial

from aim_teleop_ros.cli import multiply
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import printable
from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop episodes list demos
  aim-teleop episodes export demos --format lerobot -o dataset
  aim-teleop episodes export demos --format act --actions poses -o files
  aim-teleop episodes multiply demos -n 200 -o more"""


def configure(parser: argparse.ArgumentParser) -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("folder", help="of the collection, as it was given to episodes:=")
    verbs = parser.add_subparsers(metavar="ACTION", required=True)
    verbs.add_parser("list", parents=[shared], help="a line for each").set_defaults(act=_list)
    export = verbs.add_parser("export", parents=[shared], help="as a dataset")
    export.add_argument(
        "--format", choices=("lerobot", "act"), default="lerobot", help="(default: lerobot)"
    )
    export.add_argument(
        "--actions",
        choices=("joints", "poses"),
        default="joints",
        help="and states (default: joints)",
    )
    export.add_argument("--no-images", action="store_true", help="give the parts' poses instead")
    export.add_argument("-o", "--output", required=True, metavar="OUT", help="a new folder")
    export.set_defaults(act=_export)
    multiply.configure(
        verbs.add_parser("multiply", parents=[shared], help="to new layouts of the scene")
    )


def _list(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import DISCARDED, UNFINISHED, Collection

    collection = Collection(args.folder)
    episodes = {path.name: collection.notes(path) for path in collection.episodes()}
    for name, notes in episodes.items():
        drivers = ", ".join(dict.fromkeys(filter(None, (each.driver for each in notes.turns))))
        goals = f"{sum(notes.goals.values())} of {len(notes.goals)} goals"
        figures = f"{notes.seconds:6.1f} s  seed {notes.seed:<4} {goals}  {drivers or 'nobody'}"
        print(printable(f"{name}  {figures}  {notes.task}"))
    good = sum(each.succeeded for each in episodes.values())
    minutes = sum(each.seconds for each in episodes.values()) / 60
    print(f"{len(episodes)} kept, of which {good} met every goal; {minutes:.1f} minutes in all")
    if others := [
        path.name for kind in (UNFINISHED, DISCARDED) for path in collection.episodes(kind)
    ]:
        print(f"not kept, and so never exported: {', '.join(others)}")
    return 0


def _export(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.export.whole import export

    collection = Collection(args.folder)
    with progress(doing="exporting") as show:
        shown = partial(show, args.folder)
        remarks = export(
            collection, args.format, args.output, args.actions, not args.no_images, shown
        )
    print(*remarks, f"episodes exported to {args.output}: {len(collection.episodes())}", sep="\n")
    return 0


def run(args: argparse.Namespace) -> int:
    with libraries.for_learning():
        return int(args.act(args))
