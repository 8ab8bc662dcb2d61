"""Builds the MuJoCo model of a robot in a scene.

It is built from the parsed URDF, because MuJoCo's own importer needs every mesh and drops mimics.
"""

import math
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from aim_teleop_ros.geometry import quaternion
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.robot.urdf import Joint, Link
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.model import Body, Contact, Scene
from aim_teleop_ros.sim.drives import FINGER_FRICTION, Gains, drive_gains

TIMESTEP = 0.002  # s; at 10 ms no part stays in the fingers
LINK = "link:"  # the prefix of the MuJoCo body name of each robot link
PART = "part:"  # the prefix of the MuJoCo joint name of each part that can move
_SOLREF, _SOLIMP = (0.005, 1.0), (0.95, 0.99, 0.001, 0.5, 2.0)
_FIRM = (0.999, 0.999, 0.001, 0.5, 2.0)  # With less, a lid creeps shut against its friction.
_SPIN_AND_ROLL = (0.005, 0.0001)  # the torsional and rolling friction of every geom
_ARMATURE = 0.05  # kg m^2 or kg
_LEAST_ACCELERATION = 140.0  # rad/s^2 that a drive's effort must be able to give its armature

# Two geoms touch if one's bit is among the other's affinities.
_BITS = {contact: 1 << number for number, contact in enumerate(Contact)}
_ARM = 1 << len(Contact)


def _affinity(contact: Contact) -> int:
    others = sum(bit for other, bit in _BITS.items() if contact.meets(other))
    return others | (_ARM if contact.is_bulk else 0)


def build_model(
    robot: Robot, scene: Scene, sags: bool, apart: Iterable[tuple[str, str]] = ()
) -> mujoco.MjModel:
    """Compile the model, with no collisions between the pairs in `apart`. May raise ValueError."""
    spec = mujoco.MjSpec()
    spec.modelname, spec.compiler.degree, spec.compiler.balanceinertia = robot.urdf.name, 0, 1
    spec.option.timestep, spec.option.impratio = TIMESTEP, 10.0
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP)  # Parts at rest cost nothing.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.default.geom.solref, spec.default.geom.solimp = _SOLREF, _SOLIMP
    lowest = min([0.0, *(convex.bounds(each.solids_at(each.pose))[0, 2] for each in scene.parts)])
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(0, 0, 1),
        pos=(0, 0, lowest),
        contype=0,
        conaffinity=_affinity(Contact.SOLID) & ~_ARM,
    )
    _add_robot(spec, robot, sags or scene.drives.sags, drive_gains(robot, scene.drives))
    for body in scene.bodies.values():
        if body.joint is None or body.joint.parent not in scene.bodies:
            _add_body(spec, spec.worldbody, body, scene)
    for first, second in (*apart, *sorted(map(sorted, scene.apart))):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    return spec.compile()


def add_shape(spec: Any, body: Any, shape: Shape, **more: Any) -> None:
    """Add the convex `shape` to `body` as a geom. `more` holds further geom attributes."""
    p, wxyz = shape.link_from_shape
    geom = body.add_geom(pos=p, quat=wxyz, **more)
    if shape.kind == "hull":
        mesh = spec.add_mesh(name=f"hull_{len(spec.meshes)}", uservert=np.ravel(shape.points))
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, mesh.name
    else:
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        geom.size[: len(shape.size)] = np.divide(shape.size, 2.0)
        if shape.kind != "box":
            geom.size[0] = shape.size[0]


def _add_body(spec: Any, parent: Any, body: Body, scene: Scene) -> None:
    """Add a body and its children. Fixed parts are static, because mocap bodies prevent sleeping."""
    p, wxyz = body.joint.parent_from_zero if body.joint else body.pose
    added = parent.add_body(name=body.name, pos=p, quat=wxyz)
    friction = (body.friction, *_SPIN_AND_ROLL)
    density = body.mass and body.mass / sum(map(convex.volume, body.solids))
    if body.joint:
        _add_part_joint(added, PART + body.name, body.joint)
    elif body.mass:
        added.add_freejoint(name=PART + body.name)
    for shape, contact in body.colliders:
        touch = {"contype": _BITS[contact], "conaffinity": _affinity(contact), "friction": friction}
        add_shape(spec, added, shape, density=density if contact.is_bulk else 0.0, **touch)
    for child in scene.parts:
        if child.joint and child.joint.parent == body.name:
            _add_body(spec, added, child, scene)


def _add_part_joint(body: Any, name: str, joint: PartJoint) -> None:
    kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.slides else mujoco.mjtJoint.mjJNT_HINGE
    added = body.add_joint(name=name, type=kind, axis=joint.axis, pos=joint.point)
    added.frictionloss, added.springref = joint.friction, joint.rest
    added.damping[0], added.stiffness[0] = joint.damping, joint.stiffness
    added.solref_limit, added.solimp_limit = _SOLREF, _FIRM
    added.solref_friction, added.solimp_friction = _SOLREF, _FIRM
    added.armature = joint.stiffness * TIMESTEP**2  # A spring is integrated explicitly.
    if joint.limits:
        added.range = joint.limits


def _add_robot(spec: Any, robot: Robot, sags: bool, gains: dict[str, Gains]) -> None:
    bodies = {robot.urdf.root: spec.worldbody}
    for name, joint in robot.urdf.joints.items():
        body = bodies[joint.child] = bodies[joint.parent].add_body(
            name=LINK + joint.child, pos=joint.origin.p, quat=joint.origin.wxyz, gravcomp=not sags
        )
        _set_inertia(body, robot.urdf.links[joint.child])
        is_driven = robot.arm_moving(joint.child) or robot.torso_moves(joint.child)
        for shape in robot.colliders(joint.child) if is_driven else ():
            touch = {"contype": _ARM, "conaffinity": 0, "condim": 4, "priority": 1}
            add_shape(spec, body, shape, friction=(FINGER_FRICTION, *_SPIN_AND_ROLL), **touch)
        if joint.moves:
            leader = robot.urdf.joints[joint.driver]
            armature = _armature(leader, gains.get(leader.name))
            _add_joint(body, joint, armature, is_limited=name in gains)
        if name in gains:
            _add_drive(spec, name, *gains[name], joint.effort)
        elif joint.mimic and joint.moves:
            coupling = spec.add_equality(name1=name, name2=joint.driver)
            coupling.type, coupling.objtype = mujoco.mjtEq.mjEQ_JOINT, mujoco.mjtObj.mjOBJ_JOINT
            coupling.solref, coupling.solimp = _SOLREF, _SOLIMP
            coupling.data[:5] = (joint.mimic.offset, joint.mimic.multiplier, 0, 0, 0)


def _set_inertia(body: Any, link: Link) -> None:
    xx, yy, zz, xy, xz, yz = link.inertia
    moments, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    turn = np.zeros(4)
    mujoco.mju_mat2Quat(turn, (axes * np.linalg.det(axes)).ravel())
    body.explicitinertial, body.mass = True, max(link.mass, 1e-3)
    body.ipos, body.inertia = link.link_from_inertia.p, np.maximum(moments, 1e-7)
    body.iquat = quaternion.multiply(link.link_from_inertia.wxyz, tuple(turn))


def _armature(joint: Joint, gains: Gains | None) -> float:
    """Return a rotor inertia that the joint's effort can move, and that keeps its drive stable.

    MuJoCo integrates a saturated drive explicitly. With too little inertia, one step would carry
    it from one effort limit to the other, and it would chatter.
    """
    if gains is None or math.isinf(joint.effort):
        return _ARMATURE
    return max(min(_ARMATURE, joint.effort / _LEAST_ACCELERATION), gains.damping * TIMESTEP / 2.0)


def _add_joint(body: Any, joint: Joint, armature: float, is_limited: bool) -> None:
    """Add a joint. Mimic joints get no limits, because URDF limits often contradict the coupling."""
    kinds = mujoco.mjtJoint
    kind = kinds.mjJNT_SLIDE if joint.kind == "prismatic" else kinds.mjJNT_HINGE
    added = body.add_joint(name=joint.name, type=kind, axis=joint.axis, armature=armature)
    if is_limited and math.isfinite(joint.lower) and joint.lower < joint.upper:
        added.range = (joint.lower, joint.upper)


def _add_drive(spec: Any, joint: str, stiffness: float, damping: float, effort: float) -> None:
    # The damping is in the actuator. As passive joint damping, it makes grasps fail.
    drive = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    drive.gainprm[0], drive.biastype = stiffness, mujoco.mjtBias.mjBIAS_AFFINE
    drive.biasprm[:3] = (0.0, -stiffness, -damping)
    if math.isfinite(effort):
        drive.forcerange = (-effort, effort)
