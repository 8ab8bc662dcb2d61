"""The cache of what takes a whole bag to find out: each episode's figures, thumbnail and frames."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Container
from pathlib import Path

import msgspec
from msgspec import Struct

from aim_teleop_ros import __version__
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.episodes.quality import Figures
from aim_teleop_ros.episodes.storage import explained
from aim_teleop_ros.resources import cache_folder

_LINK = "collection"  # a symbolic link to the collection that a cached folder is about
_FORMAT = 2  # Raise this when a cached value would be computed differently.


class Summary(Struct, frozen=True):
    key: str  # the `summary_key` of the episode that it was made from
    figures: Figures | None = None
    presses_hard: bool = False
    has_thumbnail: bool = False
    problem: str = ""  # why the bag cannot be read


_decode = msgspec.json.Decoder(Summary).decode


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def bag_key(episode: Episode) -> str:
    """Return a digest that changes with any of the episode's files."""
    files = []
    with contextlib.suppress(OSError), os.scandir(episode.path) as entries:
        files = sorted((it.stat().st_size, it.stat().st_mtime_ns) for it in entries)
    return digest((__version__, _FORMAT, episode.edit.recording, files))


def summary_key(episode: Episode) -> str:
    return digest((bag_key(episode), episode.edit.trim))


class Summaries:
    """The cached files of one collection. They are outside it, so a read-only one can be browsed too."""

    def __init__(self, collection: Path) -> None:
        self._collection = collection.resolve()
        name = hashlib.sha256(os.fsencode(self._collection)).hexdigest()[:16]
        self._folder = cache_folder() / "episodes" / name

    def read(self, number: int, kind: str) -> bytes:
        """Return an episode's cached file with the extension `kind`, or no bytes if there is none."""
        with contextlib.suppress(OSError), open(f"{self._folder}/{number}.{kind}", "rb") as file:
            return file.read()
        return b""

    def write(self, number: int, kind: str, data: bytes) -> None:
        draft = self._folder / f"{number}.{os.getpid()}"
        with explained(
            self._folder, "make room, or set AIM_TELEOP_CACHE to a folder that has some"
        ):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (self._folder / _LINK).symlink_to(self._collection)
            draft.write_bytes(data)
            draft.replace(self._folder / f"{number}.{kind}")

    def of(self, episode: Episode) -> Summary | None:
        """Return the episode's summary, unless there is none or the episode has changed since."""
        with contextlib.suppress(ValueError):
            summary = _decode(self.read(episode.number, "json"))
            return summary if summary.key == summary_key(episode) else None
        return None

    def prune(self, numbers: Container[int]) -> None:
        """Delete the files of every episode but `numbers`, and those of collections that are gone."""
        for path in self._folder.glob("[0-9]*.*"):
            if int(path.stem) not in numbers:
                path.unlink(missing_ok=True)
        for link in (each / _LINK for each in self._folder.parent.glob("*")):
            if os.path.lexists(link) and not os.path.exists(link):
                shutil.rmtree(link.parent, ignore_errors=True)
