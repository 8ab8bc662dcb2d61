"""Writes a plan for the script in Isaac Sim, into a folder that can be copied to any machine."""

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot, meshes
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import OPENGL, focal_length, link_from_optical
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.model import Body, Scene
from aim_teleop_ros.sim.drives import FINGER_FRICTION, Gains, drive_gains
from aim_teleop_ros.sim.isaac.colliders import true_shapes
from aim_teleop_ros.sim.isaac.graph import following_graph, teleop_graph
from aim_teleop_ros.sim.isaac.robot_files import collision_pieces, write_robot

Plan = dict[str, Any]
MAJORS = (5, 6)
_JOINT_FIELDS = ("kind", "parent", "limits", "friction", "damping", "stiffness", "rest")


def _shape(shape: Shape, collides: bool) -> Plan:
    """Describe a shape, as a collider if `collides` is set, and otherwise as a visual."""
    plan: Plan = {"kind": shape.kind, "size": shape.size, "collides": collides}
    plan |= shape.link_from_shape._asdict()
    if digits := {"mesh": 6, "hull": 9}.get(shape.kind):
        vertices, faces = meshes.triangles(shape)
        plan |= {"points": vertices.round(digits).tolist(), "faces": faces.ravel().tolist()}
    return plan if collides else plan | {"rgb": shape.rgba[:3], "opacity": shape.rgba[3]}


def _body(body: Body, pose: Pose) -> Plan:
    """Describe a body at `pose`. A body with no mass is fixed."""
    solid = true_shapes(body)
    shapes = [_shape(each, False) for each in body.visuals] + [_shape(each, True) for each in solid]
    return pose._asdict() | {"mass": body.mass, "friction": body.friction, "shapes": shapes}


def _part_joint(joint: PartJoint) -> Plan:
    """Describe a part's joint, with a frame in the parent and one in the part whose x is the axis."""
    in_part = Pose(joint.point, quaternion.between(vector.X, joint.axis))
    plan = {name: getattr(joint, name) for name in _JOINT_FIELDS}
    return plan | {"frames": [(joint.parent_from_zero @ in_part)._asdict(), in_part._asdict()]}


def _camera(robot: Robot, camera: Camera) -> Plan:
    """Describe a camera relative to the nearest moving joint, as the importer merges fixed links."""
    joint, body_from_link = robot.urdf.mount_of(camera.frame)
    p, wxyz = body_from_link @ link_from_optical(camera) @ OPENGL
    apertures = [each / focal_length(camera) for each in camera.size]  # for a focal length of 1
    return {"joint": joint and joint.name, "p": p, "wxyz": wxyz, "apertures": apertures}


def _drive(robot: Robot, joint: str, position: float, gains: Gains) -> Plan:
    """Describe a joint's drive. Its `effort` is None if the URDF gives no limit."""
    effort = robot.urdf.joints[joint].effort
    return {"position": position, "gains": gains, "effort": effort if effort < math.inf else None}


def _common(robot: Robot, urdf: str, usd: str) -> Plan:
    base = next(joint.child for joint in robot.urdf.joints.values())
    pose = robot.urdf.pose_of(base, {})
    return {
        "usd": usd,
        "urdf": urdf,
        "pieces": {} if usd else collision_pieces(robot),  # These become files beside the URDF.
        "base": {"link": base, "p": pose.p, "wxyz": pose.wxyz},
        "friction": FINGER_FRICTION,
    }


def teleop_plan(
    robot: Robot,
    scene: Scene,
    usd: str = "",
    namespace: str = "",
    seed: int = 0,
    cameras: Sequence[Camera] = (),
) -> Plan:
    """Return a plan that opens the stage `usd` unchanged, or else builds the robot and its scene."""
    parts = scene.part_names
    poses = scene.frames(layout(scene, seed))
    gains = drive_gains(robot, scene.drives)
    # A joint that mimics a driven one keeps the importer's coupling, and gets no drive.
    drives = {
        name: _drive(robot, name, q, gains.get(name, Gains(0.0, 0.0)))
        for name, q in robot.home.items()
    }
    graphs = {major: asdict(teleop_graph(major, namespace, parts, cameras)) for major in MAJORS}
    return _common(robot, robot.urdf.text, usd) | {
        "joints": robot.commanded_joints + robot.torso_joints,
        "pinned": robot.torso_joints if scene.drives.torso_pinned else (),
        "drives": drives,
        "sags": scene.drives.sags,
        "serves_reset": True,
        "shifts": {},
        "bodies": {name: _body(body, poses[name]) for name, body in scene.bodies.items()},
        "part_joints": {name: _part_joint(joint) for name, joint in scene.joints.items()},
        "apart": sorted(map(sorted, scene.apart)),
        "parts": parts,
        "cameras": {each.name: _camera(robot, each) for each in cameras},
        "graphs": graphs,
    }


def twin_plan(
    robot: Robot, urdf: str, joints: Mapping[str, tuple[str, float]], topic: str, usd: str = ""
) -> Plan:
    """Return a plan for a robot that follows the joint states on `topic`.

    `joints` maps each joint to its published name and its angle offset, which `urdf` already
    includes. A user's `usd` has its zeros at mid-range, so the offsets are applied when it is
    opened.
    """
    gains = drive_gains(robot)
    drives = {name: _drive(robot, own, shift, gains[own]) for own, (name, shift) in joints.items()}
    return _common(robot, urdf, usd) | {
        "joints": [name for name, _ in joints.values()],
        "drives": drives,
        "shifts": {name: shift for name, shift in joints.values() if shift},
        "pinned": [],
        "sags": False,
        "serves_reset": False,
        "bodies": {},
        "part_joints": {},
        "apart": [],
        "parts": [],
        "cameras": {},
        "graphs": {major: asdict(following_graph(topic)) for major in MAJORS},
    }


def write_plan(plan: Plan, folder: Path) -> Path:
    """Write the plan and the robot's files into `folder`, and return the script to run."""
    folder.mkdir(parents=True, exist_ok=True)
    plan = dict(plan)
    write_robot(plan["urdf"], plan.pop("pieces", {}), folder / "robot.urdf")
    (folder / "plan.json").write_text(json.dumps(plan | {"urdf": "robot.urdf"}, indent=1))
    for name in ("script.py", "stage.py"):
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    return folder / "script.py"
