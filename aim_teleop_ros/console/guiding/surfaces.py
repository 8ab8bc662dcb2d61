"""Geometric queries on a scene's solids, such as what lies below a point and how tall a body is."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene.model import TABLE, Scene
from aim_teleop_ros.scene.solids import DOWN, Solids
from aim_teleop_ros.scene.state import SceneState

_HEADINGS = np.linspace(0.0, math.tau, 16, endpoint=False)
_STRIDE = 0.01  # m between the points at which a way is checked


class Below(NamedTuple):
    name: str
    gap: float  # m


class _Outlines(NamedTuple):
    """A body's solids seen from above, each as its extent along a set of directions."""

    pose: Pose
    directions: np.ndarray
    reaches: np.ndarray  # for each solid, along each direction
    tops: np.ndarray  # each solid's height


class Surfaces:
    """The scene's solids. A part is ignored until `place` has given its pose."""

    def __init__(self, scene: Scene) -> None:
        bodies = (*scene.furniture, *scene.parts)
        self._solids = {body.name: Solids(body.solids) for body in bodies if body.solids}
        self._furniture = {body.name: body.pose for body in scene.furniture if body.solids}
        self._outlines: dict[str, _Outlines] = {}
        self._scene = scene
        self.place(SceneState())

    def place(self, parts: SceneState) -> None:
        self.frames = self._scene.frames(parts)
        self.poses = SceneState({n: pose for n, pose in self.frames.items() if n in self._solids})

    def corners(self, name: str, over: float = -math.inf) -> np.ndarray:
        """Return the corners, in the world, of the body's solids that reach above `over`."""
        solids = (convex.moved(self.poses[name], each) for each in self._solids[name].corners)
        return np.concatenate([each for each in solids if each[:, 2].max() > over])

    def span(self, name: str) -> tuple[float, float]:
        """Return the heights of the body's lowest and highest points."""
        heights = convex.moved(self.poses[name], self._solids[name].all_corners)[:, 2]
        return float(heights.min()), float(heights.max())

    def _hits(self, point: Vector, direction: Vector, but: str) -> Iterator[tuple[float, str]]:
        """Yield the distance and name of each body, except `but`, that a vertical ray meets."""
        for name, pose in self.poses.items():
            solids = self._solids[name]
            is_near = name != but and math.dist(pose.p[:2], point[:2]) < solids.radius
            if is_near and (gap := solids.first_hit(pose, point, direction)) < math.inf:
                yield gap, name

    def below(self, point: Vector, but: str = "") -> Below | None:
        hits = (Below(name, max(0.0, gap)) for gap, name in self._hits(point, DOWN, but))
        return min(hits, key=lambda hit: hit.gap, default=None)

    def has_fallen_off(self, name: str) -> bool:
        """Return whether the body is lower than all of the furniture."""
        lowest = min((self.span(each)[0] for each in self._furniture), default=-math.inf)
        return self.span(name)[1] < lowest

    def cover(self, name: str) -> str:
        """Return the body that is straight above the middle of this one, if any."""
        top = *self.underside(name)[:2], self.span(name)[1]
        return min(self._hits(top, vector.Z, name), default=(math.inf, ""))[1]

    def underside(self, name: str) -> Vector:
        """Return the middle of the body's outline from above, at the height of its lowest point."""
        corners = convex.moved(self.poses[name], self._solids[name].all_corners)
        (left, back, low), (right, front, _) = corners.min(axis=0), corners.max(axis=0)
        return float(left + right) / 2.0, float(back + front) / 2.0, float(low)

    def radius(self, name: str) -> float:
        """Return the radius of the body's outline from above, about the middle of its underside."""
        return float(np.hypot(*(self.corners(name) - self.underside(name))[:, :2].T).max())

    def _outlines_of(self, name: str) -> _Outlines:
        pose, solids = self.poses[name], self._solids[name]
        if name not in self._outlines or self._outlines[name].pose != pose:
            # The directions turn with the body, which makes a box's outline exact.
            axes = (quaternion.rotate(pose.wxyz, each) for each in (vector.X, vector.Y))
            x, y, _ = min(axes, key=lambda axis: abs(axis[2]))
            headings = _HEADINGS + math.atan2(y, x)
            directions = np.array([np.cos(headings), np.sin(headings)])
            points, _, _, highs = solids.placed(pose)
            reaches = np.maximum.reduceat(points[:, :2] @ directions, solids.starts[:-1])
            self._outlines[name] = _Outlines(pose, directions, reaches, highs[:, 2])
        return self._outlines[name]

    def gaps(self, name: str, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's horizontal distance to each of the body's solids, and the solids' heights."""
        _, directions, reaches, tops = self._outlines_of(name)
        return ((points @ directions)[:, None] - reaches).max(axis=2), tops

    def insets(self, name: str, points: np.ndarray) -> np.ndarray:
        """Return how far each point is inside the body's outline from above, along each direction."""
        _, directions, reaches, _ = self._outlines_of(name)
        return np.asarray(reaches.max(axis=0) - points @ directions)

    def highest(
        self, start: Vector, end: Vector, half_width: float, but: Collection[str]
    ) -> tuple[float, str]:
        """Return the height and name of the tallest body within `half_width` of the line `start` to `end`.

        Distances are horizontal. The table and the bodies named in `but` are ignored.
        """
        points = np.linspace(start[:2], end[:2], 2 + int(math.dist(start, end) / _STRIDE))
        found = [(-math.inf, "")]
        for name in self.poses.keys() - {TABLE, *but}:
            gaps, tops = self.gaps(name, points)
            if (is_near := gaps.min(axis=0) < half_width).any():
                found.append((float(tops[is_near].max()), name))
        return max(found)

    def half_width(self, name: str) -> float:
        """Return the body's horizontal radius about its origin."""
        pose = Pose(wxyz=self.poses[name].wxyz)
        return float(np.hypot(*convex.moved(pose, self._solids[name].all_corners)[:, :2].T).max())
