"""Finding room to put a part down on a support or in a container."""

import functools
from collections.abc import Collection, Sequence

import numpy as np

from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.moving import LIFT_TO
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.geometry import Vector, vector

_FINGER_ROOM = 0.03  # m that are wanted between a part and anything higher
_EDGE_ROOM = 0.01  # m that are wanted between it and its support's edge
_LEVEL = 0.003  # m by which two heights, or two rooms, may differ and count as the same
_STEPS = 10  # candidates on each side of the middle, along each axis
_MOST_TRIED = 8  # candidates whose reach is checked


def free_spot(
    surfaces: Surfaces,
    part: str,
    support: str,
    hands: Sequence[GripperState],
    near: Vector,
    is_inside: bool = False,
) -> Vector | None:
    """Return the best position on `support` for the middle of the underside of `part`, or None.

    The best position has enough room for the fingers, and then is nearest to `near`. Of the best few,
    the first that all of the `hands` can reach is preferred. If `is_inside`, it must be below the
    support's rim.
    """
    low, top = surfaces.span(part)

    def can_reach(spot: Vector) -> bool:
        tools = [vector.add(spot, (0.0, 0.0, top - low + lift)) for lift in (0.0, LIFT_TO)]
        return all(hand.can_reach(tool) for hand in hands for tool in tools)

    radius = _LEVEL * round(surfaces.radius(part) / _LEVEL)
    others = tuple(
        (name, *np.round(np.concatenate(pose), 3).tolist())
        for name, pose in surfaces.poses.items()
        if name != part
    )
    spots = _ranked(surfaces, others, support, radius, near[:2], is_inside)
    return next(filter(can_reach, spots), spots[0]) if spots else None


@functools.lru_cache(32)
def _ranked(
    surfaces: Surfaces,
    others: Collection[tuple[str, *tuple[float, ...]]],
    support: str,
    radius: float,
    near: tuple[float, float],
    is_inside: bool,
) -> list[Vector]:
    """Return the best positions in order. `others` holds the other bodies' rounded poses, as a cache key."""
    corners = surfaces.corners(support)[:, :2]
    xs, ys = np.linspace(corners.min(axis=0), corners.max(axis=0), 2 * _STEPS + 1).T
    points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    gaps, tops = surfaces.gaps(support, points)
    floor = np.where(gaps < radius, tops, -np.inf).max(axis=1)
    room = np.full(len(points), np.inf)
    for name, *_ in others:
        gaps, tops = surfaces.gaps(name, points)
        room = np.minimum(room, np.where(tops > floor[:, None] + _LEVEL, gaps, np.inf).min(axis=1))
    rim = surfaces.span(support)[1] - _LEVEL if is_inside else np.inf
    is_free = np.isfinite(floor) & (floor < rim) & (room >= radius)
    lack = np.maximum(0.0, radius + _FINGER_ROOM - room)
    overhangs = np.maximum(0.0, radius + _EDGE_ROOM - surfaces.insets(support, points))
    lack += np.linalg.norm(overhangs, axis=1)
    lack = np.where(is_free, lack, 1.0)
    order = np.lexsort((np.hypot(*(points - near).T), (lack - lack.min()) // (_LEVEL / 2)))
    best = order[is_free[order]][:_MOST_TRIED]
    return [(x, y, z) for x, y, z in np.column_stack([points, floor])[best].tolist()]
