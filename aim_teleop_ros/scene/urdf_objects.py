"""Builds the parts of an object that a URDF describes. Bad entries raise ValueError with the key."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from msgspec import to_builtins

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, detail, meshes
from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.robot.urdf import Joint, Link
from aim_teleop_ros.scene.file import JointEntry, PartEntry
from aim_teleop_ros.scene.joint_loading import build_joint
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.model import Body, Collider

_KEYS = {"name", "urdf", "xyz", "rpy", "colour", "friction", "fixed", "scatter"}
_LEAST_MASS = 0.001  # kg; a link that states less gets a part's default mass


def build_object(key: str, entry: PartEntry, folder: Path, pose: Pose) -> list[Body]:
    """Return the object's base at `pose`, and then a part for each link that a joint moves.

    Links that are fixed to each other make one part. Every joint is at 0. The base may have no shapes.
    """
    if idle := to_builtins(entry).keys() - _KEYS:
        raise ValueError(f"{key}.{min(idle)} has no meaning with urdf; remove it")
    if not (path := folder / Path(entry.urdf or "").expanduser()).is_file():
        raise ValueError(f"{key}.urdf: {path} is not found; give its path from the scene's folder")
    try:
        urdf = read_description(path)
    except TeleopError as error:
        raise ValueError(f"{key}.urdf: {error}") from None
    if faults := meshes.warnings(urdf.shapes):
        raise ValueError(f"{key}.urdf: {faults[0]}")

    members = defaultdict[Joint | None, list[tuple[Link, Pose]]](list)  # by their joint
    for name in urdf.chains:
        joint, part_from_link = urdf.mount_of(name)
        members[joint].append((urdf.links[name], part_from_link))

    def name_of(joint: Joint | None) -> str:
        return f"{entry.name}_{re.sub('[^A-Za-z0-9_]', '_', joint.child)}" if joint else entry.name

    bodies, poses = [], urdf.poses({})
    for joint, links in members.items():
        body = _body(
            name_of(joint), pose @ poses[joint.child if joint else urdf.root], links, entry
        )
        if joint is None:
            is_fixed = entry.fixed or urdf.root == WORLD or not body.colliders
            body = replace(body, mass=0.0 if is_fixed else body.mass, scatter=entry.scatter)
        elif body.colliders:
            parent = name_of(urdf.mount_of(joint.parent)[0])
            body = replace(body, joint=_joint(f"{key}.urdf: joint {joint.name}", joint, parent))
        else:
            raise ValueError(f"{key}.urdf: link {joint.child} moves and has no shape; give it one")
        bodies.append(body)
    if not bodies[-1].colliders:
        raise ValueError(f"{key}.urdf: {path.name} has no shapes; give a link a <collision>")
    return bodies


def _body(name: str, pose: Pose, links: list[tuple[Link, Pose]], entry: PartEntry) -> Body:
    visuals, solids = list[Shape](), list[Shape]()
    for link, part_from_link in links:
        visuals += [convex.placed(part_from_link, s) for s in link.visuals or link.collisions]
        solids += [convex.placed(part_from_link, s) for s in link.collisions or link.visuals]
    if entry.colour:
        visuals = [replace(shape, rgba=(*entry.colour, 1.0)[:4]) for shape in visuals]
    pieces = (piece for shape in solids for piece in meshes.convex_pieces(shape, detail.CONTACT))
    mass = sum(link.mass for link, _ in links)
    return Body(
        name,
        pose,
        tuple(visuals),
        tuple(map(Collider, pieces)),
        entry.friction,
        mass if mass >= _LEAST_MASS else entry.mass,
        meshes=tuple(shape for shape in solids if shape.kind == "mesh"),
    )


def _joint(key: str, joint: Joint, parent: str) -> PartJoint:
    if joint.mimic:
        raise ValueError(f"{key} mimics another, which a part cannot; remove its <mimic>")
    data = {
        "type": "prismatic" if joint.kind == "prismatic" else "revolute",
        "axis": joint.axis,
        "parent": parent,
        "limits": (joint.lower, joint.upper) if joint.has_limits else None,
        "friction": joint.friction,
        "damping": joint.damping,
    }
    try:
        return build_joint(key, files.convert(data, JointEntry, key))
    except TeleopError as error:
        raise ValueError(str(error)) from None
