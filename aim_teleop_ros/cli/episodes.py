"""Look through a collection of episodes, edit it, export it or multiply it. None of that needs ROS."""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aim_teleop_ros.cli import episode_edits
from aim_teleop_ros.cli.options import add_cluster_option, count, seeds
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.runtime import libraries

if TYPE_CHECKING:
    from aim_teleop_ros.episodes.edits import Episode

EXAMPLES = """\
  aim-teleop episodes list demos
  aim-teleop episodes browse demos
  aim-teleop episodes drop demos 3 7-9
  aim-teleop episodes label demos 4 --task "seat the gear" --result success
  aim-teleop episodes tag demos 4,5 blurry
  aim-teleop episodes trim demos all --idle
  aim-teleop episodes purge demos
  aim-teleop episodes export demos --format lerobot -o dataset
  aim-teleop episodes export monday tuesday --val 0.1 -o dataset
  aim-teleop episodes export demos --format act --actions poses -o files
  aim-teleop episodes export demos --include failed,damaged -o everything
  aim-teleop episodes multiply demos -n 200 -o more
  aim-teleop episodes multiply demos -n 20 --first-seed 5001 -o validation
  aim-teleop episodes multiply demos -n 5000 --cluster tcp://127.0.0.1:8786 -o many"""


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(metavar="ACTION", required=True)

    def add(
        name: str, act: Callable[..., int], summary: str, folders: str | None = None
    ) -> argparse.ArgumentParser:
        verb = verbs.add_parser(name, help=summary)
        verb.add_argument("folder", nargs=folders, help="a collection, as given to episodes:=")
        verb.set_defaults(act=act)
        return verb

    add("list", _list, "list the episodes")
    browse = add("browse", _browse, "watch and edit them in a browser")
    browse.add_argument(
        "--port", type=int, default=8090, help="the page's TCP port (default: %(default)s)"
    )
    episode_edits.configure(add)
    export = add("export", _export, "export one collection or several as a dataset", "+")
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
    export.add_argument("--tag", default="", help="export only the episodes that have this tag")
    export.add_argument(
        "--val",
        type=_share,
        default=0.0,
        metavar="SHARE",
        help="keep this share of the episodes, such as 0.1, apart by layout in OUT/val",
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


def _share(text: str) -> float:
    share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a share under 1, such as 0.1 or 10%")
    return share


def _line(episode: "Episode") -> str:
    notes, trim = episode.notes, episode.edit.trim
    drivers = ", ".join(notes.drivers)
    met = sum(notes.goals.values())
    goals = f"{met} of {len(notes.goals)} goals" if notes.goals else "no goals"
    figures = f"{notes.seconds:6.1f} s  seed {notes.seed:<4} {goals}  {drivers or 'nobody'}"
    pictures = f"{'no' if notes.pictures == 'none' else notes.pictures} pictures"
    flaws = f"  [{notes.reasons}]" if notes.flaws else ""
    torso = "  torso driven" * notes.drove_torso
    edits = [f"trimmed to {trim.start:g} s to {trim.end:g} s"] if trim else []
    edits += ["labelled as a success"] * (episode.edit.result == "success")
    edits += [f"#{tag}" for tag in episode.edit.tags]
    described = f"{episode.path.name}  {figures}  {pictures}{torso}  {notes.task}{flaws}"
    return "  ".join([described, *edits])


def _list(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.notes import NOTES

    collection = Collection(args.folder)
    try:
        has_goals = bool(collection.load()[1].goals)
    except TeleopError:  # Nothing can be judged, but the user can still see what is there.
        names = (path.parent.name for path in sorted(collection.folder.glob(f"*/{NOTES}")))
        print(*map(printable, names), sep="\n")
        raise
    episodes = collection.kept()
    lines = list(map(_line, episodes))
    good = sum(each.is_good for each in episodes)
    marks = Counter(min(each.notes.flaws) for each in episodes if each.notes.flaws)
    is_judged = has_goals and all(each.edit.result != "success" for each in episodes)
    outcome = "met every goal" if is_judged else "succeeded"
    counts = ", ".join([f"{good} {outcome}", *(f"{n} {mark}" for mark, n in sorted(marks.items()))])
    minutes = sum(each.notes.seconds for each in episodes) / 60
    lines.append(f"{len(episodes)} kept, of which {counts}; {minutes:.1f} minutes in all")
    if dropped := [each.path.name for each in collection.entries() if each.is_dropped]:
        lines.append(f"dropped or discarded, until restored or purged: {', '.join(dropped)}")
    if unfinished := collection.unfinished():
        lines.append(f"not kept, and so never exported: {', '.join(unfinished)}")
    lines += [f"not usable: {problem}" for problem in collection.problems()]
    if not collection.index.files:
        lines.append(
            "an earlier release made this collection, and it has no copy of its robot and scene; "
            f"to store one, run: aim-teleop episodes upgrade {args.folder}"
        )
    print(*map(printable, lines), sep="\n")
    return 0


def _browse(args: argparse.Namespace) -> int:
    with libraries.for_extra("browse"):
        from aim_teleop_ros.browsing.site import browse

    browse(args.folder, args.port)
    return 0


def _upgrade(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection, OpenCollection

    OpenCollection(args.folder, Collection(args.folder).cell).close()
    print(printable(f"{args.folder} holds its own robot, scene and meshes"))
    return 0


def _export(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.export.selection import Choice
    from aim_teleop_ros.episodes.export.whole import Options, export

    collections = list(map(Collection, args.folder))
    choice = Choice(not args.no_images, args.include, args.pictures or "", args.tag.strip())
    options = Options(args.format, args.actions, choice, args.val, args.cluster)
    with progress(doing="exporting") as show:
        lines = export(collections, args.output, options, partial(show, ", ".join(args.folder)))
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
    with libraries.for_extra("learn"):
        return int(args.act(args))
