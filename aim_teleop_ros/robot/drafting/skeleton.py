"""Groups a URDF's links into the rigid bodies between its moving joints."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, meshes
from aim_teleop_ros.robot.urdf import Joint, Urdf


def is_free(joint: Joint) -> bool:
    return joint.moves and joint.mimic is None and joint.lower < joint.upper


def rounded(point: Vector, digits: int = 4) -> Vector:
    """Round a vector for a profile, with no negative zeros."""
    x, y, z = (round(value, digits) + 0.0 for value in point)
    return (x, y, z)


def _surface(shape: Shape) -> np.ndarray:
    vertices, faces = meshes.triangles(shape)
    if shape.kind in ("cylinder", "sphere"):  # Their corners fall short by up to 1%.
        vertices = vertices * (1.01, 1.01, 1.01 if shape.kind == "sphere" else 1.0)
    return convex.moved(shape.link_from_shape, vertices)[faces]


class Skeleton:
    """A URDF's rigid bodies, each named after its first link. Poses are in the URDF's root frame."""

    def __init__(self, urdf: Urdf) -> None:
        self.urdf = urdf
        self.body_of = {urdf.root: urdf.root}
        self.links = {urdf.root: [urdf.root]}  # of each body
        self.joints_on: dict[str, list[Joint]] = {urdf.root: []}  # the moving ones that it carries
        for joint in urdf.joints.values():
            if joint.moves:
                self.joints_on[self.body_of[joint.parent]].append(joint)
                self.joints_on[joint.child] = []
            body = joint.child if joint.moves else self.body_of[joint.parent]
            self.body_of[joint.child] = body
            self.links.setdefault(body, []).append(joint.child)
        self.rest = urdf.poses({})
        self._surfaces: dict[str, np.ndarray] = {}

    @cached_property
    def spans(self) -> dict[str, float]:
        """The length, in metres, of the longest chain of joints that starts at each body."""
        spans: dict[str, float] = {}
        for body, joints in reversed(self.joints_on.items()):
            runs = (self.distance(body, each.child) + spans[each.child] for each in joints)
            spans[body] = max(runs, default=0.0)
        return spans

    def distance(self, link: str, other: str) -> float:
        return math.dist(self.rest[link].p, self.rest[other].p)

    def beyond(self, body: str) -> list[Joint]:
        """Return every moving joint that `body` carries, directly or not, with parents first."""
        joints = list(self.joints_on[body])
        for joint in joints:
            joints += self.joints_on[joint.child]
        return joints

    def link_surface(self, link: str) -> np.ndarray:
        """Return the triangles of all of the link's shapes, in the link's frame."""
        if link not in self._surfaces:
            own = self.urdf.links[link]
            every = own.visuals + own.collisions
            shapes = {(s.kind, s.size, s.link_from_shape, s.file): s for s in every}
            parts = map(_surface, meshes.usable(shapes.values()))
            self._surfaces[link] = np.concatenate([np.empty((0, 3, 3)), *parts])
        return self._surfaces[link]

    def has_shapes(self, body: str) -> bool:
        return any(len(self.link_surface(link)) for link in self.links[body])

    def surface(self, body: str, poses: Mapping[str, Pose]) -> np.ndarray:
        links = self.links[body]
        return np.concatenate([convex.moved(poses[x], self.link_surface(x)) for x in links])

    def points(self, body: str, poses: Mapping[str, Pose]) -> np.ndarray:
        """Return points that outline `body`: from its shapes, or else its frames or centre of mass."""
        if self.has_shapes(body):
            return self.surface(body, poses).reshape(-1, 3)
        frames = [poses[link].p for link in self.links[body]]
        if np.ptp(frames, axis=0).max() > 0.01:
            return np.array(frames)
        x, y, z = self.urdf.links[body].link_from_inertia.p
        return np.array([*frames, poses[body].apply((2 * x, 2 * y, 2 * z))])


def far_end(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the centre of the points whose `distances` are in the top tenth of their range."""
    far = points[distances >= distances.max() - 0.1 * np.ptp(distances) - 1e-9]
    return (far.min(axis=0) + far.max(axis=0)) / 2
