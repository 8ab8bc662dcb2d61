"""Derives a gripper's geometry from the robot's URDF."""

from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.robot import Robot, convex, meshes

_AJAR = 0.2  # the grip at which the fingers' direction of motion is measured


class Fingers(NamedTuple):
    tips: float  # m beyond the tool point
    closing: Vector  # the direction in which the fingers move, in the tool frame
    span: float  # m between the fingers when they are open
    is_one_sided: bool  # One finger is fixed at the tool point; the other moves along `closing`.


def links_after(robot: Robot, joints: tuple[str, ...]) -> list[str]:
    """Return the links that any of `joints` moves, either directly or through a mimic joint."""
    chains = robot.urdf.chains
    return [link for link in chains if any(each.driver in joints for each in chains[link])]


def fingers_of(robot: Robot, arm_id: str) -> Fingers | None:
    """Return the geometry of the arm's gripper, or None if it has no gripper with shapes."""
    arm = robot.arms[arm_id]
    if (gripper := arm.gripper) is None:
        return None
    outlines = {
        link: np.concatenate([meshes.vertices_in_link(each) for each in shapes])
        for link in links_after(robot, gripper.joints)
        if (shapes := robot.shapes(link))
    }
    if not outlines:
        return None

    def in_tool(grip: float) -> np.ndarray:
        poses = robot.urdf.poses(dict.fromkeys(gripper.joints, gripper.position(grip)))
        back = poses[arm.tool].inverse()
        return np.concatenate([convex.moved(back @ poses[n], at) for n, at in outlines.items()])

    closed, ajar, opened = (in_tool(grip) for grip in (0.0, _AJAR, 1.0))
    tip = int(closed[:, 2].argmax())
    x, y, _ = (ajar[tip] - closed[tip]).tolist()
    closing = vector.unit((x, y, 0.0))
    spread = (opened - closed) @ closing
    ours, theirs = float(spread[tip]), -min(0.0, float(spread.min()))
    return Fingers(float(closed[tip, 2]), closing, ours + theirs, theirs < 0.25 * ours)
