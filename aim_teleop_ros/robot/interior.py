"""Tests whether points are inside a mesh, even if the mesh has flaws or overlapping bodies."""

import numpy as np

from aim_teleop_ros.robot import cutting

SKIN = 1e-5  # m from the surface, at which a point counts as being on one side of it
_OFF_EDGES = np.array([1.1e-9, 2.3e-9, 3.7e-9])  # m; a ray along a shared edge would count twice
_MOST_ENTRIES = 2_000_000  # in one array, which bounds the memory that is used
_CLOSED = 0.9  # a mesh is solid if this share of rays from just inside it cross it


class Interior:
    """Tests points by their winding number, counted along six rays that are parallel to the axes.

    A surface with a large opening, such as a cup that is modelled with no wall thickness, is a
    shell. It has no interior.
    """

    def __init__(self, surface: np.ndarray) -> None:
        self._grids = [_RayGrid(np.roll(surface, turn, axis=2)) for turn in range(3)]
        points, normals = cutting.sample(surface, 500)
        sides = [self._enclosure(points + side * SKIN * normals) for side in (-1, 1)]
        self.is_shell = bool(np.maximum(*sides).mean() < _CLOSED)
        self._has_inverted_faces = bool((sides[1] - sides[0] > 0.75).any())

    def facing_outward(self, surface: np.ndarray) -> np.ndarray:
        """Return the mesh's `surface`, with any triangle that faces the material turned over."""
        if not self._has_inverted_faces:
            return surface
        normals = cutting.area_vectors(surface)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        is_inverted = ~self.contains(surface.mean(axis=1) - SKIN * normals)
        return np.where(is_inverted[:, None, None], surface[:, ::-1], surface)

    def contains(self, points: np.ndarray) -> np.ndarray:
        return np.zeros(len(points), bool) if self.is_shell else self._enclosure(points) > 0.75

    def _enclosure(self, points: np.ndarray) -> np.ndarray:
        """Return, for each point, the share of its rays along which it is inside the surface."""
        counts = [
            grid.crossings(np.roll(points, turn, axis=1) + _OFF_EDGES)
            for turn, grid in enumerate(self._grids)
        ]
        return (np.concatenate(counts) != 0).mean(axis=0)


class _RayGrid:
    """Triangles, sorted into a grid over x and y so that a ray along z is tested against few."""

    def __init__(self, surface: np.ndarray) -> None:
        self._surface = surface = surface[cutting.area_vectors(surface)[:, 2] != 0.0]
        lows, highs = surface[..., :2].min(axis=1), surface[..., :2].max(axis=1)
        self._low = lows.min(axis=0, initial=np.inf) if len(surface) else np.zeros(2)
        self._size = (highs - self._low).max(axis=0, initial=SKIN)
        for self._side in (128, 32, 8, 1):
            first = self._cells(lows)
            spans = self._cells(highs) - first + 1
            if spans.prod(axis=1).sum() <= _MOST_ENTRIES:
                break
        triangle, rank = _ranges(spans.prod(axis=1))
        x, y = first[triangle].T + np.divmod(rank, spans[triangle, 1])
        cells = x * self._side + y
        self._triangles = triangle[np.argsort(cells, kind="stable")]
        self._counts = np.bincount(cells, minlength=self._side**2)
        self._starts = np.cumsum(self._counts) - self._counts

    def _cells(self, places: np.ndarray) -> np.ndarray:
        cells = (places - self._low) / self._size * self._side
        return np.clip(cells, 0, self._side - 1).astype(int)

    def crossings(self, points: np.ndarray) -> np.ndarray:
        """Return the signed count of the triangles above each point, and of those below it."""
        cells = self._cells(points[:, :2]) @ (self._side, 1)
        batches = 1 + 10 * self._counts[cells].sum() // _MOST_ENTRIES
        split = (np.array_split(each, batches) for each in (points, cells))
        return np.concatenate(list(map(self._crossings, *split)), axis=1)

    def _crossings(self, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
        point, rank = _ranges(self._counts[cells])
        corners = self._surface[self._triangles[self._starts[cells][point] + rank]]
        x, y, z = (corners - points[point, None]).T
        weights = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]  # barycentric, unscaled
        facing = (weights > 0).all(axis=0).astype(int) - (weights < 0).all(axis=0)
        height = facing * (weights * z).sum(axis=0)
        above_and_below = (height > 0, height < 0)
        return np.array([np.bincount(point, facing * s, len(points)) for s in above_and_below])


def _ranges(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every pair (i, k) with k below `counts[i]`, as two arrays."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
