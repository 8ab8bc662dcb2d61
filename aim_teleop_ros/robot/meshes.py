"""Converts shapes to triangles and to convex pieces, and reports the meshes that are unusable."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, cutting
from aim_teleop_ros.robot.detail import Detail
from aim_teleop_ros.robot.mesh_files import cached, read_mesh
from aim_teleop_ros.robot.packages import ADVICE

LARGEST = 20.0  # m, for a link's mesh; one that is larger was drawn in millimetres


class Triangles(NamedTuple):
    vertices: np.ndarray  # n x 3, in metres
    faces: np.ndarray  # m x 3 indices, anticlockwise from outside


def triangles(shape: Shape) -> Triangles:
    """Return any shape's triangles, in its own frame. Raises TeleopError if a mesh is unreadable."""
    if shape.kind == "mesh":
        mesh = read_mesh(shape.file)
        is_mirrored = np.prod(shape.size) < 0
        return Triangles(mesh.vertices * shape.size, mesh.faces[:, :: -1 if is_mirrored else 1])
    vertices = convex.own_corners(shape)
    hull = convex.hull(vertices)
    inward = np.sum(cutting.area_vectors(vertices[hull.simplices]) * hull.equations[:, :3], 1) < 0
    return Triangles(vertices, np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices))


def in_link(shape: Shape) -> Triangles:
    """Return the shape's `triangles` in its link's frame."""
    vertices, faces = triangles(shape)
    return Triangles(convex.moved(shape.link_from_shape, vertices), faces)


def vertices_in_link(shape: Shape) -> np.ndarray:
    return in_link(shape).vertices if shape.kind == "mesh" else convex.corners([shape])


def convex_pieces(shape: Shape, detail: Detail) -> tuple[Shape, ...]:
    """Return convex shapes, in the same link, that enclose `shape` and follow its hollows.

    Each piece of a mesh is a hull that keeps the mesh's `file`.
    """
    if shape.kind != "mesh":
        return (shape,)

    def compute() -> list[np.ndarray]:
        from aim_teleop_ros.robot.decomposition import decompose  # scipy is slow to import

        vertices, faces = triangles(shape)
        return decompose(vertices[faces], detail)

    return tuple(
        replace(shape, kind="hull", size=(), points=tuple(map(tuple, corners.tolist())))
        for corners in cached((read_mesh(shape.file).digest, shape.size, detail), compute)
    )


def _fault(shape: Shape) -> str | None:
    if shape.kind != "mesh":
        return None
    try:
        length = np.abs(np.ptp(read_mesh(shape.file).vertices, axis=0) * shape.size).max()
    except TeleopError as error:
        return str(error)
    if length > LARGEST:
        advice = 'if it is in mm, give it scale="0.001 0.001 0.001"'
        return f"{shape.file} is {length:.0f} m long; {advice}"
    return None


def usable(shapes: Iterable[Shape]) -> tuple[Shape, ...]:
    """Return `shapes` without the meshes that are unreadable or implausibly large."""
    return tuple(shape for shape in shapes if _fault(shape) is None)


def warnings(shapes: Iterable[Shape]) -> list[str]:
    """Return a warning for each unusable mesh. Meshes in one missing package or folder share one."""
    faults = {shape.file: fault for shape in dict.fromkeys(shapes) if (fault := _fault(shape))}
    lines, lacking = [], dict[tuple[str, str], list[str]]()
    for file, fault in faults.items():
        folder, name = os.path.split(file)
        if file.startswith("package://"):
            lacking.setdefault((f"package {file.split('/')[2]}", ADVICE), []).append(name)
        elif os.path.isabs(folder) and not os.path.isdir(folder):
            lacking.setdefault((f"folder {folder}", "check its path"), []).append(name)
        else:
            lines.append(f"the mesh {fault}")
    for (place, advice), names in lacking.items():
        some = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        lines.append(f"the {place}, which should hold {some}, is not found; {advice}")
    return lines
