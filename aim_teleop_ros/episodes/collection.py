"""A folder of episodes. Each is an ordinary bag with one more file, and gets its name once it is whole."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from aim_teleop_ros import files
from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Version
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.model import Scene

INDEX, NOTES = "collection.json", "episode.json"
KEPT, UNFINISHED, DISCARDED = "episode", "unfinished", "discarded"
_NAME = re.compile(rf"({KEPT}|{UNFINISHED}|{DISCARDED})_(\d+)")


class Cell(Format, frozen=True):
    """What all of a collection's episodes are of: each a shipped name, or a file's whole path."""

    robot: str
    scene: str
    version: Version = 1

    @classmethod
    def of(cls, robot: str, scene: str) -> "Cell":
        paths = (Path(each).expanduser() for each in (robot, scene))
        robot, scene = (str(each.resolve() if each.is_file() else each) for each in paths)
        return cls(robot, scene)

    def load(self) -> tuple[Robot, Scene]:
        robot = load_robot(self.robot)
        return robot, load_scene(self.scene, robot)


class Turn(Format, frozen=True):
    at: float  # s into the episode
    driver: str  # as in msg/Reference


class Notes(Format, frozen=True):
    task: str
    seed: int
    seconds: float
    parts: dict[str, tuple[float, ...]]  # at the start: x, y, z, and the quaternion with w first
    goals: dict[str, bool]  # at the end
    turns: tuple[Turn, ...]
    namespace: str = ""
    made_from: str = ""  # the episode that it was multiplied from
    version: Version = 1

    @property
    def succeeded(self) -> bool:
        return bool(self.goals) and all(self.goals.values())


def task_of(scene: Scene) -> str:
    """For episodes whose user gives no words."""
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
    """Turns a fault of the disk into a `TeleopError`."""
    try:
        yield
    except OSError as error:
        raise TeleopError(f"{folder}: {error.strerror or error}; {then}") from None


def lock(folder: Path) -> int:
    """Held until the descriptor is closed, or the process ends however it does."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise TeleopError(f"another run is writing to {folder}; end it, or name another") from None
    return descriptor


def check_fits(folder: str | Path, cell: Cell) -> Path:
    """The whole path, if episodes of `cell` can be added there. It writes nothing."""
    path = Path(folder).expanduser().absolute()
    if not (path / INDEX).is_file():
        return check_new(path)
    if (theirs := Collection(path).cell) != cell:
        raise TeleopError(
            f"{folder} has episodes of robot:={theirs.robot} scene:={theirs.scene}; give those, or "
            "name another folder"
        )
    os.close(lock(path))
    return path


class Collection:
    """For reading, which can be done while another process adds to it."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / INDEX).is_file():
            raise TeleopError(
                f"{folder} has no {INDEX}; expected a folder that episodes:= has made"
            )
        self.cell = files.load(self.folder / INDEX, Cell)

    def _numbered(self) -> list[tuple[int, str, Path]]:
        names = ((_NAME.fullmatch(path.name), path) for path in self.folder.iterdir())
        return sorted((int(found[2]), found[1], path) for found, path in names if found)

    def episodes(self, kind: str = KEPT) -> list[Path]:
        return [path for _, each, path in self._numbered() if each == kind]

    @staticmethod
    def notes(episode: Path) -> Notes:
        return files.load(episode / NOTES, Notes)

    def top_seed(self) -> int:
        """Of the kept episodes, or -1 if there is none."""
        return max((self.notes(each).seed for each in self.episodes()), default=-1)


class OpenCollection(Collection):
    """For adding to, by one process at a time. It is made if it is not there."""

    def __init__(self, folder: str | Path, cell: Cell) -> None:
        path = check_fits(folder, cell)
        with explained(path, "name another folder"):
            path.mkdir(parents=True, exist_ok=True)
            self._lock = lock(path)
            if not (path / INDEX).exists():
                try:
                    write_json(path / INDEX, cell)
                except OSError:
                    (path / INDEX).unlink(missing_ok=True)
                    raise
        super().__init__(path)
        self._last = max((number for number, _, _ in self._numbered()), default=0)
        self._discarded: list[Path] = []  # by this run

    @property
    def can_undo(self) -> bool:
        return bool(self._discarded)

    def new_path(self) -> Path:
        """For a bag, which is unfinished until it is kept or discarded."""
        self._last += 1
        return self.folder / f"{UNFINISHED}_{self._last:04d}"

    def _rename(self, episode: Path, kind: str) -> Path:
        path = episode.rename(self.folder / f"{kind}_{episode.name.rpartition('_')[2]}")
        _sync(self.folder)
        return path

    def end(self, episode: Path, notes: Notes, kind: str = KEPT) -> Path:
        """Its bag must have been closed. All is on the disk before it gets its name."""
        with explained(episode, "it is left unfinished, and earlier ones are whole"):
            write_json(episode / NOTES, notes)
            _sync(*episode.iterdir(), episode)
            path = self._rename(episode, kind)
        self._discarded += [path] * (kind == DISCARDED)
        return path

    def undo(self) -> Path:
        """Keep the one that was last discarded."""
        with explained(self.folder, "it stays discarded"):
            return self._rename(self._discarded.pop(), KEPT)

    def close(self) -> None:
        while self._discarded:
            shutil.rmtree(self._discarded.pop(), ignore_errors=True)
        os.close(self._lock)
