"""The set-up in which to replay an episode, and the replay's deviation from the recording."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import TUNING, is_tuning, stream
from aim_teleop_ros.episodes.collection import INDEX, Collection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.episodes.notes import NOTES
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.scene.state import SceneState

Paths = Mapping[str, Sequence[Vector]]  # each arm's measured tool points, in order
_SPACING = 0.0005  # m between the points with which a replayed path is filled in


class Recorded(NamedTuple):
    """The recorded tool paths and final part poses with which a replay is compared."""

    paths: Paths
    parts: SceneState  # at the end


def episode_of(bag: Bag) -> Path | None:
    """Return the episode's folder, if the bag is an episode or the storage file of one."""
    folder = (bag.path if bag.path.is_dir() else bag.path.parent).resolve()
    return folder if (folder / NOTES).is_file() else None


def _collection_of(episode: Path) -> Collection:
    if not (episode.parent / INDEX).is_file():
        raise TeleopError(
            f"{episode} is an episode, and its robot and scene are stored in its collection; "
            "replay it from there"
        )
    collection = Collection(episode.parent)
    collection.load()
    try:
        collection.notes(episode)
    except TeleopError as error:
        raise TeleopError(f"{episode}: {error}") from None
    return collection


def setup_of(episode: Path) -> tuple[dict[str, Any], str]:
    """Return the parameters with the episode's robot, scene and tuning, and its layout's seed."""
    collection, details = _collection_of(episode), Bag(episode).details
    tuning: dict[str, Any] = {"filter": details["filter"]} if "filter" in details else {}
    with contextlib.suppress(KeyError, ValueError, TypeError):  # Version 1 noted only the filter.
        tuning |= json.loads(details[TUNING])
    tuning = {name: value for name, value in tuning.items() if is_tuning(name)}
    cell = {"robot": collection.cell.robot, "scene": collection.cell.scene}
    return tuning | cell, str(collection.notes(episode).seed)


def recorded_in(episode: Path) -> Recorded:
    collection, paths = _collection_of(episode), defaultdict[str, list[Vector]](list)
    for channel, _, data in stream(Bag(episode), topics.STATUS, "/teleop/status"):
        for arm in getattr(channel.decode(data), "arms", ()):
            paths[arm.id].append(from_pose_message(arm.measured).p)
    parts = read_episode(episode, *collection.load(), collection.notes(episode)).parts
    return Recorded(paths, parts[-1])


def furthest_from(path: Sequence[Vector], other: Sequence[Vector]) -> float:
    """Return the largest distance, in metres, from a point of `path` to the line through `other`."""
    from scipy.spatial import KDTree  # scipy is slow to import

    points = np.array(other)
    along = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))
    steps = np.arange(0.0, along[-1], _SPACING)
    filled = np.column_stack([np.interp(steps, along, column) for column in points.T])
    return float(KDTree(np.vstack([points, filled])).query(path)[0].max())
