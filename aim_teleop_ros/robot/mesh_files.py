"""Reads mesh files, and caches the results that are slow to compute from them."""

import contextlib
import functools
import hashlib
import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import cache_folder

MAX_BYTES = 256 << 20
_VERSION = 10  # the cache's version; raise it whenever a cached computation changes
_ADVICE = "export it as STL, OBJ or DAE"
_SIDE_FILES = {".obj": "*.mtl", ".gltf": "*.bin"}  # companion files with colours or triangles


class Mesh(NamedTuple):
    digest: str  # of the file's content
    vertices: np.ndarray  # n x 3, after the file's own unit and transforms
    faces: np.ndarray  # m x 3 indices
    colours: np.ndarray  # m x 3 bytes of sRGB, or none if the file has no colours


def cached(key: object, compute: Callable[[], Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Return the result of `compute`, which must depend only on `key`, from the disk cache if it can."""
    name = hashlib.sha256(repr((_VERSION, key)).encode()).hexdigest()[:32]
    path = cache_folder() / "meshes" / f"{name}.npz"
    damaged = (OSError, ValueError, EOFError, zipfile.BadZipFile)
    with contextlib.suppress(*damaged), path.open("rb") as file:
        return list(np.load(file).values())
    arrays, partial = list(compute()), path.with_suffix(f".{os.getpid()}.npz")
    with contextlib.suppress(OSError):  # An unwritable cache only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial, *arrays)
        partial.replace(path)
    return arrays


def is_y_up(file: str) -> bool:
    """Return whether the file's format prescribes that y is up, as glTF does."""
    return file.lower().endswith((".glb", ".gltf"))


def read_mesh(file: str) -> Mesh:
    """Return the mesh in `file`. Raises TeleopError if it is missing or cannot be read."""
    if not (os.path.isabs(file) and os.path.isfile(file)):
        raise TeleopError(f"{file} is not found; check its path")
    about = os.stat(file)
    result = _read(file, about.st_size, about.st_mtime_ns)
    if isinstance(result, str):
        raise TeleopError(f"{file} {result}")
    return result


@functools.cache
def _read(file: str, size: int, _modified: int) -> Mesh | str:
    """Return the mesh, or a description of what is wrong with its file."""
    if size > MAX_BYTES:
        return f"is larger than the limit of {MAX_BYTES >> 20} MiB; export it with fewer triangles"
    try:
        content = Path(file).read_bytes()
        if content.startswith(b"version https://git-lfs"):
            return "is only a Git LFS pointer; run: git lfs pull"
        if pattern := _SIDE_FILES.get(Path(file).suffix.lower()):
            content += b"".join(map(Path.read_bytes, sorted(Path(file).parent.glob(pattern))))
        digest = hashlib.sha256(content).hexdigest()[:32]
        mesh = Mesh(digest, *cached(digest, lambda: _parse(file)))
    except OSError as error:
        return f"cannot be read ({error.strerror}); check its permissions"
    except Exception as error:  # Each format's reader fails in its own way.
        return f"is not a mesh ({' '.join(str(error).split())[:100]}); {_ADVICE}"
    if not len(mesh.faces) or not np.ptp(mesh.vertices, axis=0).any():
        return f"holds no triangles; {_ADVICE}"
    if not np.isfinite(mesh.vertices).all():
        return f"has points that are not finite; {_ADVICE} again"
    return mesh


def _parse(file: str) -> Sequence[np.ndarray]:
    # trimesh takes half a second to import, so that is done only when it is needed.
    from aim_teleop_ros.robot.mesh_parsing import parse_mesh

    return parse_mesh(Path(file))
