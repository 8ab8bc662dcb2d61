"""Chooses the episodes that go into a dataset, and says what is left out and why."""

from collections import Counter, deque
from collections.abc import Collection as Several
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.notes import Notes, Pictures, Size
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.cameras import cameras_of


class Selection(NamedTuple):
    episodes: list[Path]
    pictures: Pictures  # the one kind that the dataset has
    cameras: dict[str, Size]  # the size of each camera's pictures in the dataset
    has_parts: bool  # whether every episode has every part's pose
    remarks: list[str]  # lines for the user


class _Sieve:
    """The episodes that are still included, and a count of the excluded ones by reason."""

    def __init__(self, collection: Collection) -> None:
        self.notes = {path: collection.notes(path) for path in collection.episodes()}
        self.remarks = [f"left out {problem}" for problem in collection.problems()]
        self.counts = Counter(["unusable"] * len(self.remarks))

    def drop(self, episode: Path, label: str, why: str) -> None:
        del self.notes[episode]
        self.counts[label] += 1
        self.remarks.append(f"left out {episode.name}: {why}")

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count} {label}" for label, count in self.counts.items())
        marks = ",".join(mark for mark in ("failed", "damaged") if mark in self.counts)
        hint = f"; --include {marks} exports those too" if marks else ""
        return f"{self.counts.total()} left out: {counts}{hint}"


def select(
    collection: Collection, include: Several[str], has_images: bool, wanted: str = ""
) -> Selection:
    """Return the episodes to export.

    `include` lists the marks, of "failed" and "damaged", that do not exclude an episode. `wanted` may
    be "real" or "drawn" to select by the kind of pictures. Raises `TeleopError` if no episode is left,
    or if real and drawn pictures would be mixed.
    """
    sieve, (robot, scene) = _Sieve(collection), collection.load()
    for path, notes in list(sieve.notes.items()):
        if marks := notes.flaws.difference(include):
            sieve.drop(path, min(marks), notes.reasons)
        elif wanted and notes.pictures != wanted:
            sieve.drop(path, f"without {wanted} pictures", f"it has no {wanted} pictures")
        elif fault := _fault_in_bag(collection, path):
            sieve.drop(path, "unusable", fault)
    pictures: Pictures = _one_kind(sieve) if has_images else "none"
    cameras = _real_cameras(sieve) if pictures == "real" else {}
    if pictures == "drawn":
        cameras = {each.name: each.size for each in cameras_of(robot, scene)}
        for path, notes in list(sieve.notes.items()):
            if len(notes.parts) < len(scene.part_names) and cameras.keys() - notes.cameras.keys():
                sieve.drop(path, "unusable", "it has no pictures, and no part poses to draw from")
    if not sieve.notes:
        why = f" ({sieve.summary})" if sieve.counts else ""
        raise TeleopError(f"{collection.folder} has no episode to export{why}; record one")
    lacking = [
        p.name for p, notes in sieve.notes.items() if len(notes.parts) < len(scene.part_names)
    ]
    if lacking:
        sieve.remarks.append(f"the dataset has no part poses, as {lacking[0]} had none on tf")
    remarks = sieve.remarks + [sieve.summary] * bool(sieve.counts)
    return Selection([*sieve.notes], pictures, cameras, bool(scene.parts) and not lacking, remarks)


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
            sieve.drop(path, "without pictures", why)
    return kind


def _real_cameras(sieve: _Sieve) -> dict[str, Size]:
    """Return the cameras and sizes that most episodes have, and drop the episodes that lack one."""

    def setup(notes: Notes) -> tuple[tuple[str, Size], ...]:
        return tuple(sorted(notes.cameras.items()))

    cameras = dict(Counter(map(setup, sieve.notes.values())).most_common(1)[0][0])
    for path, notes in list(sieve.notes.items()):
        if lacking := cameras.keys() - notes.cameras.keys():
            sieve.drop(path, "with other cameras", f"it lacks the camera {min(lacking)}")
        elif setup(notes) != tuple(cameras.items()):
            sieve.remarks.append(
                f"{path.name}: its cameras differ from the other episodes', so its pictures are "
                "scaled and cropped to match, and any extra camera is left out"
            )
    # H.264 needs even sizes.
    return {name: (max(2, w - w % 2), max(2, h - h % 2)) for name, (w, h) in cameras.items()}
