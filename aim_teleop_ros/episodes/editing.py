"""Dropping, restoring, labelling, tagging, trimming and purging episodes.

Each of these replaces the manifest in one step, so it changes all of its episodes or none. No bag is
written, and a recorder may add episodes meanwhile.
"""

import contextlib
import fcntl
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.edits import (
    EDITS,
    Edit,
    Episode,
    Label,
    Manifest,
    Trim,
    checked_tag,
    checked_task,
    read_edits,
)
from aim_teleop_ros.episodes.storage import explained, replace_json, sync
from aim_teleop_ros.errors import TeleopError

_LOCK, _TRASH = ".edits.lock", ".purged"
_MOST_TAGS = 20  # on one episode
_Change = Callable[[Episode], dict[str, Any]]  # It returns the fields of the `Edit` that change.


@contextlib.contextmanager
def _locked(folder: Path, then: str = "nothing was changed") -> Iterator[None]:
    """Wait for any other editor. The recorder never takes this lock."""
    with (
        explained(folder, f"{then}. Make room or allow writing, and try again"),
        open(folder / _LOCK, "a") as file,
    ):
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _store(folder: Path, edits: Mapping[int, Edit]) -> None:
    changed = {n: edit for n, edit in sorted(edits.items()) if edit != Edit(edit.recording)}
    replace_json(folder / EDITS, Manifest(1, changed))


def _apply(collection: Collection, numbers: Sequence[int], change: _Change) -> list[Episode]:
    changed = [
        Episode(each.path, each.recorded, structs.replace(each.edit, **change(each)))
        for each in collection.numbered(numbers)
    ]
    edits = read_edits(collection.folder) | {each.number: each.edit for each in changed}
    _store(collection.folder, edits)
    return changed


def _edit(collection: Collection, numbers: Sequence[int], change: _Change) -> list[Episode]:
    with _locked(collection.folder):
        return _apply(collection, numbers, change)


def set_dropped(collection: Collection, numbers: Sequence[int], dropped: bool) -> list[Episode]:
    """Drop the episodes, or restore dropped and discarded ones. Return them as they are then."""
    return _edit(
        collection,
        numbers,
        lambda it: {"dropped": None if dropped == it.was_discarded else dropped},
    )


def label(
    collection: Collection, numbers: Sequence[int], task: str | None, result: Label | None
) -> list[Episode]:
    """Set the episodes' task or result, unless it is None. An empty task restores the recorded one."""
    given = {"task": task and checked_task(task), "result": result}
    return _edit(collection, numbers, lambda _: {k: v for k, v in given.items() if v is not None})


def tag(
    collection: Collection, numbers: Sequence[int], tags: Sequence[str], remove: bool = False
) -> list[Episode]:
    """Add `tags` to the episodes, or remove them."""
    given = set(map(checked_tag, tags))

    def change(episode: Episode) -> dict[str, Any]:
        new = set(episode.edit.tags) - given if remove else {*episode.edit.tags, *given}
        if len(new) > _MOST_TAGS:
            raise TeleopError(
                f"episode {episode.number} would have over {_MOST_TAGS} tags; use fewer"
            )
        return {"tags": tuple(sorted(new))}

    return _edit(collection, numbers, change)


def trim(collection: Collection, trims: Mapping[int, Trim | None]) -> list[Episode]:
    """Set the trim of each numbered episode. None restores the whole episode."""
    return _edit(collection, list(trims), lambda episode: {"trim": trims[episode.number]})


def purge(collection: Collection, numbers: Sequence[int] | None = None) -> list[Episode]:
    """Delete the dropped and discarded episodes, or those of them in `numbers`, and return them.

    They are first marked in the manifest, and count as deleted from then on. A purge that was killed
    is completed by the next.
    """

    def mark(episode: Episode) -> dict[str, Any]:
        if not episode.is_dropped:
            raise TeleopError(f"episode {episode.number} is not dropped; drop it first")
        return {"purged": True}

    folder, trash = collection.folder, collection.folder / _TRASH
    with _locked(folder):
        if numbers is None:
            numbers = [each.number for each in collection.entries() if each.is_dropped]
        marked = _apply(collection, numbers, mark)
        with explained(folder, "the episodes are not all off the disk yet; run purge again"):
            shutil.rmtree(trash, ignore_errors=True)
            trash.mkdir(exist_ok=True)
            for episode in collection.entries(purged=True):
                with contextlib.suppress(FileNotFoundError):  # Its discard has just been undone.
                    episode.path.rename(trash / episode.path.name)
            sync(folder)
            _store(folder, {n: edit for n, edit in read_edits(folder).items() if not edit.purged})
            shutil.rmtree(trash)
    return marked
