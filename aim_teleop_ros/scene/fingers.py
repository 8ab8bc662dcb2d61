"""An arm's links and the shape of its gripper, as the robot's description has them."""

from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.robot import Robot, convex, meshes

_AJAR = 0.2  # of a gripper's opening


class Fingers(NamedTuple):
    tips: float  # m beyond the tool point
    closing: Vector  # the line along which they close, in the tool
    span: float  # m between them, when they are open
    is_one_sided: bool  # One stays at the tool point, and the other opens along `closing`.


def links_after(robot: Robot, joints: tuple[str, ...]) -> list[str]:
    """Those that any of these joints moves, itself or through a mimic."""
    return [
        link
        for link, chain in robot.urdf.chains.items()
        if any((each.mimic.joint if each.mimic else each.name) in joints for each in chain)
    ]


def fingers_of(robot: Robot, arm_id: str) -> Fingers | None:
    """None if the arm has no gripper, or none with a shape."""
    arm = robot.arms[arm_id]
    if (gripper := arm.gripper) is None:
        return None
    outlines = {
        link: np.concatenate(
            [convex.moved(each.link_from_shape, meshes.triangles(each).vertices) for each in shapes]
        )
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
