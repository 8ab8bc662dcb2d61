"""Mesh files, by trimesh: their triangles, and convex pieces for whatever must collide with them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.shapes import Shape


class Triangles(NamedTuple):
    vertices: np.ndarray  # n x 3, in metres and in the shape's own frame
    faces: np.ndarray  # m x 3 indices


@functools.cache
def _read(file: str) -> Any:
    import trimesh  # It takes half a second, which a robot with no mesh need not pay.

    try:
        mesh = trimesh.load_mesh(file)
    except Exception as error:  # Each format's reader fails in its own way.
        raise TeleopError(f"{file}: not a mesh ({error}); export it as STL, OBJ or DAE") from None
    if not len(mesh.faces):
        raise TeleopError(f"{file}: holds no triangles; export it as STL, OBJ or DAE")
    return mesh


def triangles(shape: Shape) -> Triangles:
    """Those of a `mesh`, at its scale. Raises `TeleopError` if its file cannot be read."""
    mesh = _read(shape.file)
    return Triangles(np.asarray(mesh.vertices) * shape.size, np.asarray(mesh.faces))


def convex_pieces(shape: Shape) -> tuple[Shape, ...]:
    """Convex shapes, in the same link, that together enclose `shape`."""
    if shape.kind != "mesh":
        return (shape,)
    corners = _read(shape.file).convex_hull.vertices * shape.size
    points = tuple((x, y, z) for x, y, z in corners.tolist())
    return (Shape("hull", (), shape.link_from_shape, shape.rgba, points),)
