"""All that the script in Isaac Sim is to do, written into a folder that can be copied to any machine."""

import json
import shutil
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.sim import gearbox
from aim_teleop_ros.sim.drives import drive_gains
from aim_teleop_ros.sim.isaac.graph import following_graph, teleop_graph

Plan = dict[str, Any]
MAJORS = (5, 6)


def _shape(shape: Shape, collides: bool) -> Plan:
    p, wxyz = shape.link_from_shape
    return {
        "kind": shape.kind,
        "size": shape.size,
        "p": p,
        "wxyz": wxyz,
        "rgb": shape.rgba[:3],
        "collides": collides,
    }


def _hull(corners: list[Vector], at: Vector = vector.ZERO) -> Plan:
    return {"kind": "hull", "points": corners, "p": at, "wxyz": Pose().wxyz, "collides": True}


def _bodies(robot: Robot, seed: int) -> Plan:
    """By name; one with no mass is fixed."""
    bodies = {}
    if table := robot.profile.table:
        top = Shape("box", table.size, Pose(table.centre), (0.55, 0.45, 0.35, 1.0))
        bodies["table"] = (Pose(), 0.0, [_shape(top, True)])
    for name, pose in gearbox.layout(seed).items() if robot.has_gearbox else ():
        fixed = name == gearbox.CARRIER
        hulls = (
            [_hull(gearbox.pin_foot(), at) for at in gearbox.PINS]
            if fixed
            else map(_hull, gearbox.bore_wedges())
        )
        shapes = [*(_shape(shape, fixed) for shape in gearbox.shapes(name)), *hulls]
        bodies[name] = (pose, 0.0 if fixed else gearbox.GEAR_MASS, shapes)
    return {
        name: {"p": pose.p, "wxyz": pose.wxyz, "mass": mass, "shapes": shapes}
        for name, (pose, mass, shapes) in bodies.items()
    }


def _common(robot: Robot, urdf: str, usd: str) -> Plan:
    base = next(joint.child for joint in robot.urdf.joints.values())
    pose = robot.urdf.pose_of(base, {})
    return {
        "usd": usd,
        "urdf": urdf,
        "base": {"link": base, "p": pose.p, "wxyz": pose.wxyz},
        "friction": {"scene": gearbox.FRICTION, "robot": gearbox.FINGER_FRICTION},
    }


def teleop_plan(robot: Robot, usd: str = "", namespace: str = "", seed: int = 0) -> Plan:
    """With `usd`, that stage is opened as it is. Otherwise the robot and its scene are built."""
    parts = list(gearbox.PARTS) if robot.has_gearbox else []
    gains = drive_gains(robot)
    # A joint that mimics a driven one keeps the importer's coupling, and gets no drive.
    drives = {
        name: {"position": q, "gains": gains.get(name, (0.0, 0.0))}
        for name, q in robot.home.items()
    }
    return _common(robot, robot.urdf.text, usd) | {
        "joints": robot.commanded_joints,
        "drives": drives,
        "shifts": {},
        "bodies": _bodies(robot, seed),
        "parts": parts,
        "graphs": {major: asdict(teleop_graph(major, namespace, parts)) for major in MAJORS},
    }


def twin_plan(
    robot: Robot, urdf: str, joints: Mapping[str, tuple[str, float]], topic: str, usd: str = ""
) -> Plan:
    """`joints` gives each of the robot's joints its published name, and the shift of its angles.

    `urdf` has those already. A user's `usd` has its zeros at mid-range, and is shifted on opening.
    """
    gains = drive_gains(robot)
    return _common(robot, urdf, usd) | {
        "joints": [name for name, _ in joints.values()],
        "drives": {
            name: {"position": shift, "gains": gains[own]} for own, (name, shift) in joints.items()
        },
        "shifts": {name: shift for name, shift in joints.values() if shift},
        "bodies": {},
        "parts": [],
        "graphs": {major: asdict(following_graph(topic)) for major in MAJORS},
    }


def write_plan(plan: Plan, folder: Path, meshes: Path | None = None) -> Path:
    """Returns the script to run. `meshes` is the folder that the URDF's relative paths start from."""
    folder.mkdir(parents=True, exist_ok=True)
    robot = ET.fromstring(plan["urdf"])
    for mesh in robot.iter("mesh"):
        if meshes and "://" not in (name := mesh.get("filename", "")):
            mesh.set("filename", str(meshes.resolve() / name))
    ET.ElementTree(robot).write(folder / "robot.urdf")
    (folder / "plan.json").write_text(json.dumps(plan | {"urdf": "robot.urdf"}, indent=1))
    for name in ("script.py", "stage.py"):
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    return folder / "script.py"
