"""An episode that is open in a worker, with each frame's pictures at hand."""

import contextlib
import dataclasses
import functools
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path

from aim_teleop_ros.bags import jpeg
from aim_teleop_ros.browsing.summaries import Summaries, bag_key, digest
from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.data import EpisodeData, read_episode
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.scene.cameras import RATE, cameras_of
from aim_teleop_ros.scene.look import Look

# The frames of a longer episode are cached, since decoding them would delay its start.
_LONG = 15 * RATE


@functools.cache
def collection_in(folder: Path) -> Collection:
    return Collection(folder, keeps_notes=False)


def whole_of(collection: Collection, episode: Episode) -> EpisodeData:
    """Return all of an episode's frames, whatever its trim. Raises `TeleopError` if it is unreadable."""
    cache, fields = (
        Summaries(collection.folder),
        [it.name for it in dataclasses.fields(EpisodeData)],
    )
    key = digest((bag_key(episode), fields)).encode()
    if (stored := cache.read(episode.number, "frames")).startswith(key):
        with contextlib.suppress(pickle.UnpicklingError, EOFError):
            return dataclasses.replace(pickle.loads(stored[len(key) :]), path=episode.path)
    whole = read_episode(episode.path, *loaded(collection.cell), episode.recorded)
    if len(whole) > _LONG:
        cache.write(episode.number, "frames", key + pickle.dumps(whole))
    return whole


def drawn_cameras(cell: Cell, episode: EpisodeData) -> list[str]:
    """Return the cameras whose pictures are not in the bag, and that an export would draw."""
    robot, scene = loaded(cell)
    if episode.notes.pictures != "drawn" or len(episode.parts[0]) < len(scene.part_names):
        return []
    return [each.name for each in cameras_of(robot, scene) if each.name not in episode.images]


class Pictures:
    """Gives any frame's pictures. Recorded ones are spooled to a file as far as they have been asked for."""

    _look_of: EpisodeData | None = None  # the episode whose light and colours the renderer has

    def __init__(self, cell: Cell, episode: EpisodeData) -> None:
        self._cell, self._episode = cell, episode
        self._unread: Iterator[tuple[str, bytes, int]] = episode.stored_pictures()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 It closes with this object.
        self._places = {name: list[tuple[int, int]]() for name in episode.images}  # by frame

    def recorded(self, camera: str, frame: int) -> bytes:
        """Return the stored JPEG or PNG, or no bytes if the bag has lost it."""
        while len(self._places[camera]) <= frame:
            if (found := next(self._unread, None)) is None:
                return b""
            name, data, frames = found
            self._places[name] += [(self._spool.seek(0, 2), self._spool.write(data))] * frames
        offset, size = self._places[camera][frame]
        self._spool.seek(offset)
        return self._spool.read(size)

    def drawn(self, cameras: list[str], frame: int) -> list[bytes]:
        """Draw JPEGs as an export would. Raises `TeleopError` if there is no OpenGL."""
        if not cameras:
            return []
        drawer, episode = renderer(self._cell), self._episode
        if Pictures._look_of is not episode:
            drawer.set_look(draw.look if (draw := episode.notes.variation) else Look())
            Pictures._look_of = episode
        drawer.place(episode.measured_at(frame), episode.parts[frame])
        return [jpeg.encode(drawer.picture(name)) for name in cameras]
