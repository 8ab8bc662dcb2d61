"""A collection's list, as JSON that is sent while it is read, so that memory does not grow with it."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from aim_teleop_ros.browsing.summaries import Summaries, Summary, bag_key, digest
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.episodes.quality import is_unusual
from aim_teleop_ros.errors import printable
from aim_teleop_ros.scene.cameras import RATE

_BATCH = 100  # rows in one piece
_LONG_IDLE, _IDLE_SHARE = 2.0, 0.25  # s, and a share of the length
_LEAST_TO_COMPARE = 5  # episodes
_LENGTH_FACTOR, _JERK_FACTOR = 1.5, 2.0


def listing(collection: Collection, revision: str, problem: str = "") -> Iterator[bytes]:
    """Yield the pieces of one JSON object. Raises `TeleopError` before the first, or not at all."""
    cache, peers, problems = Summaries(collection.folder), _Peers(), [problem] * bool(problem)
    piece, count = bytearray(b'{"episodes":['), 0
    for episode in collection.scan():
        if isinstance(episode, str):
            problems.append(episode)
        elif not episode.edit.purged:
            row = _row(episode, cache.of(episode))
            peers.add(row)
            piece += b"," * bool(count) + msgspec.json.encode(row)
            if (count := count + 1) % _BATCH == 0:
                yield bytes(piece)
                piece.clear()
    rest = {
        "revision": revision,
        "name": printable(collection.folder.name),
        "unusual": peers.unusual(),
        "problems": [*map(printable, (*problems, *collection.misnamed()))],
    }
    yield bytes(piece) + b"]," + msgspec.json.encode(rest)[1:]


def _row(episode: Episode, summary: Summary | None) -> dict[str, Any]:
    notes, edit = episode.notes, episode.edit
    figures, problem = (summary.figures, summary.problem) if summary else (None, "")
    seconds = figures.frames / RATE if figures else notes.seconds
    flags = {
        "damaged": notes.damage or problem,
        "idle": figures and figures.idle >= max(_LONG_IDLE, _IDLE_SHARE * seconds),
        "force": summary and summary.presses_hard,
    }
    return {
        "number": episode.number,
        "key": bag_key(episode),
        "edition": digest(edit),
        "task": notes.task,
        "seed": notes.seed,
        "seconds": seconds,
        "drivers": ["multiplied"] if notes.made_from else notes.drivers,
        "verdict": notes.verdict,
        "result": edit.result,
        "reasons": printable(problem) or notes.reasons,
        "good": episode.is_good and not problem,
        "dropped": episode.is_dropped and ("discarded" if episode.was_discarded else "dropped"),
        "tags": edit.tags,
        "trim": edit.trim,
        "places": {name: (round(x, 4), round(y, 4)) for name, (x, y, *_) in notes.parts.items()},
        "figures": figures,
        "is_read": bool(summary),
        "thumbnail": summary.key if summary and summary.has_thumbnail else "",
        "flags": [name for name, applies in flags.items() if applies],
    }


class _Peers:
    """Finds the kept episodes whose length or jerk is unusual for their task, or for the collection."""

    def __init__(self) -> None:
        self._by_task = defaultdict[str, "array[float]"](lambda: array("d"))

    def add(self, row: dict[str, Any]) -> None:
        if not row["dropped"]:
            jerk = row["figures"].jerk if row["figures"] else np.nan
            self._by_task[row["task"]].extend((row["number"], row["seconds"], jerk))

    def unusual(self) -> dict[str, list[int]]:
        """Return the numbers of the episodes that have each flag."""
        found = {flag: list[int]() for flag in ("short", "long", "jerky")}
        tasks = [np.reshape(each, (-1, 3)) for each in self._by_task.values()]
        everything = np.vstack([np.empty((0, 3)), *tasks])
        for own in tasks if len(everything) >= _LEAST_TO_COMPARE else ():
            peers = own if len(own) >= _LEAST_TO_COMPARE else everything
            short, long = is_unusual(own[:, 1], peers[:, 1], _LENGTH_FACTOR)
            jerky = is_unusual(own[:, 2], peers[:, 2], _JERK_FACTOR)[1]
            for flag, applies in zip(found, (short, long, jerky), strict=True):
                found[flag] += own[applies, 0].astype(int).tolist()
        return found
