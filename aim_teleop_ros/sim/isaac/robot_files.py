"""Writes the robot's URDF and meshes as files for Isaac Sim's importer."""

import shutil
import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from pathlib import Path

from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot, meshes
from aim_teleop_ros.robot.urdf import FILE


def collision_pieces(robot: Robot) -> dict[str, list[Shape]]:
    """Return the convex pieces of each link's meshes. They are the same pieces that MuJoCo uses."""
    links = robot.urdf.links
    solid = (x for x in links if robot.arm_moving(x) or meshes.usable(links[x].collisions))
    pieces = {name: [each for each in robot.colliders(name) if each.file] for name in solid}
    return {name: own for name, own in pieces.items() if own}


def write_robot(urdf: str, pieces: Mapping[str, Sequence[Shape]], path: Path) -> None:
    """Write `urdf` to `path`, with its meshes beside it and named by relative paths.

    The importer makes one hull of each collision mesh, so a link's `pieces` replace those.
    """
    robot, copies = ET.fromstring(urdf), dict[Path, Path]()
    links = [link for link in robot.findall("link") if link.get("name") in pieces]
    for link in links:
        for collision in link.findall("collision/geometry/mesh/../.."):
            link.remove(collision)
    for mesh in robot.iter("mesh"):
        if (file := Path(mesh.get("filename", "").removeprefix(FILE))).is_file():
            copy = copies.setdefault(file, Path("meshes", str(len(copies)), file.name))
            mesh.set("filename", str(copy))
    for file, copy in copies.items():
        (path.parent / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, path.parent / copy)
    owned = [(link, piece) for link in links for piece in pieces[link.attrib["name"]]]
    for number, (link, piece) in enumerate(owned):
        # The importer names a prim after its mesh's file, so each has a name of its own.
        name = f"meshes/pieces/piece_{number}.stl"
        _write_stl(piece, path.parent / name)
        geometry = ET.SubElement(ET.SubElement(link, "collision"), "geometry")
        ET.SubElement(geometry, "mesh", filename=name)
    ET.ElementTree(robot).write(path)


def _write_stl(piece: Shape, path: Path) -> None:
    """Write the piece in its link's frame, in metres."""
    import trimesh  # This import takes half a second, so it is done only when needed.

    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(*meshes.in_link(piece)).export(path)
