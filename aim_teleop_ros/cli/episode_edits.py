"""The actions of `episodes` that edit a collection: drop, restore, label, tag, trim and purge."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError, printable

if TYPE_CHECKING:
    from aim_teleop_ros.episodes.collection import Collection
    from aim_teleop_ros.episodes.edits import Episode

_NUMBER = r"(?:(?:.*/)?(?:episode|discarded)_)?([0-9]{1,9})/?"
_WHICH = "an episode's number or name, a range such as 3-7, or all"
_MOST_NAMED = 10  # episodes in a line of output


def configure(add: Callable[..., argparse.ArgumentParser]) -> None:
    """Add the actions. `add` takes an action's name, function and summary, and returns its parser."""

    def editing(
        name: str, act: Callable[..., int], summary: str, how_many: str | int = "+"
    ) -> argparse.ArgumentParser:
        parser = add(name, act, summary)
        parser.add_argument("episodes", nargs=how_many, metavar="N", help=_WHICH)
        return parser

    editing("drop", _drop, "leave episodes out of every export").set_defaults(dropped=True)
    editing("restore", _drop, "bring back dropped or discarded ones").set_defaults(dropped=False)
    label = editing("label", _label, "change their task's text or their result")
    label.add_argument("--task", metavar="TEXT", help='the task; "" restores the recorded text')
    label.add_argument(
        "--result",
        type=str.lower,
        choices=("success", "failure", "recorded"),
        help="the result, in place of the recorder's verdict; recorded restores that",
    )
    tag = editing("tag", _tag, "add tags to them, or remove tags", 1)
    tag.add_argument("tags", nargs="+", metavar="TAG")
    tag.add_argument("--remove", action="store_true", help="remove the tags")
    trim = editing("trim", _trim, "use only a part of each")
    trim.add_argument("--start", type=float, metavar="S", help="seconds into the whole episode")
    trim.add_argument("--end", type=float, metavar="S", help="seconds into the whole episode")
    trim.add_argument("--idle", action="store_true", help="trim the ends at which nothing moves")
    trim.add_argument("--reset", action="store_true", help="use the whole episode again")
    editing("purge", _purge, "delete the dropped and discarded ones for good", "*")


def _chosen(args: argparse.Namespace, all_dropped: bool = False) -> tuple["Collection", list[int]]:
    """Return the collection, and the numbers that the arguments name.

    A range or `all` stands for the dropped episodes in it if `all_dropped`, and otherwise for the kept ones.
    """
    from aim_teleop_ros.episodes.collection import Collection

    collection, numbers = Collection(args.folder), set[int]()
    for word in (
        each.strip() for text in args.episodes for each in text.split(",") if each.strip()
    ):
        if one := re.fullmatch(_NUMBER, word):
            numbers.add(int(one[1]))
            continue
        if not (span := re.fullmatch(r"(?i)all|([0-9]{1,9})-([0-9]{1,9})", word)):
            raise TeleopError(f"{printable(word)} is not {_WHICH}")
        within = range(int(span[1] or 0), int(span[2] or 10**9) + 1)
        entries = (each for each in collection.entries() if each.is_dropped == all_dropped)
        if not (found := [each.number for each in entries if each.number in within]):
            kind = "dropped or discarded" if all_dropped else "kept"
            raise TeleopError(f"{word} names no {kind} episode; `episodes list` gives the numbers")
        numbers.update(found)
    if args.episodes and not numbers:
        raise TeleopError(f"no episode is named; give {_WHICH}")
    return collection, sorted(numbers)


def _report(collection: "Collection", did: str, episodes: Sequence["Episode"]) -> int:
    numbers = ", ".join(str(each.number) for each in episodes)
    few = f"episode{'s' * (len(episodes) > 1)} {numbers}"
    kept = collection.kept()
    which = few if 0 < len(episodes) <= _MOST_NAMED else f"{len(episodes)} episodes"
    print(f"{did} {which}; {len(kept)} kept, {sum(each.is_good for each in kept)} good")
    return 0


def _drop(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.editing import set_dropped

    collection, numbers = _chosen(args, all_dropped=not args.dropped)
    changed = set_dropped(collection, numbers, args.dropped)
    return _report(collection, "dropped" if args.dropped else "restored", changed)


def _label(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.editing import label

    if args.task is None and args.result is None:
        raise TeleopError("there is nothing to change; give --task or --result")
    collection, numbers = _chosen(args)
    return _report(collection, "labelled", label(collection, numbers, args.task, args.result))


def _tag(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.editing import tag

    if number := next(filter(str.isdecimal, args.tags), None):
        raise TeleopError(f"the tag {number} is a number; put commas between episodes, as in 4,5")
    collection, numbers = _chosen(args)
    changed = tag(collection, numbers, args.tags, args.remove)
    return _report(collection, "untagged" if args.remove else "tagged", changed)


def _trim(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.editing import trim
    from aim_teleop_ros.episodes.trimming import trims_for

    if sum((args.start is not None or args.end is not None, args.idle, args.reset)) != 1:
        raise TeleopError("give --start, --end or both; or else --idle; or else --reset")
    collection, numbers = _chosen(args)
    episodes, trims = collection.numbered(numbers), dict.fromkeys(numbers)
    with progress() as show:
        found = () if args.reset else trims_for(collection.cell, episodes, args.start, args.end)
        for done, (episode, new) in enumerate(zip(episodes, found, strict=False), 1):
            trims[episode.number] = new
            show(args.folder, done / len(episodes))
    pairs = zip(episodes, trim(collection, trims), strict=True)
    changed = [after for before, after in pairs if before.edit != after.edit]
    for each in changed:
        kept = each.edit.trim
        span = f"{kept.start:g} s to {kept.end:g} s" if kept else "the whole"
        flaws = f"  [{each.notes.reasons}]" if each.notes.flaws else ""
        print(printable(f"{each.path.name}: {span} of {each.recorded.seconds:.1f} s{flaws}"))
    return _report(collection, "changed the trim of", changed)


def _purge(args: argparse.Namespace) -> int:
    from aim_teleop_ros.episodes.editing import purge

    collection, numbers = _chosen(args, all_dropped=True)
    return _report(collection, "deleted", purge(collection, numbers or None))
