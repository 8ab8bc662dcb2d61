"""The places on the table at which a scene's seeds put each part. A worker runs this."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from aim_teleop_ros.browsing.reading import collection_in
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.scene.layout import layout

_SEEDS = range(1, 301)
_ACROSS = 5  # squares along the longer side of a part's region
_LEAST_HITS = 2  # seeds that must fall in a square, so that a sliver at the edge is not asked for
_LEAST_SPREAD = 0.001  # m


@functools.cache
def regions(folder: Path) -> bytes:
    """Return as JSON the table's edges, and the squares in which each scattered part can start.

    Each square has its column and row from the region's corner, and a seed that puts the part in it.
    """
    robot, scene = loaded(collection_in(folder).cell)
    layouts, table = [layout(scene, seed) for seed in _SEEDS], robot.profile.table
    places = {name: np.array([each[name].p[:2] for each in layouts]) for name in scene.part_names}
    spread = {name: it for name, it in places.items() if np.ptp(it, axis=0).max() > _LEAST_SPREAD}
    found = [{"part": name} | _squares(each) for name, each in spread.items()]
    return msgspec.json.encode({"table": table and [table.x, table.y], "regions": found})


def _squares(places: np.ndarray) -> dict[str, Any]:
    extent = np.ptp(places, axis=0)
    side = 1.02 * extent.max() / _ACROSS
    corner = places.min(axis=0) - (side * (extent // side + 1) - extent) / 2
    seeds = defaultdict[tuple[int, int], list[int]](list)
    for seed, (i, j) in zip(_SEEDS, ((places - corner) // side).astype(int).tolist(), strict=True):
        seeds[i, j].append(seed)
    squares = [(*square, each[0]) for square, each in seeds.items() if len(each) >= _LEAST_HITS]
    return {"corner": corner.tolist(), "side": float(side), "squares": sorted(squares)}
