"""Chooses the episodes that go into a dataset, and says what is left out and why."""

from collections import Counter, deque
from collections.abc import Collection as Several
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.episodes.notes import Notes, Pictures, Size
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.cameras import cameras_of


class Choice(NamedTuple):
    """Which of a collection's kept episodes are wanted."""

    has_images: bool = True
    include: Several[str] = ()  # the marks, of "failed" and "damaged", that do not exclude one
    pictures: str = ""  # "real" or "drawn", to take only the episodes with that kind
    tag: str = ""  # to take only the episodes that have it
    exactly: Sequence[Episode] | None = None  # to take these, as they are, or else refuse


class Source(NamedTuple):
    cell: Cell
    episode: Episode


class Selection(NamedTuple):
    sources: list[Source]
    pictures: Pictures  # the one kind that the dataset has
    cameras: dict[str, Size]  # the size of each camera's pictures in the dataset
    has_parts: bool  # whether every episode has every part's pose
    remarks: list[str]  # lines for the user


class _Sieve:
    """The episodes that are still included, and a count of the excluded ones by reason."""

    def __init__(
        self, collection: Collection, exactly: Sequence[Episode] | None, prefix: str
    ) -> None:
        self.prefix, self._is_exact = prefix, exactly is not None
        found = list(collection.entries()) if exactly is None else exactly
        self.episodes = {each.path: each for each in found if not each.is_dropped}
        self.notes = {path: each.notes for path, each in self.episodes.items()}
        problems = () if self._is_exact else collection.problems()
        self.remarks = [f"left out {prefix}{problem}" for problem in problems]
        dropped = sum(each.is_dropped and not each.was_discarded for each in found)
        self.counts = +Counter(unusable=len(problems), dropped=dropped)

    def leave_out(self, episode: Path, label: str, why: str = "") -> None:
        if self._is_exact:
            raise TeleopError(f"nothing was exported; first drop {episode.name}, because {why}")
        del self.notes[episode]
        self.counts[label] += 1
        self.remarks += [f"left out {self.prefix}{episode.name}: {why}"] * bool(why)

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count} {label}" for label, count in self.counts.items())
        marks = ",".join(mark for mark in ("failed", "damaged") if mark in self.counts)
        hint = f"; --include {marks} exports those too" if marks else ""
        where = f" of {self.prefix[:-1]}" * bool(self.prefix)
        return f"{self.counts.total()} left out{where}: {counts}{hint}"


def select(collection: Collection, choice: Choice, prefix: str = "") -> Selection:
    """Return the episodes to export. In the remarks, their names come after `prefix`.

    Raises `TeleopError` if no episode is left, or if real and drawn pictures would be mixed.
    """
    sieve, (robot, scene) = _Sieve(collection, choice.exactly, prefix), collection.load()
    wanted = choice.pictures
    for path, notes in list(sieve.notes.items()):
        if choice.tag and choice.tag not in sieve.episodes[path].edit.tags:
            sieve.leave_out(path, f"without the tag {choice.tag}")
        elif marks := notes.flaws.difference(choice.include):
            sieve.leave_out(path, min(marks), notes.reasons)
        elif wanted and notes.pictures != wanted:
            sieve.leave_out(path, f"without {wanted} pictures", f"it has no {wanted} pictures")
        elif fault := _fault_in_bag(collection, path):
            sieve.leave_out(path, "unusable", fault)
    pictures: Pictures = _one_kind(sieve) if choice.has_images else "none"
    cameras = _real_cameras(sieve) if pictures == "real" else {}
    if pictures == "drawn":
        cameras = {each.name: each.size for each in cameras_of(robot, scene)}
        for path, notes in list(sieve.notes.items()):
            if len(notes.parts) < len(scene.part_names) and cameras.keys() - notes.cameras.keys():
                sieve.leave_out(
                    path, "unusable", "it has no pictures, and no part poses to draw from"
                )
    if not sieve.notes:
        why = f" ({sieve.summary})" if sieve.counts else ""
        raise TeleopError(f"{collection.folder} has no episode to export{why}; record one")
    lacking = [
        p.name for p, notes in sieve.notes.items() if len(notes.parts) < len(scene.part_names)
    ]
    if lacking:
        sieve.remarks.append(
            f"the dataset has no part poses, as {prefix}{lacking[0]} had none on tf"
        )
    remarks = sieve.remarks + [sieve.summary] * bool(sieve.counts)
    sources = [Source(collection.cell, sieve.episodes[path]) for path in sieve.notes]
    return Selection(sources, pictures, cameras, bool(scene.parts) and not lacking, remarks)


def _fault_in_bag(collection: Collection, episode: Path) -> str:
    """Find a bag that was cut or corrupted after it was recorded, before any work is spent on it."""
    try:
        if collection.notes(episode).damage:  # It may lack a whole topic.
            read_episode(episode, *collection.load(), collection.notes(episode))
        deque((bag := Bag(episode)).messages(), maxlen=0)
    except TeleopError as error:
        return str(error)
    return next(iter(bag.notes), "")


def _one_kind(sieve: _Sieve) -> Pictures:
    kinds = Counter(notes.pictures for notes in sieve.notes.values())
    if kinds["real"] and kinds["drawn"]:
        raise TeleopError(
            f"{kinds['real']} episodes have real pictures and {kinds['drawn']} have drawn ones, "
            "which one dataset must not mix; add --pictures real, --pictures drawn or --no-images"
        )
    kind: Pictures = "real" if kinds["real"] else "drawn" if kinds["drawn"] else "none"
    for path, notes in list(sieve.notes.items()):
        if notes.pictures != kind:
            why = "it has no pictures, and none are drawn for a real robot"
            sieve.leave_out(path, "without pictures", why)
    if kind == "real" and not all(notes.simulated for notes in sieve.notes.values()):
        for path in [path for path, notes in sieve.notes.items() if notes.simulated]:
            why = "its robot was simulated, and the other episodes' pictures show a real one"
            sieve.leave_out(path, "simulated", why)
    return kind


def _real_cameras(sieve: _Sieve) -> dict[str, Size]:
    """Return the cameras and sizes that most episodes have, and leave out the episodes that lack one."""

    def setup(notes: Notes) -> tuple[tuple[str, Size], ...]:
        return tuple(sorted(notes.cameras.items()))

    cameras = dict(Counter(map(setup, sieve.notes.values())).most_common(1)[0][0])
    for path, notes in list(sieve.notes.items()):
        if lacking := cameras.keys() - notes.cameras.keys():
            sieve.leave_out(path, "with other cameras", f"it lacks the camera {min(lacking)}")
        elif setup(notes) != tuple(cameras.items()):
            sieve.remarks.append(
                f"{sieve.prefix}{path.name}: its cameras differ from the other episodes', so its "
                "pictures are scaled and cropped to match, and any extra camera is left out"
            )
    # H.264 needs even sizes.
    return {name: (max(2, w - w % 2), max(2, h - h % 2)) for name, (w, h) in cameras.items()}
