"""A folder of episodes, with a copy of the robot, the scene and the meshes that they show.

Each episode is an ordinary bag with a file of notes, and gets its name once all of it is on disk.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from aim_teleop_ros import files
from aim_teleop_ros.bags.layout import check_new, is_bag
from aim_teleop_ros.episodes.cell import PROFILE, SCENE, URDF, Cell, copy_of, digests, identity
from aim_teleop_ros.episodes.edits import (
    DISCARDED,
    EDITS,
    KEPT,
    UNFINISHED,
    Episode,
    number_of,
    read_edits,
)
from aim_teleop_ros.episodes.notes import NOTES, VERSION, Notes, Version
from aim_teleop_ros.episodes.storage import explained, lock, replace_json, sync, write_json
from aim_teleop_ros.episodes.upgrading import upgraded
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.model import Scene

INDEX = "collection.json"
_NAME = re.compile(rf"({KEPT}|{UNFINISHED}|{DISCARDED})_([0-9]+)")
_EVERY = range(10**255)  # number that a folder can have
_COPY = "cell_"  # and the identity of the files in that folder


class Index(Format, frozen=True):
    """The format of collection.json. Version 1 has no `files`, so `robot` and `scene` are loaded."""

    robot: str  # as it was given when the collection was made
    scene: str
    files: dict[str, str] = msgspec.field(default_factory=dict)  # the SHA-256 of each copied file
    version: Version = 1


def task_of(scene: Scene) -> str:
    """Return a task description made from the scene's goals, for a user who gives none."""
    return "; ".join(goal.title(goal.part) for goal in scene.goals) or "teleoperation"


def check_fits(folder: str | Path, cell: Cell) -> Path:
    """Return the absolute path, if episodes of `cell` can be added there. It writes nothing."""
    path = Path(folder).expanduser().absolute()
    if not (path / INDEX).is_file():
        return check_new(path)
    collection = Collection(path)
    stored, theirs = collection.cell, collection.file_digests
    ours = theirs if cell == Cell.of(stored.robot, stored.scene) else digests(copy_of(cell))
    if ours != theirs:
        changed = min(name for name in (*ours, *theirs) if ours.get(name) != theirs.get(name))
        what = {PROFILE: "robot", URDF: "robot", SCENE: "scene"}.get(changed, "set of meshes")
        index = collection.index
        raise TeleopError(
            f"{folder} has episodes of robot:={index.robot} scene:={index.scene} as those were "
            f"then, and this run has a different {what}; name another folder, or give "
            f"robot:={stored.robot} scene:={stored.scene}"
        )
    with explained(path, "name another folder"):
        os.close(lock(path))
    return path


class Collection:
    """Reads a collection. It writes nothing, so other processes may add and edit episodes meanwhile.

    Unless it `keeps_notes`, it reads them again each time, and its memory does not grow.
    """

    def __init__(self, folder: str | Path, keeps_notes: bool = True) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / INDEX).is_file():
            problem = f"{folder} has no {INDEX}; expected a folder that episodes:= has made"
            raise TeleopError(problem)
        self.index = files.load(self.folder / INDEX, Index)
        self._notes: dict[Path, Notes] = {}
        self._keeps_notes = keeps_notes

    @cached_property
    def cell(self) -> Cell:
        """The collection's own copy of its robot and scene. Raises `TeleopError` if that has changed."""
        if not self.index.files:
            return Cell(self.index.robot, self.index.scene)
        copy = self.folder / f"{_COPY}{self.identity}"
        for name, digest in self.index.files.items():
            path = copy / name
            with explained(path, "copy the whole collection again"):
                if not path.is_file() or digests({name: path.read_bytes()})[name] != digest:
                    raise TeleopError(
                        f"{path} has changed or gone since the episodes were recorded; restore it"
                    )
        return Cell(str(copy / PROFILE), str(copy / SCENE))

    @cached_property
    def file_digests(self) -> Mapping[str, str]:
        if self.index.files:
            return self.index.files
        self.load()  # It explains a missing file better.
        return digests(copy_of(self.cell))

    @cached_property
    def identity(self) -> str:
        """A digest of the robot, scene and mesh files. Each episode's notes record it."""
        return identity(self.file_digests)

    def load(self) -> tuple[Robot, Scene]:
        return self._loaded

    @cached_property
    def _loaded(self) -> tuple[Robot, Scene]:
        cell = self.cell
        try:
            return cell.load()
        except TeleopError as error:
            if self.index.files:
                raise
            raise TeleopError(
                f"{self.folder} was made by an earlier release, and needs its original files: "
                f"{error}. If they have moved, correct the paths in {INDEX}"
            ) from None

    def _names(self) -> list[tuple[int, str, str]]:
        """Return each episode folder's number, kind and name, in order. A kept one has first claim."""
        with explained(self.folder, "check the path"):
            matches = filter(None, map(_NAME.fullmatch, os.listdir(self.folder)))
        names = ((int(found[2]), found[1], found[0]) for found in matches)
        return sorted(names, key=lambda each: (each[0], each[1] != KEPT, each[2]))

    def scan(self, numbers: Container[int] = _EVERY) -> Iterator[Episode | str]:
        """Yield each finished episode in order, or a line that says why its folder cannot be used."""
        self.file_digests  # noqa: B018 A fault of the whole collection is not one episode's.
        edits, previous = read_edits(self.folder), (-1, "")
        for number, kind, name in self._names():
            if kind == UNFINISHED or number not in numbers:
                continue
            path = self.folder / name
            try:
                if number == previous[0]:
                    raise TeleopError(f"{previous[1]} has the same number; give it a free one")
                previous = number, name
                yield Episode.of(path, self.notes(path), edits)
            except TeleopError as error:
                if os.path.lexists(path):  # Otherwise a purge or an undo has just moved it.
                    yield f"{name}: {str(error).replace(f'{path}/', '')}"

    def entries(self, numbers: Container[int] = _EVERY, purged: bool = False) -> Iterator[Episode]:
        """Yield the usable episodes with their edits, dropped and discarded ones too."""
        return (
            it for it in self.scan(numbers) if isinstance(it, Episode) and it.edit.purged == purged
        )

    def kept(self) -> list[Episode]:
        """Return the episodes that are neither dropped nor discarded."""
        return [each for each in self.entries() if not each.is_dropped]

    def episodes(self) -> list[Path]:
        """Return the folders of the `kept` episodes."""
        return [each.path for each in self.kept()]

    def numbered(self, numbers: Sequence[int]) -> list[Episode]:
        """Return the episodes with these `numbers`. Raises `TeleopError` if one is missing or unusable."""
        found = []
        for each in self.scan(wanted := set(numbers)):
            if isinstance(each, str):
                raise TeleopError(each)
            found += [each] * (not each.edit.purged)
        if missing := wanted.difference(each.number for each in found):
            raise TeleopError(
                f"{self.folder} has no episode {min(missing)}; `episodes list` gives the numbers"
            )
        return found

    def unfinished(self) -> list[str]:
        return [name for _, kind, name in self._names() if kind == UNFINISHED]

    def problems(self) -> list[str]:
        """Return a line for each folder that looks like an episode and cannot be used."""
        return [*(each for each in self.scan() if isinstance(each, str)), *self.misnamed()]

    def misnamed(self) -> Iterator[str]:
        """Yield a line for each folder that holds an episode and is not named as one."""
        number = self._last_number()
        for name in sorted(each for each in os.listdir(self.folder) if not _NAME.fullmatch(each)):
            path = self.folder / name
            if os.path.isdir(path) and (os.path.exists(path / NOTES) or is_bag(path)):
                number += 1
                yield f"{name}: it is not named as an episode; rename it to {KEPT}_{number:04d}"

    def _last_number(self) -> int:
        return max((number for number, _, _ in self._names()), default=0)

    def notes(self, episode: Path) -> Notes:
        """Return the episode's notes as recorded, in today's version. Raises `TeleopError` if unusable."""
        if not os.path.isfile(path := episode / NOTES):
            raise TeleopError(f"it has no {NOTES}; copy the whole episode again, or delete it")
        if known := self._notes.get(episode):
            return known
        notes = files.load_written(path, Notes)
        if not is_bag(episode):
            raise TeleopError("it has no bag; copy the whole episode again, or delete it")
        if is_old := notes.version < VERSION:
            named = Cell(self.index.robot, self.index.scene)
            notes = upgraded(episode, notes, named, *self.load())
            notes = msgspec.structs.replace(notes, cell=self.identity)
        if notes.cell != self.identity:
            raise TeleopError(
                "it was recorded with another robot, scene or mesh; move it to the collection "
                f"that has the folder {_COPY}{notes.cell}"
            )
        if self._keeps_notes or is_old:  # Upgrading reads the whole bag.
            self._notes[episode] = notes
        return notes

    def top_seed(self) -> int:
        """Return the highest seed of the episodes that have ever been kept, or -1 if there is none."""
        tried = (it for it in self.entries() if not (it.was_discarded and it.is_dropped))
        return max((each.recorded.seed for each in tried), default=-1)

    def revision(self) -> str:
        """Return a digest that changes whenever an episode is added, edited or removed."""
        with explained(self.folder, "check the path"):
            names = sorted(filter(_NAME.fullmatch, os.listdir(self.folder)))
            edits = (self.folder / EDITS).read_bytes() if (self.folder / EDITS).exists() else b""
        finished = (name for name in names if not name.startswith(UNFINISHED))
        return hashlib.sha256(" ".join(finished).encode() + edits).hexdigest()[:16]


class OpenCollection(Collection):
    """Adds episodes, from one process at a time. It makes a new folder, or upgrades an old one."""

    def __init__(self, folder: str | Path, cell: Cell) -> None:
        path = check_fits(folder, cell)
        with explained(path, "make room or allow writing, or name another folder"):
            path.mkdir(parents=True, exist_ok=True)
            self._lock = lock(path)
            try:
                _store_cell(path, cell)
                super().__init__(path)
                for episode in self.entries():
                    if files.load_written(episode.path / NOTES, Notes).version < VERSION:
                        replace_json(episode.path / NOTES, episode.recorded)
            except (OSError, TeleopError):
                os.close(self._lock)
                raise
        self._last = self._last_number()
        self._discarded: Path | None = None  # the episode that ended last, if it was discarded

    def new_path(self) -> Path:
        """Return the folder for a new bag, which is unfinished until it is kept or discarded."""
        self._last = max(self._last, self._last_number()) + 1
        return self.folder / f"{UNFINISHED}_{self._last:04d}"

    def _rename(self, episode: Path, kind: str) -> Path:
        path = episode.rename(self.folder / f"{kind}_{number_of(episode):04d}")
        sync(self.folder)
        return path

    def end(self, episode: Path, notes: Notes, kind: str = KEPT) -> Path:
        """Store the notes of a closed bag, and rename it once everything is on the disk."""
        with explained(episode, "it is left unfinished, and earlier ones are whole"):
            write_json(episode / NOTES, notes)
            sync(*episode.iterdir(), episode)
            path = self._rename(episode, kind)
        self._discarded = path if kind == DISCARDED else None
        return path

    def undoable(self) -> Episode | None:
        """Return the episode that ended last, if it was discarded and is neither restored nor purged."""
        found = self.entries([number_of(self._discarded)]) if self._discarded else ()
        return next((each for each in found if each.is_dropped), None)

    def undo(self) -> Episode:
        """Keep the episode that ended last. Raises `TeleopError` unless that episode was discarded."""
        if (episode := self.undoable()) is None:
            raise TeleopError(
                "there is nothing to undo; only the latest episode's discard can be undone"
            )
        with explained(self.folder, "it stays discarded"):
            path = self._rename(episode.path, KEPT)
        self._discarded = None
        return Episode(path, episode.recorded, episode.edit)

    def close(self) -> None:
        os.close(self._lock)


def _store_cell(folder: Path, cell: Cell) -> None:
    """Give a new collection, or one of version 1, its copy of the cell."""
    is_new = not (folder / INDEX).exists()
    index = Index(cell.robot, cell.scene) if is_new else files.load(folder / INDEX, Index)
    if index.files:
        return
    contents = copy_of(cell)
    index = Index(index.robot, index.scene, digests(contents), VERSION)
    copy = folder / f"{_COPY}{identity(index.files)}"
    try:
        for name, data in contents.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(data)
        sync(*copy.rglob("*"), copy)
        replace_json(folder / INDEX, index)
    except OSError:  # A new folder must be left empty, or the next run would refuse it.
        (folder / f".{INDEX}").unlink(missing_ok=True)
        if not (folder / INDEX).exists():
            shutil.rmtree(copy, ignore_errors=True)
        raise
