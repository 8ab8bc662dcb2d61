"""The meshes that a page may fetch, simplified to a triangle count that a browser can draw."""

import hashlib
from collections.abc import Iterable

import numpy as np

from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import meshes
from aim_teleop_ros.robot.cutting import area_vectors
from aim_teleop_ros.robot.mesh_files import cached, read_mesh

MOST_TRIANGLES = 120_000  # in a whole picture, which may have to be drawn in software


def name_of(shape: Shape) -> str:
    """Return a name that depends only on the shape's triangles, and not on its pose."""
    content = read_mesh(shape.file).digest if shape.kind == "mesh" else shape.points
    return hashlib.sha256(repr((content, shape.size)).encode()).hexdigest()[:20]


def _thinned(vertices: np.ndarray, faces: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners of at most `most` triangles, and the index of each one's source face.

    The vertices in each cell of a grid are merged, and the grid is made coarser until few are left.
    """
    corners, kept = vertices[faces], np.arange(len(faces))
    # Cells of this size would leave several times too many.
    area = np.linalg.norm(area_vectors(corners), axis=1).sum() / 2
    cell = max(np.ptp(vertices, axis=0).max() / 400, 0.5 * np.sqrt(area / most))
    while len(kept) > most:
        cells = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64) @ (1, 512, 512**2)
        _, groups, counts = np.unique(cells, return_inverse=True, return_counts=True)
        merged = np.stack([np.bincount(groups, axis) / counts for axis in vertices.T], axis=1)
        new = groups[faces]
        kept = np.flatnonzero((new != np.roll(new, 1, axis=1)).all(axis=1))
        # Both skins of a thin cover become the same triangles.
        kept = kept[np.unique(np.sort(new[kept]) @ (1, 1 << 21, 1 << 42), return_index=True)[1]]
        corners, cell = merged[new[kept]], cell * 1.2
    return corners, kept


class MeshTable:
    def __init__(self, drawn: Iterable[Shape]) -> None:
        """Share the triangle budget among `drawn`, which lists a shape once for each time that it appears."""
        named = [(name_of(each), each) for each in drawn if each.kind in ("mesh", "hull")]
        self._shapes, self._packed = dict(named), dict[str, bytes]()
        whole = {name: meshes.triangles(shape) for name, shape in self._shapes.items()}
        counts = np.array([len(whole[name].faces) for name, _ in named])
        # A mesh's share depends on its size, so that small parts cannot use up the budget.
        sizes = np.array([np.ptp(whole[name].vertices, axis=0).max() for name, _ in named]) ** 1.5
        shares = MOST_TRIANGLES * sizes / sizes.min(initial=np.inf)
        while np.minimum(counts, shares).sum() > MOST_TRIANGLES:
            shares *= 0.9
        self._shares = {name: int(share) for (name, _), share in zip(named, shares, strict=True)}

    def packed(self, name: str) -> bytes | None:
        """Return a mesh as bytes: a uint32 corner count, float32 positions, and then any RGB bytes."""
        if name in self._shapes and name not in self._packed:
            shape, most = self._shapes[name], max(self._shares[name], 100)
            corners, kept = cached((name, most), lambda: _thinned(*meshes.triangles(shape), most))
            colours = read_mesh(shape.file).colours if shape.kind == "mesh" else ()
            self._packed[name] = (
                (3 * len(kept)).to_bytes(4, "little")
                + corners.astype("<f4").tobytes()
                + (np.repeat(colours[kept], 3, axis=0).tobytes() if len(colours) else b"")
            )
        return self._packed.get(name)
