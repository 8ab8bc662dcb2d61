"""The MuJoCo model of a robot, its table and the gearbox.

It is written from the parsed URDF, because MuJoCo's own importer needs every mesh and drops mimics.
"""

import math
import xml.etree.ElementTree as ET
from collections.abc import Iterable
from typing import Any

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.urdf import Joint
from aim_teleop_ros.sim import gearbox
from aim_teleop_ros.sim.drives import drive_gains

TIMESTEP = 0.002  # s; at 10 ms no gear stays in the fingers

# Collision classes: two geoms touch if one's class is among what the other `meets`.
_FINGER, _SOLID, _GEAR, _PIN, _BORE = (1 << bit for bit in range(5))


def _add(parent: ET.Element, tag: str, **attributes: Any) -> ET.Element:
    def text(value: Any) -> str:
        if isinstance(value, str) or not isinstance(value, Iterable):
            return str(value)
        return " ".join(map(text, value))

    return ET.SubElement(parent, tag, {key: text(value) for key, value in attributes.items()})


def _geom(body: ET.Element, shape: Shape, kind: int, meets: int, **more: Any) -> None:
    size = [value / 2 for value in shape.size]
    if shape.kind != "box":
        size[0] = shape.size[0]
    p, wxyz = shape.link_from_shape
    _add(
        body,
        "geom",
        type=shape.kind,
        size=size,
        pos=p,
        quat=wxyz,
        contype=kind,
        conaffinity=meets,
        **more,
    )


def model_xml(robot: Robot, sags: bool = False) -> str:
    root = ET.Element("mujoco", model=robot.urdf.name)
    _add(root, "compiler", angle="radian", balanceinertia="true", inertiafromgeom="false")
    _add(root, "option", timestep=TIMESTEP, integrator="implicitfast", cone="elliptic", impratio=10)
    contact = {"solref": (0.005, 1), "solimp": (0.95, 0.99, 0.001)}
    _add(_add(root, "default"), "geom", friction=(gearbox.FRICTION, 0.005, 0.0001), **contact)
    world = _add(root, "worldbody")
    _add(world, "geom", type="plane", size=(0, 0, 1), contype=0, conaffinity=_GEAR)
    if table := robot.profile.table:
        _geom(world, Shape("box", table.size, Pose(table.centre)), _SOLID, _FINGER | _GEAR)

    bodies = {robot.urdf.root: world}
    equality, actuators = _add(root, "equality"), _add(root, "actuator")
    gains = drive_gains(robot)
    for name, joint in robot.urdf.joints.items():
        bodies[joint.child] = _add_link(bodies[joint.parent], joint, robot, sags)
        if name in gains:
            # Damping belongs to the drive: as the joint's own, it makes picks fail.
            _add(actuators, "position", name=name, joint=name, kp=gains[name][0], kv=gains[name][1])
        elif joint.mimic and joint.moves:
            polynomial = (joint.mimic.offset, joint.mimic.multiplier, 0, 0, 0)
            _add(
                equality,
                "joint",
                joint1=name,
                joint2=joint.mimic.joint,
                polycoef=polynomial,
                **contact,
            )
    if robot.has_gearbox:
        _add_gearbox(world, _add(root, "asset"))
    return ET.tostring(root, encoding="unicode")


def _add_link(parent: ET.Element, joint: Joint, robot: Robot, sags: bool) -> ET.Element:
    link = robot.urdf.links[joint.child]
    body = _add(
        parent,
        "body",
        name=f"link:{link.name}",
        pos=joint.origin.p,
        quat=joint.origin.wxyz,
        gravcomp=0 if sags else 1,
    )
    p, wxyz = link.link_from_inertia
    inertia = [max(value, 1e-7) for value in link.inertia]
    _add(body, "inertial", pos=p, quat=wxyz, mass=max(link.mass, 1e-3), diaginertia=inertia)
    if joint.moves:
        limited = math.isfinite(joint.lower) and joint.lower < joint.upper
        _add(
            body,
            "joint",
            name=joint.name,
            type="slide" if joint.kind == "prismatic" else "hinge",
            axis=joint.axis,
            armature=0.05,
            **({"range": (joint.lower, joint.upper)} if limited else {}),
        )
    # Only hands touch things. Control keeps the rest of the robot clear.
    arm_id = robot.arm_moving(link.name)
    if arm_id and any(
        j.name == robot.arms[arm_id].joints[-1] for j in robot.urdf.chains[link.name]
    ):
        for shape in link.collisions:
            friction = (gearbox.FINGER_FRICTION, 0.005, 0.0001)
            _geom(body, shape, _FINGER, 0, friction=friction, condim=4, priority=1)
    return body


def _add_gearbox(world: ET.Element, assets: ET.Element) -> None:
    wedges = gearbox.bore_wedges()
    for index, corners in enumerate(wedges):
        _add(assets, "mesh", name=f"wedge_{index}", vertex=corners)
    _add(assets, "mesh", name="foot", vertex=gearbox.pin_foot())

    # The carrier is bolted down, wherever the layout puts it.
    carrier = _add(world, "body", name=gearbox.CARRIER, mocap="true")
    plate, *pins = gearbox.shapes(gearbox.CARRIER)
    _geom(carrier, plate, _SOLID, _FINGER | _GEAR)
    for pin, at in zip(pins, gearbox.PINS, strict=True):
        _geom(carrier, pin, _PIN, _FINGER | _BORE)
        _add(carrier, "geom", type="mesh", mesh="foot", pos=at, contype=_PIN, conaffinity=_BORE)

    radius, thickness, mass = gearbox.GEAR_RADIUS, gearbox.GEAR_THICKNESS, gearbox.GEAR_MASS
    tipping = mass * (3 * radius**2 + thickness**2) / 12
    middle = (0.0, 0.0, thickness / 2)
    for name in gearbox.GEARS:
        gear = _add(world, "body", name=name)
        _add(gear, "freejoint", name=name)
        _add(
            gear,
            "inertial",
            pos=middle,
            mass=mass,
            diaginertia=(tipping, tipping, mass * radius**2 / 2),
        )
        # The wedges meet only pins. One cylinder takes every other contact, and grips far better.
        _geom(gear, Shape("cylinder", (radius, thickness), Pose(middle)), _GEAR, _FINGER | _GEAR)
        for index in range(len(wedges)):
            _add(gear, "geom", type="mesh", mesh=f"wedge_{index}", contype=_BORE, conaffinity=0)
