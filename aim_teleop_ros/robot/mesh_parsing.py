"""Parses a mesh file with trimesh, after repairing exporters' common mistakes."""

import io
import logging
import re
import warnings
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh

from aim_teleop_ros import files

_STL_HEADER, _STL_TRIANGLE = 84, 50  # bytes
_UNPAINTED = (180, 180, 184)
_OBJ_COMMENT = re.compile(r"^[ \t]*#[^\r\n]*", re.MULTILINE)


class Parsed(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray


def parse_mesh(path: Path) -> Parsed:
    """Return all of the file's triangles as one mesh. Each format's reader has its own errors."""
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # It logs a traceback for a texture.
    content, suffix = path.read_bytes(), path.suffix.lower()
    if suffix == ".stl":
        content = _plain_stl(content)
    elif suffix == ".obj":
        # A comment that ends in a backslash would swallow the next line.
        content = _OBJ_COMMENT.sub("", files.decode(content) or "").encode()
    elif suffix == ".dae":
        return _collada(path, content)
    return _merged(_load(path, content))


def _plain_stl(content: bytes) -> bytes:
    """Return a binary STL without any bytes after its triangles, or a text one in UTF-8."""
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    length = _STL_HEADER + _STL_TRIANGLE * count
    held, spare = divmod(len(content) - _STL_HEADER, _STL_TRIANGLE)
    if count <= held:  # Four bytes of text would count more triangles than any file has.
        # An exporter that streams its triangles may never go back to count them.
        count = held if not spare and content[length:].strip(b"\0 ") else count
        triangles = content[_STL_HEADER : _STL_HEADER + _STL_TRIANGLE * count]
        return content[: _STL_HEADER - 4] + count.to_bytes(4, "little") + triangles
    text = files.decode(content)
    if text is None and held >= 0:
        raise ValueError(f"it ends after {held} of its {count} triangles")
    return (text or "").encode()


def _collada(path: Path, content: bytes) -> Parsed:
    """Parse a DAE. If a material is broken, drop the colours, or the reader would drop the node."""
    import collada

    try:
        return _merged(_load(path, content, ignore_broken=False))
    except collada.DaeError:
        root = ET.fromstring(content)
    for parent in root.findall(".//{*}bind_material/.."):
        parent[:] = [each for each in parent if not each.tag.endswith("bind_material")]
    versions = (_merged(_load(path, each)) for each in (content, ET.tostring(root)))
    return max(versions, key=lambda mesh: len(mesh.faces))


def _load(path: Path, content: bytes, **options: Any) -> Any:
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    with warnings.catch_warnings(action="ignore"):
        return trimesh.load_scene(
            io.BytesIO(content), path.suffix.lower()[1:], resolver, process=False, **options
        )


def _merged(scene: Any) -> Parsed:
    corners, colours = [np.empty((0, 3, 3))], []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        part = scene.geometry[name]
        if isinstance(part, trimesh.Trimesh) and len(part.faces):
            # As in rviz2, a DAE's unit counts, and its up axis does not.
            unit = trimesh.units.unit_conversion(part.units, "meters") if part.units else 1.0
            points = trimesh.transform_points(part.vertices, transform) * unit
            corners.append(points[part.faces[:, :: -1 if np.linalg.det(transform) < 0 else 1]])
            colours.append(_colour(part.visual))
    points = np.concatenate(corners).reshape(-1, 3)
    _, firsts, faces = np.unique(points.view("V24").ravel(), return_index=True, return_inverse=True)
    painted = np.empty((0, 3))
    if any(colours):
        counts = [len(each) for each in corners[1:]]
        painted = np.repeat([each or _UNPAINTED for each in colours], counts, axis=0)
    return Parsed(points[firsts], faces.reshape(-1, 3).astype(np.int32), painted.astype(np.uint8))


def _colour(visual: Any) -> tuple[int, ...] | None:
    material = getattr(visual, "material", None)
    colour = getattr(material, "baseColorFactor", getattr(material, "diffuse", None))
    return None if colour is None else tuple(colour[:3])
