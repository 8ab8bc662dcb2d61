"""A robot in a scene, and a copy of every file that describes the two."""

import hashlib
import json
import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from aim_teleop_ros import files
from aim_teleop_ros.formats import Format
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.urdf import FILE
from aim_teleop_ros.scene.devices import UNSET
from aim_teleop_ros.scene.loading import NONE, load_scene
from aim_teleop_ros.scene.model import Scene

PROFILE, URDF, SCENE = "robot.json", "robot.urdf", "scene.json"
_URI = rb'"uri"\s*:\s*"(?!data:)([^"]+)"'
# How each format names its side files: materials, buffers and textures.
_REFERENCES = {
    ".obj": rb"mtllib[ \t]+([^\r\n]+)",
    ".mtl": rb"(?:map_\w+|bump|norm|disp)[ \t]+([^\r\n]+)",
    ".dae": rb"<init_from>\s*(?:<ref>)?([^<]+)<",
    ".gltf": _URI,
    ".glb": _URI,
}
# A mesh from a stranger must not be able to pull an arbitrary file into a shared collection.
_SIDE_FILES = (".mtl", ".bin", ".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")


class Cell(Format, frozen=True):
    """A robot and a scene. Each is a shipped name, or the absolute path of a file."""

    robot: str
    scene: str

    @classmethod
    def of(cls, robot: str, scene: str) -> "Cell":
        paths = (Path(each).expanduser() for each in (robot, scene))
        robot, scene = (str(each.resolve() if each.is_file() else each) for each in paths)
        return cls(robot, scene)

    def load(self) -> tuple[Robot, Scene]:
        robot = load_robot(self.robot)
        return robot, load_scene(self.scene, robot)


def digests(contents: Mapping[str, bytes]) -> dict[str, str]:
    """Return the SHA-256 of each file, by name."""
    return {name: hashlib.sha256(contents[name]).hexdigest() for name in sorted(contents)}


def identity(file_digests: Mapping[str, str]) -> str:
    """Return a short name for a set of files, which changes with any of their names or contents."""
    return hashlib.sha256(json.dumps(file_digests, sort_keys=True).encode()).hexdigest()[:16]


def copy_of(cell: Cell) -> dict[str, bytes]:
    """Return files that describe `cell` and refer only to each other, by relative path.

    The result does not depend on where the originals are, on their comments, or on the paths of the
    cameras' devices. Copying such a copy gives the same files again. Raises `TeleopError` if the
    cell cannot be loaded.
    """
    robot, _ = cell.load()
    contents: dict[str, bytes] = {}
    path = _path_of(cell.robot, "robots")
    arguments = {
        name: json.dumps(value) if isinstance(value, bool) else str(value)
        for name, value in robot.profile.xacro_args.items()
    }
    description = read_description(path.parent / Path(robot.profile.urdf).expanduser(), arguments)
    urdf = _with_copied_links(description.text, contents)
    profile = files.read_data(path) | {"urdf": URDF, "xacro_args": {}, "scene": SCENE}
    scene, name = {}, cell.scene or robot.profile.scene
    if name != NONE:
        path = _path_of(name, "scenes")
        scene = _with_copied_meshes(files.read_data(path), path.parent, contents)
        if "cameras" in scene:
            scene["cameras"] = [_without_device_path(each) for each in scene["cameras"]]
    texts = {
        PROFILE: json.dumps(profile, indent=1),
        URDF: urdf,
        SCENE: json.dumps(scene, indent=1),
    }
    return contents | {name: f"{text}\n".encode() for name, text in texts.items()}


def _without_device_path(camera: dict[str, Any]) -> dict[str, Any]:
    return camera | {"device": UNSET} if "device" in camera else camera


def _path_of(name: str, kind: str) -> Path:
    shipped = {path.stem: path for path in (CONFIG / kind).glob("*.yaml")}
    return shipped.get(name) or Path(name).expanduser()


def _with_copied_links(text: str, contents: dict[str, bytes]) -> str:
    """Return a URDF's text with each mesh and texture naming its copy, which is added to `contents`."""
    urdf = ET.fromstring(text)
    for element in (*urdf.iter("mesh"), *urdf.iter("texture")):
        if name := element.get("filename", "").strip():
            element.set("filename", _add_mesh(Path(name.removeprefix(FILE)), contents))
    return ET.tostring(urdf, encoding="unicode")


def _add_object(path: Path, contents: dict[str, bytes]) -> str:
    """Add an object's URDF and its meshes to `contents`. Return the URDF's new path."""
    data = f"{_with_copied_links(read_description(path).text, contents)}\n".encode()
    contents[name := f"object_{identity(digests({'': data}))}.urdf"] = data
    return name


def _with_copied_meshes(data: Any, folder: Path, contents: dict[str, bytes]) -> Any:
    """Return a scene's data with each `mesh` and `urdf` naming its copy, which is added to `contents`."""
    if isinstance(data, list):
        return [_with_copied_meshes(each, folder, contents) for each in data]
    if not isinstance(data, dict):
        return data
    adders = {"mesh": _add_mesh, "urdf": _add_object}
    return {
        key: adders[key]((folder / Path(value).expanduser()).resolve(), contents)
        if key in adders and isinstance(value, str)
        else _with_copied_meshes(value, folder, contents)
        for key, value in data.items()
    }


def _add_mesh(mesh: Path, contents: dict[str, bytes]) -> str:
    """Add `mesh` and its side files to `contents`, laid out as they were. Return its new path."""
    if not (mesh.is_absolute() and os.path.isfile(mesh) and os.access(mesh, os.R_OK)):
        return f"meshes/missing/{mesh.name}"  # It must stay missing on every other machine too.
    found, pending = dict[Path, bytes](), [mesh]
    while pending:
        if (path := pending.pop()) not in found:
            found[path] = path.read_bytes()
            pending += _side_files(path.suffix.lower(), found[path], mesh.parent)
    root = os.path.commonpath([path.parent for path in found])
    named = {str(path.relative_to(root)): data for path, data in found.items()}
    folder = f"meshes/{identity(digests(named))}"
    contents |= {f"{folder}/{name}": data for name, data in named.items()}
    return f"{folder}/{mesh.relative_to(root)}"


def _side_files(suffix: str, content: bytes, folder: Path) -> Iterator[Path]:
    """Yield the files that a mesh or a material names, wherever a mesh reader would look for them."""
    for reference in re.findall(_REFERENCES[suffix], content) if suffix in _REFERENCES else ():
        text = os.fsdecode(reference).strip().removeprefix(FILE).replace("\\", "/")
        for name in {text, unquote(text), *text.split()}:
            for spelling in (name.lstrip("/"), os.path.basename(name)):
                path = Path(os.path.normpath(folder / spelling))
                if path.suffix.lower() in _SIDE_FILES and os.path.isfile(path):
                    yield path
