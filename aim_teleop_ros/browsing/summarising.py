"""Reading episodes in a worker, to fill the cache with their figures and thumbnails."""

import contextlib
import io
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from PIL import Image

from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.browsing.reading import Pictures, collection_in, whole_of
from aim_teleop_ros.browsing.summaries import Summaries, Summary, summary_key
from aim_teleop_ros.control.drives.bounds import FOLLOWERS_BOUND, default_bound
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.edits import Episode, Trim
from aim_teleop_ros.episodes.quality import figures_of
from aim_teleop_ros.episodes.trimming import without_idle_ends
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import follower_in
from aim_teleop_ros.scene.cameras import cameras_of

_SLICE = 0.25  # s of work, after which the worker is free for other calls
_THUMBNAIL = (160, 120)  # pixels
_HARD = 0.5  # of the robot's default bound on contact force


def summarise_some(folder: Path, first: Sequence[int], start: int) -> tuple[int | None, int]:
    """Summarise the episodes in `first`, and then those numbered from `start` on, for a short time.

    Return the number to start from next time, or None at the end; and how many summaries were made.
    """
    collection, cache = collection_in(folder), Summaries(folder)
    deadline, made = time.monotonic() + _SLICE, 0
    for numbers in (set(first), range(start, sys.maxsize)):
        for episode in collection.entries(numbers):
            if time.monotonic() > deadline and (made or isinstance(numbers, range)):
                return episode.number if isinstance(numbers, range) else start, made
            if cache.of(episode) is None:
                _summarise(collection, cache, episode)
                made += 1
    cache.prune({each.number for each in collection.entries()})
    return None, made


def idle_trims(folder: Path, numbers: Sequence[int]) -> dict[int, Trim | None]:
    """Return each episode's trim without its idle ends. An unreadable episode keeps its own."""
    collection, cache, trims = collection_in(folder), Summaries(folder), {}
    for episode in collection.numbered(numbers):
        if figures := (cache.of(episode) or _summarise(collection, cache, episode)).figures:
            trims[episode.number] = without_idle_ends(episode, figures)
    return trims


def _summarise(collection: Collection, cache: Summaries, episode: Episode) -> Summary:
    key, robot = summary_key(episode), loaded(collection.cell)[0]
    try:
        data = whole_of(collection, episode).trimmed(episode.edit.trim)
        bound = FOLLOWERS_BOUND if follower_in(Bag(episode.path).details) else default_bound(robot)
    except TeleopError as error:
        summary = Summary(key, problem=str(error).replace(f"{collection.folder}/", ""))
    else:
        figures, thumbnail = figures_of(data, robot), _thumbnail(collection.cell, data)
        cache.write(episode.number, "jpg", thumbnail)
        presses_hard = (figures.force or 0.0) >= _HARD * bound
        summary = Summary(key, figures, presses_hard, bool(thumbnail))
    cache.write(episode.number, "json", msgspec.json.encode(summary))
    return summary


def _thumbnail(cell: Cell, episode: EpisodeData) -> bytes:
    """Return the first camera's last picture, which shows the outcome; or no bytes if there is none."""
    pictures, last = Pictures(cell, episode), len(episode) - 1
    names = [each.name for each in cameras_of(*loaded(cell))]
    recorded = [name for name in (*names, *sorted(episode.images)) if name in episode.images]
    with contextlib.suppress(TeleopError, OSError):
        data = (
            pictures.recorded(recorded[0], last) if recorded else pictures.drawn(names[:1], last)[0]
        )
        image = Image.open(io.BytesIO(data))
        image.thumbnail(_THUMBNAIL)
        image.convert("RGB").save(file := io.BytesIO(), "JPEG")
        return file.getvalue()
    return b""
