"""Cutting a concave surface into a few convex pieces that enclose it.

A piece's fault is measured as a finger would feel it: how far its hull stands off the true surface,
along that surface's normal. The worst piece is cut by whichever plane leaves the least fault.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import HalfspaceIntersection

from aim_teleop_ros.robot import convex, cutting

MOST_POINTS = 64  # in a piece
_TOLERANCE = 0.01  # of the whole surface's diagonal
_FINEST, _COARSEST = 0.0005, 0.003  # m, bounds on that
_THINNEST = 0.0002  # m; a simulator takes no flat piece
_SAMPLES, _SAMPLES_FOR_A_TRIAL, _CELLS = 6000, 250, 48


class _Piece(NamedTuple):
    surface: np.ndarray
    points: np.ndarray  # samples of the part of it that can be touched
    normals: np.ndarray
    gaps: np.ndarray  # m from each to the hull


def decompose(surface: np.ndarray, most: int) -> list[np.ndarray]:
    """The corners of at most that many convex pieces."""
    centred = surface - surface.mean(axis=(0, 1))
    if np.sum(cutting.area_vectors(centred) * centred[:, 0]) < 0:  # It is inside out.
        surface = surface[:, ::-1]
    diagonal = np.linalg.norm(np.ptp(surface, axis=(0, 1)))
    tolerance = np.clip(_TOLERANCE * diagonal, _FINEST, _COARSEST)
    pieces, done = [_piece(surface, *_exposed(surface))], list[_Piece]()
    while pieces and len(pieces) + len(done) < most:
        faults = [np.maximum(each.gaps - tolerance, 0.0).sum() for each in pieces]
        worst = pieces.pop(int(np.argmax(faults)))
        if (worst.gaps > tolerance).sum() > 0.002 * _SAMPLES and (halves := _halves(worst)):
            pieces += halves
        else:
            done.append(worst)
    return [_few_corners(each.surface.reshape(-1, 3)) for each in pieces + done]


def _exposed(surface: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples that face the open air, so that no piece is spent on a motor inside a housing."""
    points, normals = cutting.sample(surface, 10 * _SAMPLES)
    cell = np.ptp(points, axis=0).max() / _CELLS + 1e-9
    places = (points - points.min(axis=0)) / cell + 3.0
    filled = np.zeros(places.max(axis=0).astype(int) + 4, bool)
    filled[tuple(places.astype(int).T)] = True
    ahead = (places + 1.8 * normals)[:_SAMPLES].astype(int)
    free = ~ndimage.binary_fill_holes(filled)[tuple(ahead.T)]
    return points[:_SAMPLES][free], normals[:_SAMPLES][free]


def _gaps(corners: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    if (hull := cutting.solid_hull(corners)) is None:
        return np.zeros(len(points))
    planes = hull.equations[:: 1 + len(hull.equations) // 1000]
    depths = np.maximum(-(points @ planes[:, :3].T + planes[:, 3]), 0.0)
    rates = normals @ planes[:, :3].T
    # A ray that only grazes a face of the hull, as at a piece's rim, does not leave by it.
    return np.where(rates > 0.1, depths / np.maximum(rates, 0.1), 1.0).min(axis=1)


def _piece(surface: np.ndarray, points: np.ndarray, normals: np.ndarray) -> _Piece:
    return _Piece(surface, points, normals, _gaps(surface.reshape(-1, 3), points, normals))


def _is_below(piece: _Piece, normal: np.ndarray, offset: float) -> np.ndarray:
    return (piece.points - 10 * cutting.ON_PLANE * piece.normals) @ normal < offset


def _planes(piece: _Piece) -> list[tuple[np.ndarray, float]]:
    """Those of the faces with the most fault, and some through the middle of the fault."""
    points, normals, gaps = (each[:_SAMPLES_FOR_A_TRIAL] for each in piece[1:])
    offsets, left = (points * normals).sum(axis=1), gaps.copy()
    planes: list[tuple[np.ndarray, float]] = []
    on_one_face = (normals @ normals.T > 0.995) & (abs(points @ normals.T - offsets) < 5e-4)
    while len(planes) < 5 and left.any():
        best = (left @ on_one_face).argmax()
        planes.append((normals[best], offsets[best]))
        left[on_one_face[:, best]] = 0.0
    middle = np.average(piece.points, axis=0, weights=piece.gaps)
    # The normals of a curved wall spread most across the cut that leaves two flatter walls.
    axes = (*cutting.principal_axes(piece.normals)[1:], *cutting.principal_axes(piece.points)[1:])
    return planes + [(axis, axis @ middle) for axis in axes]


def _halves(piece: _Piece) -> list[_Piece]:
    few = _Piece(piece.surface, *(each[:_SAMPLES_FOR_A_TRIAL] for each in piece[1:]))
    outline = piece.surface if len(piece.surface) < 2 * _SAMPLES_FOR_A_TRIAL else None

    share = few.gaps / (few.gaps.mean() + 1e-12)

    def fault(plane: tuple[np.ndarray, float]) -> float:
        under, total = _is_below(few, *plane), 0.0
        if outline is None:  # The samples stand for a surface that is slow to cut.
            many = _is_below(piece, *plane)
            sides = [piece.points[side][: 3 * _SAMPLES_FOR_A_TRIAL] for side in (many, ~many)]
        else:
            sides = [half.reshape(-1, 3) for half in cutting.cut(outline, *plane)]
        for corners, side in zip(sides, (under, ~under), strict=True):
            if not len(corners):
                return np.inf
            # By the root, closing one face's gap counts for more than halving that of two.
            total += np.sqrt(_gaps(corners, few.points[side], few.normals[side])).sum()
        # A large flat face, such as a floor, is best cut off before other cuts divide it.
        return total * (1.0 - np.mean((abs(few.points @ plane[0] - plane[1]) < 1e-4) * share))

    plane = min(_planes(piece), key=fault)
    surfaces, under = cutting.cut(piece.surface, *plane), _is_below(piece, *plane)
    if not all(map(len, surfaces)):
        return []
    return [
        _piece(surface, piece.points[side], piece.normals[side])
        for surface, side in zip(surfaces, (under, ~under), strict=True)
    ]


def _few_corners(points: np.ndarray) -> np.ndarray:
    """Those of their hull; or if it has many, those of a simpler one around it."""
    for axis in cutting.principal_axes(points):
        if np.ptp(points @ axis) < _THINNEST:
            points = np.concatenate([points + side * _THINNEST * axis for side in (-0.5, 0.5)])
    points = points[(cutting.solid_hull(points) or convex.hull(points)).vertices]
    if len(points) <= MOST_POINTS:
        return points
    planes = convex.enclosing_planes(points, MOST_POINTS // 2 + 2) * (1, 1, 1, -1)
    around = HalfspaceIntersection(planes, points.mean(axis=0), qhull_options="QJ")
    return np.unique(around.intersections.round(7), axis=0)
