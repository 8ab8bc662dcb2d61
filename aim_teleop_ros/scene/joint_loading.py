"""Builds and checks the joints in a scene file. Bad entries raise ValueError with the key."""

import math
from collections.abc import Mapping
from dataclasses import replace

from aim_teleop_ros.errors import expected
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.file import JointEntry
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.model import Body, Scene

# The friction and the damping of a joint that states none. A light drawer or knob then stays put.
_USUAL = {"prismatic": (1.0, 5.0), "revolute": (0.02, 0.01)}


def build_joint(key: str, entry: JointEntry) -> PartJoint:
    """Return the joint in `entry`. It is not yet placed on its parent; `with_joints` does that."""
    if vector.norm(entry.axis) < 1e-6:
        raise ValueError(f"{key}.axis is zero; expected a direction such as [1, 0, 0]")
    if entry.limits is None and entry.type == "prismatic":
        raise ValueError(f"{key}.limits is missing; a prismatic joint needs some, such as [0, 0.1]")
    low, high = entry.limits or (-math.pi, math.pi)
    if low > high:
        raise ValueError(f"{key}.limits are reversed; write [{high:g}, {low:g}]")
    if low == high:
        raise ValueError(f"{key}.limits allow no motion; widen them, or use fixed: true")
    if entry.type == "revolute" and high - low > math.tau + 0.001:
        raise ValueError(
            f"{key}.limits span more than a turn; give them in radians, or leave them out for a "
            "joint that turns without end"
        )
    start = min(high, max(low, 0.0)) if entry.start is None else entry.start
    if not low <= start <= high:
        raise ValueError(f"{key}.start is {start:g}; expected a position from {low:g} to {high:g}")
    friction, damping = _USUAL[entry.type]
    return PartJoint(
        entry.type,
        vector.unit(entry.axis),
        entry.point,
        entry.parent,
        limits=entry.limits,
        start=start,
        friction=friction if entry.friction is None else entry.friction,
        damping=damping if entry.damping is None else entry.damping,
        stiffness=entry.spring.stiffness if entry.spring else 0.0,
        rest=entry.spring.rest if entry.spring else 0.0,
    )


def with_joints(scene: Scene, keys: Mapping[str, str]) -> Scene:
    """Place each jointed part on its parent, at its start. `keys` gives each part's key in the file.

    The parts of `scene` must have their poses in the world with every joint at 0.
    """
    bodies = {each.name: each for each in (*scene.furniture, *scene.parts, *scene.mounts)}
    chains = {part.name: _ancestors(keys[part.name], part, bodies) for part in scene.parts}
    still = {each.name for each in scene.furniture}
    placed, mounts, apart = dict(bodies), list(scene.mounts), set(scene.apart)
    for part in sorted(scene.parts, key=lambda each: len(chains[each.name])):
        if (joint := part.joint) is None:
            continue
        if part.scatter and joint.parent != WORLD:
            fix = "make that a fixed part, and " * (joint.parent in still)
            raise ValueError(
                f"{keys[part.name]}.scatter would take {part.name} off {joint.parent}; "
                f"{fix}put the scatter on {joint.parent}"
            )
        apart |= {frozenset((part.name, joint.parent))} if joint.parent != WORLD else set()
        if part.scatter:
            # The joint's position can be measured only from a frame that the scatter moves too.
            mounts.append(Body(f"{part.name}_mount", part.pose, (), (), 0.0, scatter=part.scatter))
            joint, zero = replace(joint, parent=mounts[-1].name), part.pose
        elif joint.parent == WORLD or joint.parent in still:
            joint, zero = replace(joint, parent=WORLD, parent_from_zero=part.pose), part.pose
        else:
            joint = replace(joint, parent_from_zero=bodies[joint.parent].pose.inverse() @ part.pose)
            zero = placed[joint.parent].pose @ joint.parent_from_zero
        pose = zero @ joint.motion(joint.start)
        placed[part.name] = replace(part, pose=pose, joint=joint, scatter=None)
    parts = tuple(placed[each.name] for each in scene.parts)
    return replace(scene, parts=parts, mounts=tuple(mounts), apart=frozenset(apart))


def _ancestors(key: str, part: Body, bodies: Mapping[str, Body]) -> list[str]:
    """Return the part's name, and then those of its parent, that one's parent and so on."""
    if part.joint and (parent := part.joint.parent) not in (WORLD, *bodies):
        valid = (name for name in (WORLD, *bodies) if name != part.name)
        raise ValueError(f"{key}.joint.parent: {parent} is not known; {expected(parent, valid)}")
    chain = [part.name]
    while (body := bodies.get(chain[-1])) and body.joint:
        if body.joint.parent == part.name:
            circle = " -> ".join([*chain, part.name])
            raise ValueError(
                f"{key}.joint.parent is circular ({circle}); join one of those to another body, "
                "or leave out its parent to join it to the world"
            )
        if body.joint.parent in chain:
            break  # The circle is reported for a part that is in it.
        chain.append(body.joint.parent)
    return chain
