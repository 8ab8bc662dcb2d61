"""Where the solids of a scene are: what lies below a point, and how high things stand."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.solids import DOWN, Solids


class Below(NamedTuple):
    name: str
    gap: float  # m


def _passes(start: Vector, end: Vector, point: Vector) -> float:
    """How near the way from `start` to `end` comes to `point`, seen from above."""
    way, to = (vector.across(vector.subtract(each, start), vector.Z) for each in (end, point))
    along = vector.dot(way, to) / max(1e-12, vector.dot(way, way))
    return math.dist(vector.scale(way, min(1.0, max(0.0, along))), to)


class Surfaces:
    """A part is left out until it has been placed."""

    def __init__(self, scene: Scene) -> None:
        bodies = (*scene.furniture, *scene.parts)
        self._solids = {body.name: Solids(body.solids) for body in bodies if body.solids}
        self._furniture = {body.name: body.pose for body in scene.furniture if body.solids}
        self.poses = dict(self._furniture)

    def place(self, parts: Mapping[str, Pose]) -> None:
        self.poses = self._furniture | dict(parts)

    def corners(self, name: str, over: float = -math.inf) -> np.ndarray:
        """In the world, of those of the body's solids that reach above the height `over`."""
        solids = (convex.moved(self.poses[name], each) for each in self._solids[name].corners)
        return np.concatenate([each for each in solids if each[:, 2].max() > over])

    def span(self, name: str) -> tuple[float, float]:
        """The heights of the body's lowest point and of its highest."""
        heights = convex.moved(self.poses[name], self._solids[name].all_corners)[:, 2]
        return float(heights.min()), float(heights.max())

    def below(self, point: Vector, but: str = "") -> Below | None:
        hits = []
        for name, pose in self.poses.items():
            solids = self._solids[name]
            if name != but and math.dist(pose.p[:2], point[:2]) < solids.radius:
                gap = solids.first_hit(pose, point, DOWN)
                hits += [Below(name, max(0.0, gap))] if gap < math.inf else []
        return min(hits, key=lambda hit: hit.gap, default=None)

    def has_fallen_off(self, name: str) -> bool:
        """Whether it is lower than all of the furniture."""
        lowest = min((self.span(each)[0] for each in self._furniture), default=-math.inf)
        return self.span(name)[1] < lowest

    def highest(self, start: Vector, end: Vector, half_width: float, but: set[str]) -> float:
        """The top of the parts that something so wide would pass over, from `start` to `end`."""
        tops = [
            self.span(name)[1]
            for name, pose in self.poses.items()
            if name not in but
            and name not in self._furniture
            and _passes(start, end, pose.p) < half_width + self.half_width(name)
        ]
        return max(tops, default=-math.inf)

    def half_width(self, name: str) -> float:
        """Seen from above, about the body's origin."""
        pose = Pose(wxyz=self.poses[name].wxyz)
        return float(np.hypot(*convex.moved(pose, self._solids[name].all_corners)[:, :2].T).max())
