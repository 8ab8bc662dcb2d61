"""A folder of episodes, with a copy of the robot, the scene and the meshes that they show.

Each episode is an ordinary bag with a file of notes, and gets its name once all of it is on disk.
"""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from aim_teleop_ros import files
from aim_teleop_ros.bags.layout import check_new, is_bag
from aim_teleop_ros.episodes.cell import PROFILE, SCENE, URDF, Cell, copy_of, digests, identity
from aim_teleop_ros.episodes.notes import NOTES, VERSION, Notes, Version
from aim_teleop_ros.episodes.upgrading import upgraded
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.model import Scene

INDEX = "collection.json"
KEPT, UNFINISHED, DISCARDED = "episode", "unfinished", "discarded"
_NAME = re.compile(rf"({KEPT}|{UNFINISHED}|{DISCARDED})_([0-9]+)")
_COPY = "cell_"  # and the identity of the files in that folder


class Index(Format, frozen=True):
    """The format of collection.json. Version 1 has no `files`, so `robot` and `scene` are loaded."""

    robot: str  # as it was given when the collection was made
    scene: str
    files: dict[str, str] = msgspec.field(default_factory=dict)  # the SHA-256 of each copied file
    version: Version = 1


def number_of(episode: Path) -> int:
    return int(episode.name.rpartition("_")[2])


def task_of(scene: Scene) -> str:
    """Return a task description made from the scene's goals, for a user who gives none."""
    return "; ".join(goal.title(goal.part) for goal in scene.goals) or "teleoperation"


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def explained(folder: Path, then: str) -> Iterator[None]:
    """Convert an `OSError` into a `TeleopError` that names `folder` and ends with `then`."""
    try:
        yield
    except OSError as error:
        raise TeleopError(f"{folder}: {error.strerror or error}; {then}") from None


def lock(folder: Path) -> int:
    """Lock `folder` until the returned descriptor is closed, or the process ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise TeleopError(f"another run is writing to {folder}; end it, or name another") from None
    return descriptor


def _replace_json(path: Path, value: object) -> None:
    """Write `path` so that a crash leaves either the old content or the new."""
    draft = path.with_name(f".{path.name}")
    write_json(draft, value)
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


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
    """Reads a collection. It writes nothing, so another process may add episodes meanwhile."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / INDEX).is_file():
            problem = f"{folder} has no {INDEX}; expected a folder that episodes:= has made"
            raise TeleopError(problem)
        self.index = files.load(self.folder / INDEX, Index)
        self._notes: dict[Path, Notes] = {}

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

    def _numbered(self) -> list[tuple[int, str, Path]]:
        names = ((_NAME.fullmatch(path.name), path) for path in self.folder.iterdir())
        return sorted((int(found[2]), found[1], path) for found, path in names if found)

    def episodes(self, kind: str = KEPT) -> list[Path]:
        """Return the folders of that `kind` in order, leaving out any that `problems` reports."""
        named = (path for _, each, path in self._numbered() if each == kind)
        return [path for path in named if kind != KEPT or not self._problem(path)]

    def problems(self) -> list[str]:
        """Return a line for each folder that looks like an episode and cannot be used."""
        found = {path: self._problem(path) for _, kind, path in self._numbered() if kind == KEPT}
        number = self._last_number()
        for path in sorted(self.folder.iterdir()):
            is_episode = os.path.isdir(path) and (os.path.exists(path / NOTES) or is_bag(path))
            if is_episode and not _NAME.fullmatch(path.name):
                number += 1
                found[path] = f"it is not named as an episode; rename it to {KEPT}_{number:04d}"
        return [f"{path.name}: {problem}" for path, problem in found.items() if problem]

    def _last_number(self) -> int:
        return max((number for number, _, _ in self._numbered()), default=0)

    def _problem(self, episode: Path) -> str:
        self.file_digests  # noqa: B018 A fault of the whole collection is not one episode's.
        try:
            self.notes(episode)
        except TeleopError as error:
            return str(error).replace(f"{episode}/", "")
        return ""

    def notes(self, episode: Path) -> Notes:
        """Return the episode's notes in today's version. Raises `TeleopError` if it is unusable."""
        if not os.path.isfile(episode / NOTES):
            raise TeleopError(f"it has no {NOTES}; copy the whole episode again, or delete it")
        if episode not in self._notes:
            notes = files.load(episode / NOTES, Notes)
            if not is_bag(episode):
                raise TeleopError("it has no bag; copy the whole episode again, or delete it")
            if notes.version < VERSION:
                named = Cell(self.index.robot, self.index.scene)
                notes = upgraded(episode, notes, named, *self.load())
                notes = msgspec.structs.replace(notes, cell=self.identity)
            if notes.cell != self.identity:
                raise TeleopError(
                    "it was recorded with another robot, scene or mesh; move it to the collection "
                    f"that has the folder {_COPY}{notes.cell}"
                )
            self._notes[episode] = notes
        return self._notes[episode]

    def top_seed(self) -> int:
        """Return the highest seed of the kept episodes, or -1 if there is none."""
        return max((self.notes(each).seed for each in self.episodes()), default=-1)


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
                for episode in self.episodes():
                    if files.load(episode / NOTES, Notes).version < VERSION:
                        _replace_json(episode / NOTES, self.notes(episode))
            except (OSError, TeleopError):
                os.close(self._lock)
                raise
        self._last = self._last_number()
        self._discarded: list[Path] = []  # by this run
        self.undoable: Path | None = None  # the episode that ended last, if it was discarded

    def new_path(self) -> Path:
        """Return the folder for a new bag, which is unfinished until it is kept or discarded."""
        self._last = max(self._last, self._last_number()) + 1
        return self.folder / f"{UNFINISHED}_{self._last:04d}"

    def _rename(self, episode: Path, kind: str) -> Path:
        path = episode.rename(self.folder / f"{kind}_{number_of(episode):04d}")
        _sync(self.folder)
        return path

    def end(self, episode: Path, notes: Notes, kind: str = KEPT) -> Path:
        """Store the notes of a closed bag, and rename it once everything is on the disk."""
        with explained(episode, "it is left unfinished, and earlier ones are whole"):
            write_json(episode / NOTES, notes)
            _sync(*episode.iterdir(), episode)
            path = self._rename(episode, kind)
        self.undoable = path if kind == DISCARDED else None
        self._discarded += [path] * (kind == DISCARDED)
        return path

    def undo(self) -> Path:
        """Keep the episode that ended last. Raises `TeleopError` unless that episode was discarded."""
        if self.undoable is None:
            raise TeleopError(
                "there is nothing to undo; only the latest episode's discard can be undone"
            )
        with explained(self.folder, "it stays discarded"):
            path = self._rename(self.undoable, KEPT)
        self._discarded.remove(self.undoable)
        self.undoable = None
        return path

    def close(self) -> None:
        while self._discarded:
            shutil.rmtree(self._discarded.pop(), ignore_errors=True)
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
        _sync(*copy.rglob("*"), copy)
        _replace_json(folder / INDEX, index)
    except OSError:  # A new folder must be left empty, or the next run would refuse it.
        (folder / f".{INDEX}").unlink(missing_ok=True)
        if not (folder / INDEX).exists():
            shutil.rmtree(copy, ignore_errors=True)
        raise
