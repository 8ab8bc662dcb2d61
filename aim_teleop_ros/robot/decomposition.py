"""Convex decomposition: cutting a mesh into convex pieces that enclose all of its material.

Space is divided by planes into cells, and each piece is the hull of the material in one cell. A
piece's error is how far its hull stands off the true surface, along that surface's normal. The
worst piece is cut by the plane that leaves the least error, until all are within the tolerance.

docs/scenes.md compares this with V-HACD, CoACD and MuJoCo's signed distance fields.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import HalfspaceIntersection

from aim_teleop_ros.robot import convex, cutting
from aim_teleop_ros.robot.detail import Detail
from aim_teleop_ros.robot.interior import SKIN, Interior

_THINNEST = 0.0002  # m; simulators reject flat pieces
_BRIDGE = 0.004  # m; a piece that stands this far off the surface closes an opening
_SAMPLES, _SAMPLES_FOR_A_TRIAL, _VOXELS = 8000, 80, 48
_FEWEST_SAMPLES = 16  # A piece that inherits fewer is sampled afresh.
_SPECK = 1e-5  # m^2; smaller surfaces are not resampled, or a flaw would be cut forever
_TRIANGLES_FOR_A_TRIAL, _TRIANGLES_TO_MEASURE = 200, 5000

Plane = tuple[np.ndarray, float]  # a unit normal, and its offset from the origin
_Samples = tuple[np.ndarray, np.ndarray]  # points on a surface, and the unit normal at each


class _Piece(NamedTuple):
    surface: np.ndarray  # the mesh's triangles, clipped to the cell
    cell: np.ndarray  # the cell's corners
    corners: np.ndarray  # points whose hull is that of the material in the cell
    points: np.ndarray  # samples of the surface, where it can be touched
    normals: np.ndarray
    gaps: np.ndarray  # m from each sample to the hull


def decompose(surface: np.ndarray, detail: Detail) -> list[np.ndarray]:
    """Return the corners of each piece. The same surface always gives the same pieces."""
    interior = Interior(surface)
    surface = _with_walls(surface) if interior.is_shell else interior.facing_outward(surface)
    low, high = surface.min(axis=(0, 1)) - 0.001, surface.max(axis=(0, 1)) + 0.001
    box = np.array(list(itertools.product(*zip(low, high, strict=True))))
    whole = _piece(surface, box, interior, detail, _touchable(surface, interior, detail))
    pieces, errors = [whole], [_error(whole, detail)]
    while len(pieces) < detail.most_pieces + detail.pieces_for_holes and max(errors) > 0.0:
        worst = int(np.argmax(errors))
        may_cut = len(pieces) < detail.most_pieces or _narrows_a_hole(pieces[worst], detail)
        halves = _halves(pieces[worst], interior, detail) if may_cut else []
        pieces[worst : worst + 1] = halves or [pieces[worst]]
        errors[worst : worst + 1] = [_error(each, detail) for each in halves] or [0.0]
    return [_few_corners(each.corners, detail) for each in pieces]


def _with_walls(shell: np.ndarray) -> np.ndarray:
    """Return both sides of a thin wall that is centred on `shell`."""
    normals = cutting.area_vectors(shell)[:, None]
    shift = normals * (_THINNEST / 2) / (np.linalg.norm(normals, axis=2, keepdims=True) + 1e-30)
    return np.concatenate([shell + shift, (shell - shift)[:, ::-1]])


def _error(piece: _Piece, detail: Detail) -> float:
    return float(np.maximum(piece.gaps - detail.tolerance, 0.0).sum())


def _narrows_a_hole(piece: _Piece, detail: Detail) -> bool:
    """Return whether the piece bridges an opening, or stands well off the wall of a bore."""
    if piece.gaps.max() > _BRIDGE:
        return True
    normals = piece.normals[piece.gaps > 1.5 * detail.tolerance]
    # The normals of a bore or a slot are all square to one axis, unlike those of a sculpted dent.
    count = len(normals)
    return count > 2 and bool(np.linalg.eigvalsh(normals.T @ normals)[0] < 1e-5 * count)


def _touchable(surface: np.ndarray, interior: Interior, detail: Detail) -> _Samples:
    """Return samples of the surface that face the air, in random order, and their normals."""
    points, normals = cutting.sample(surface, _SAMPLES)
    if detail.pieces_for_holes:  # A small hole has little of the area, but many of the triangles.
        more = cutting.sample(surface, _SAMPLES, by_area=False)
        points, normals = np.concatenate([points, more[0]]), np.concatenate([normals, more[1]])
    order = np.random.default_rng(0).permutation(len(points))
    if not detail.pieces_for_holes:
        order = order[_faces_outside(surface, points[order], normals[order])]
    return _in_air(interior, points[order], normals[order])


def _in_air(interior: Interior, points: np.ndarray, normals: np.ndarray) -> _Samples:
    """Return the samples that are not buried in another of the mesh's bodies."""
    is_free = ~interior.contains(points + SKIN * normals)
    return points[is_free], normals[is_free]


def _faces_outside(surface: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Return which samples face wide, open space, unlike those of a motor inside a housing."""
    dense = cutting.sample(surface, 8 * _SAMPLES)[0]
    low, voxel = surface.min(axis=(0, 1)), np.ptp(surface, axis=(0, 1)).max() / _VOXELS + 1e-9
    filled = np.zeros((_VOXELS + 7,) * 3, bool)
    filled[tuple(((dense - low) / voxel + 3.0).astype(int).T)] = True
    ahead = ((points - low) / voxel + 3.0 + 1.8 * normals).astype(int)
    return ~ndimage.binary_fill_holes(filled)[tuple(ahead.T)]


def _gaps(corners: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    if not len(points) or (hull := cutting.solid_hull(corners)) is None:
        return np.zeros(len(points))
    planes, gaps = hull.equations, []
    for start in range(0, len(points), 256):  # Small batches stay in the processor's cache.
        depths = -(points[start : start + 256] @ planes[:, :3].T + planes[:, 3])
        rates = normals[start : start + 256] @ planes[:, :3].T
        # A ray that only grazes a face of the hull, as at a piece's rim, does not leave by it.
        gaps.append(np.where(rates > 0.1, depths / np.maximum(rates, 0.1), 1.0).min(axis=1))
    # A ray leaves at once from a thin piece that bridges a hollow, so that gap is estimated too:
    # an arc's chord stands off it by a quarter of one end's height over the other end's tangent.
    heights = (normals @ hull.points[hull.vertices].T).max(axis=1) - (points * normals).sum(axis=1)
    return np.maximum(np.concatenate(gaps), np.maximum(heights / 4.0, 0.0))


def _some(surface: np.ndarray, most: int) -> np.ndarray:
    """Return a repeatable sample of at most `most` triangles."""
    if len(surface) <= most:
        return surface
    return surface[np.random.default_rng(0).integers(len(surface), size=most)]


def _outermost(points: np.ndarray, count: int) -> np.ndarray:
    """Return about `count` of the points, whose hull approximates the hull of them all."""
    if len(points) <= count:
        return points
    return points[(_directions(count) @ points.T).argmax(axis=1)]


@functools.cache
def _directions(count: int) -> np.ndarray:
    """Return unit vectors that are spread evenly over the sphere, on a Fibonacci spiral."""
    z, angle = np.linspace(-1.0, 1.0, count), np.arange(count) * np.pi * (3.0 - 5.0**0.5)
    return np.column_stack([np.sqrt(1.0 - z * z) * f(angle) for f in (np.cos, np.sin)] + [z])


def _piece(
    surface: np.ndarray, cell: np.ndarray, interior: Interior, detail: Detail, samples: _Samples
) -> _Piece:
    points, normals = samples
    if detail.pieces_for_holes and len(points) < _FEWEST_SAMPLES and _area(surface) > _SPECK:
        points, normals = _in_air(interior, *cutting.sample(surface, 2 * _FEWEST_SAMPLES))
    # The cell's corners that are inside the material belong to the piece. One may lie on the
    # surface, so the test is made just inside the cell.
    inward = cell.mean(axis=0) - cell
    buried = cell[interior.contains(cell + SKIN * inward / np.linalg.norm(inward, axis=1)[:, None])]
    # The hull of a few corners is enough to show that a large piece must be cut again.
    corners = np.concatenate([_some(surface, _TRIANGLES_TO_MEASURE).reshape(-1, 3), buried])
    gaps = _gaps(_outermost(corners, 200), points, normals)
    corners = np.concatenate([surface.reshape(-1, 3), buried])
    if gaps.max(initial=0.0) <= detail.tolerance and (hull := cutting.solid_hull(corners)):
        corners = hull.points[hull.vertices]
        gaps = _gaps(corners, points, normals)
    return _Piece(surface, cell, corners, points, normals, gaps)


def _area(surface: np.ndarray) -> float:
    return float(np.linalg.norm(cutting.area_vectors(surface), axis=1).sum()) / 2.0


def _is_below(points: np.ndarray, normals: np.ndarray, plane: Plane) -> np.ndarray:
    return (points - 10 * cutting.ON_PLANE * normals) @ plane[0] < plane[1]


def _planes(points: np.ndarray, normals: np.ndarray, gaps: np.ndarray) -> list[Plane]:
    """Return the planes of the faces with the most error, and some that cut through the error."""
    offsets, left = (points * normals).sum(axis=1), gaps.copy()
    planes: list[Plane] = []
    on_one_face = (normals @ normals.T > 0.9999) & (abs(points @ normals.T - offsets) < 1e-4)
    while len(planes) < 3 and left.any():
        best = (left @ on_one_face).argmax()
        planes.append((normals[best], offsets[best]))
        left[on_one_face[:, best]] = 0.0
    middle = np.average(points, axis=0, weights=gaps)
    # The normals of a curved wall spread most across the cut that leaves two flatter walls.
    axes = (*cutting.principal_axes(normals)[1:], cutting.principal_axes(points)[2])
    planes += [(axis, axis @ middle) for axis in axes]
    # A bore's axis is square to all its normals. These planes halve the bore at its deepest gap.
    deepest, bore = gaps.argmax(), np.linalg.eigh((normals.T * gaps) @ normals)[1][:, 0]
    longest = np.eye(3)[np.ptp(points, axis=0).argmax()]
    for axis in (np.cross(bore, normals[deepest]), longest):
        if (length := np.linalg.norm(axis)) > 0.5:
            centre = points[deepest] + normals[deepest] * gaps[deepest] / 2
            planes.append((axis / length, axis @ centre / length))
    return planes


def _best_plane(piece: _Piece, detail: Detail) -> Plane | None:
    trial = np.flatnonzero(piece.gaps > detail.tolerance / 2)[:_SAMPLES_FOR_A_TRIAL]
    points, normals, gaps = piece.points[trial], piece.normals[trial], piece.gaps[trial]
    outline = _some(piece.surface, _TRIANGLES_FOR_A_TRIAL)

    def error(plane: Plane) -> float:
        heights, halves = piece.cell @ plane[0] - plane[1], cutting.cut(outline, *plane)
        if min(heights.max(), -heights.min()) < SKIN or not all(map(len, halves)):
            return np.inf
        under, total = _is_below(points, normals, plane), 0.0
        for half, side in zip(halves, (under, ~under), strict=True):
            corners = _outermost(np.concatenate([half.reshape(-1, 3), points[side]]), 60)
            # The square root favours closing one face's gap over halving the gaps of two faces.
            total += np.sqrt(_gaps(corners, points[side], normals[side])).sum()
        # A large flat face, such as a floor, is best cut off before other cuts divide it.
        on_plane = abs(points @ plane[0] - plane[1]) < SKIN
        return (total + 1e-9) * (1.0 - gaps[on_plane].sum() / gaps.sum())

    planes = _planes(points, normals, gaps)
    errors = list(map(error, planes))
    return planes[int(np.argmin(errors))] if min(errors) < np.inf else None


def _halves(piece: _Piece, interior: Interior, detail: Detail) -> list[_Piece]:
    """Return the pieces on each side of the best plane, or none if the piece cannot be cut."""
    if (plane := _best_plane(piece, detail)) is None:
        return []
    walls = piece.cell[convex.hull(piece.cell).simplices]
    under, halves = _is_below(piece.points, piece.normals, plane), []
    surfaces, cells = cutting.cut(piece.surface, *plane), cutting.cut(walls, *plane)
    for surface, cell, side in zip(surfaces, cells, (under, ~under), strict=True):
        if (hull := cutting.solid_hull(cell.reshape(-1, 3))) is None:
            return []
        samples = piece.points[side], piece.normals[side]
        halves.append(_piece(surface, hull.points[hull.vertices], interior, detail, samples))
    return halves


def _few_corners(points: np.ndarray, detail: Detail) -> np.ndarray:
    """Return the corners of the points' hull, or of a simpler hull around it if it has too many."""
    points = hull.points[hull.vertices] if (hull := cutting.solid_hull(points)) else points
    for axis in cutting.principal_axes(points):
        if (lacking := _THINNEST - np.ptp(points @ axis)) > 0.0:
            points = np.concatenate([points + side * lacking * axis for side in (-0.5, 0.5)])
    hull = cutting.solid_hull(points) or convex.hull(points)
    points = hull.points[hull.vertices]
    if len(points) <= detail.most_corners:
        return points
    planes = convex.enclosing_planes(points, detail.most_corners // 2 + 2) * (1, 1, 1, -1)
    around = HalfspaceIntersection(planes, points.mean(axis=0), qhull_options="QJ")
    return np.unique(around.intersections.round(7), axis=0)
