"""Computes the corners, faces, volumes and overlaps of convex shapes."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape

_AROUND = np.linspace(0.0, math.tau, 32, endpoint=False)
_RING = np.stack([np.cos(_AROUND), np.sin(_AROUND), np.zeros(32)], axis=1)
_LATITUDES = np.linspace(-math.pi / 2, math.pi / 2, 17)
_BALL = np.concatenate([_RING * math.cos(a) + (0.0, 0.0, math.sin(a)) for a in _LATITUDES])
_CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def placed(pose: Pose, shape: Shape) -> Shape:
    """Return `shape` expressed in a frame in which its link is at `pose`."""
    return replace(shape, link_from_shape=pose @ shape.link_from_shape)


def moved(pose: Pose, points: np.ndarray) -> np.ndarray:
    axes = [quaternion.rotate(pose.wxyz, axis) for axis in (vector.X, vector.Y, vector.Z)]
    return points @ np.array(axes) + pose.p


def own_corners(shape: Shape) -> np.ndarray:
    """Return the shape's corners in its own frame. Round shapes are up to 1% too small."""
    if shape.kind == "box":
        return _CUBE * shape.size
    if shape.kind == "cylinder":
        radius, length = shape.size
        return np.concatenate([_RING * radius + (0.0, 0.0, z * length) for z in (-0.5, 0.5)])
    return _BALL * shape.size[0] if shape.kind == "sphere" else np.array(shape.points)


def corners(shapes: Iterable[Shape]) -> np.ndarray:
    """Return the corners of all `shapes`, in their link's frame."""
    return np.concatenate([moved(each.link_from_shape, own_corners(each)) for each in shapes])


def bounds(shapes: Iterable[Shape]) -> np.ndarray:
    """Return the lowest and the highest x, y and z of `shapes`, in their link's frame."""
    points = corners(shapes)
    return np.array([points.min(axis=0), points.max(axis=0)])


def hull(points: np.ndarray) -> Any:
    from scipy.spatial import ConvexHull  # slow to import, and most scenes never need it

    return ConvexHull(points, qhull_options="QJ")  # QJ lets it accept flat point sets.


def volume(shape: Shape) -> float:
    if shape.kind == "hull":
        return float(hull(own_corners(shape)).volume)
    if shape.kind == "box":
        return math.prod(shape.size)
    radius = shape.size[0]
    return math.pi * radius**2 * (shape.size[1] if shape.kind == "cylinder" else 4 * radius / 3)


def enclosing_planes(points: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` rows (normal, offset), such that normal . x <= offset for all `points`."""
    faces = hull(points)
    a, b, c = (points[faces.simplices[:, i]] for i in range(3))
    normals, weights = faces.equations[:, :3], np.linalg.norm(np.cross(b - a, c - a), axis=1) ** 0.5
    chosen = [*np.eye(3), *-np.eye(3)]
    # Greedily choose the face that is largest and least parallel to those already chosen.
    unlike = 1.0 - np.abs(normals).max(axis=1)
    while len(chosen) < most and (unlike * weights).max() > 1e-8:
        chosen.append(normals[(unlike * weights).argmax()])
        unlike = np.minimum(unlike, 1.0 - normals @ chosen[-1])
    return np.column_stack([chosen, (np.array(chosen) @ points.T).max(axis=1)])


def overlaps(first: Shape, second: Shape, depth: float) -> bool:
    """Return whether the shapes' `overlap` exceeds `depth`. A separating face is tried first."""
    points = corners([first]), corners([second])
    for own, other in (points, points[::-1]):
        faces = hull(own).equations
        if (other @ faces[:, :3].T + faces[:, 3]).min(axis=0).max() >= -depth:
            return False
    return overlap(first, second) > depth


def overlap(first: Shape, second: Shape) -> float:
    """Return the diameter of the largest sphere inside both shapes, or at most 0 if they are apart."""
    from scipy.optimize import linprog

    faces = np.concatenate([hull(corners([each])).equations for each in (first, second)])
    rows = np.column_stack([faces[:, :3], np.ones(len(faces))])
    return float(-2.0 * linprog([0, 0, 0, -1], rows, -faces[:, 3], bounds=(None, None)).fun)
