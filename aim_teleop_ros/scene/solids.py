"""Casts rays against a body's convex shapes, and tests whether points surround a position."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector, quaternion
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex

DOWN = (0.0, 0.0, -1.0)
_SUNK = 0.002  # m by which a ray may start within a shape, and still be said to enter it


class Placed(NamedTuple):
    """A body's convex shapes at some pose."""

    points: np.ndarray  # the corners of all the shapes
    starts: np.ndarray  # the index in `points` of each shape's first corner, and then their number
    lows: np.ndarray  # the least x, y and z of each shape
    highs: np.ndarray


class Solids:
    """A body's convex shapes. Each method is given the body's pose in the world."""

    def __init__(self, shapes: tuple[Shape, ...]) -> None:
        self.corners = [convex.corners([each]) for each in shapes]
        self.all_corners = np.concatenate(self.corners)
        self.starts = np.cumsum([0, *map(len, self.corners)])  # of each shape in `all_corners`
        self.radius = float(np.linalg.norm(self.all_corners, axis=1).max())

    @cached_property
    def _faces(self) -> tuple[np.ndarray, np.ndarray]:
        """The face planes of all the shapes, and the index of each shape's first plane."""
        faces = [convex.hull(each).equations for each in self.corners]
        return np.concatenate(faces), np.cumsum([0, *map(len, faces[:-1])])

    def placed(self, pose: Pose) -> Placed:
        points, firsts = convex.moved(pose, self.all_corners), self.starts[:-1]
        lows, highs = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
        return Placed(points, self.starts, lows, highs)

    def first_hit(self, pose: Pose, start: Vector, way: Vector, from_inside: bool = False) -> float:
        """Return the distance at which a ray first enters a shape, or infinity if it enters none.

        With `from_inside`, a shape that the ray starts in counts too, at a negative distance.
        """
        (faces, firsts), back = self._faces, pose.inverse()
        normals, offsets = faces[:, :3], faces[:, 3]
        slopes = normals @ quaternion.rotate(back.wxyz, way)
        slopes[np.abs(slopes) < 1e-12] = 1e-12
        at = -(normals @ back.apply(start) + offsets) / slopes
        enters = np.maximum.reduceat(np.where(slopes < 0.0, at, -np.inf), firsts)
        leaves = np.minimum.reduceat(np.where(slopes > 0.0, at, np.inf), firsts)
        is_ahead = leaves > 0.0 if from_inside else enters > -_SUNK
        return float(enters[(enters <= leaves) & is_ahead].min(initial=np.inf))


def widest_opening(headings: np.ndarray) -> float:
    """Return the largest angle between neighbouring headings, in radians.

    Points surround a place if their headings from it leave no opening as wide as pi.
    """
    ordered = np.sort(headings)
    return float(np.diff(ordered, append=ordered[0] + math.tau).max()) if len(ordered) else math.tau
