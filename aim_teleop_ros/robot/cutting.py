"""Samples and cuts surfaces. A surface is an n x 3 x 3 array of triangle corners."""

import functools
from typing import Any

import numpy as np

ON_PLANE = 1e-6  # m
_MOST_TO_MERGE = 1500  # points


def area_vectors(surface: np.ndarray) -> np.ndarray:
    """Return each triangle's normal, with a length of twice the triangle's area."""
    return np.cross(surface[:, 1] - surface[:, 0], surface[:, 2] - surface[:, 0])


def sample(surface: np.ndarray, count: int, by_area: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Return points on the surface, always the same ones, and the unit normal at each.

    They are spread evenly over its area, or else evenly among its triangles.
    """
    chance, normals = np.random.default_rng(0), area_vectors(surface)
    areas = np.linalg.norm(normals, axis=1) + 1e-30
    weights = areas if by_area else np.minimum(areas, 1e-10)  # Slivers have no reliable normal.
    chosen = chance.choice(len(surface), count, p=weights / weights.sum())
    points = np.einsum("nc,ncx->nx", chance.dirichlet((1, 1, 1), count), surface[chosen])
    return points, normals[chosen] / areas[chosen, None]


def principal_axes(points: np.ndarray) -> np.ndarray:
    """Return the points' three principal axes as unit rows, from the least spread to the most."""
    centred = points - points.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1].T


def solid_hull(points: np.ndarray) -> Any:
    """Return the points' convex hull, or None if they are coplanar. Index it by its own `points`."""
    from scipy.spatial import ConvexHull, QhullError  # slow to import

    if len(points) > _MOST_TO_MERGE:
        points = np.unique(np.ascontiguousarray(points).view("V24")).view(float).reshape(-1, 3)
    # Merging coplanar faces takes quadratic time on a finely meshed cylinder. QJ avoids that by
    # perturbing the points, at the cost of some redundant corners.
    is_large = len(points) > _MOST_TO_MERGE
    if len(points) < 4 or (is_large and np.ptp(points @ principal_axes(points)[0]) < ON_PLANE):
        return None
    try:
        return ConvexHull(points, qhull_options="QJ" if is_large else None)
    except QhullError:
        return None


def below(surface: np.ndarray, normal: np.ndarray, offset: float) -> np.ndarray:
    """Return the part of `surface` where normal . x <= offset, with faces in the plane that face out."""
    heights = (surface.reshape(-1, 3) @ normal).reshape(-1, 3) - offset
    heights[np.abs(heights) < ON_PLANE] = 0.0
    under = functools.reduce(np.minimum, heights.T) < 0
    over = functools.reduce(np.maximum, heights.T) > 0
    level = surface[~under & ~over]
    kept = [surface[under & ~over], level[area_vectors(level) @ normal > 0]]

    # Turn each triangle that crosses so that `a` is the corner that is alone on its side.
    crossing, heights = surface[under & over], heights[under & over]
    tip_is_over = (heights > 0).sum(axis=1) == 1
    first = np.where(tip_is_over, heights.argmax(axis=1), heights.argmin(axis=1))
    order = (np.arange(len(first))[:, None], (first[:, None] + np.arange(3)) % 3)
    (a, b, c), (at_a, at_b, at_c) = crossing[order].swapaxes(0, 1), heights[order].T[..., None]
    ab, ac = a + (b - a) * at_a / (at_a - at_b), a + (c - a) * at_a / (at_a - at_c)
    kept.append(np.stack([a, ab, ac], axis=1)[~tip_is_over])
    kept += [np.stack(each, axis=1)[tip_is_over] for each in ((ab, b, c), (ab, c, ac))]
    return np.concatenate(kept)


def cut(surface: np.ndarray, normal: np.ndarray, offset: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts of `surface` that are below and above the plane."""
    return below(surface, normal, offset), below(surface, -normal, -offset)
