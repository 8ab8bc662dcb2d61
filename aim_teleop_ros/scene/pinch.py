"""Measures the gaps between a gripper's fingers and a part, from their shapes."""

import math
from collections.abc import Iterator, Mapping

import daqp
import numpy as np

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.scene.fingers import Fingers, links_after
from aim_teleop_ros.scene.solids import Placed, Solids

# A finger that presses on a part overlaps it a little, and overlapping shapes have no distance.
# So each finger is measured from this much further back.
_BACKED_OFF = 0.004  # m
_LARGEST_GAP = 0.006  # m from a finger to a part, beyond which the gap is not measured
_FACING = 0.3  # the least cosine between a contact's normal and the direction in which it presses
_MILLIMETRE = 1e-3  # The solver works in millimetres, in which its numbers are near 1.
_COST = np.diag([1.0, 1.0, 1.0, 1e-9])


def _separation(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Return the shortest vector from one convex hull to another, or None if they overlap.

    It comes from the widest slab that fits between them, which is a quadratic program in the
    slab's normal `w` and offset `b`: minimise |w|, with w.x + b <= -1 on one side and >= 1 on the other.

    Args:
        first: The points of a hull, in metres, as an n x 3 array.
        second: The points of the other hull, in the same frame.
    """
    points = (np.concatenate([first, second]) - first.mean(axis=0)) / _MILLIMETRE
    rows = np.column_stack([points, np.ones(len(points))])
    rows[: len(first)] *= -1.0
    least = np.ones(len(rows))
    answer, _, status, _ = daqp.solve(_COST, np.zeros(4), rows, least * 1e30, least)
    normal = answer[:3]
    return 2.0 * _MILLIMETRE * normal / (normal @ normal) if status > 0 else None


def facing_gaps(
    piece: np.ndarray, part: Placed, way: np.ndarray, within: float
) -> Iterator[np.ndarray]:
    """Yield the shortest vector from a convex `piece` to each shape of `part` that it faces along `way`.

    `way` is a unit vector. A shape is skipped if it overlaps the piece, or if the boxes about the two are
    over `within` metres apart.
    """
    apart = np.maximum(part.lows - piece.max(axis=0), piece.min(axis=0) - part.highs).max(axis=1)
    for index in np.flatnonzero(apart < within):
        gap = _separation(part.points[part.starts[index] : part.starts[index + 1]], piece)
        if gap is not None and -gap @ way > _FACING * np.linalg.norm(gap):
            yield -gap


class Jaws:
    """The two opposed sides of one gripper. A gripper with one moving finger has a fixed side."""

    def __init__(self, robot: Robot, arm_id: str, fingers: Fingers) -> None:
        arm, self._urdf = robot.arms[arm_id], robot.urdf
        assert arm.gripper is not None
        self._tool, self._closing = arm.tool, np.array(fingers.closing)
        moving = links_after(robot, arm.gripper.joints)
        hand = links_after(robot, arm.joints[-1:]) if fingers.is_one_sided else moving
        closed, opened = (
            dict.fromkeys(arm.gripper.joints, arm.gripper.position(grip)) for grip in (0.0, 1.0)
        )
        # Each link maps to its opening direction, 1 or -1, and to the corners of its shapes.
        self._links: dict[str, tuple[float, list[np.ndarray]]] = {}
        self.reach = 0.0  # m from the tool point, within which the fingers stay
        for link in hand:
            if pieces := [convex.corners([each]) for each in robot.colliders(link)]:
                before, after = (
                    convex.moved(self._in_tool(link, joints), np.concatenate(pieces))
                    for joints in (closed, opened)
                )
                opens_forward = ((after - before) @ self._closing).mean() > 1e-6
                self._links[link] = 1.0 if opens_forward else -1.0, pieces
                self.reach = max(self.reach, np.linalg.norm([before, after], axis=2).max())

    def _in_tool(self, link: str, joints: Mapping[str, float]) -> Pose:
        return self._urdf.pose_of(self._tool, joints).inverse() @ self._urdf.pose_of(link, joints)

    def gaps(self, joints: Mapping[str, float], part: Solids, tool_from_part: Pose) -> list[float]:
        """Return the metres by which each side could close before it touches the part.

        A gap is negative where a finger presses into the part, and infinite if that side does not
        face the part from nearby. An error in the part's position does not change the gaps' sum.
        """
        placed = part.placed(tool_from_part)
        gaps = {1.0: math.inf, -1.0: math.inf}
        for link, (side, pieces) in self._links.items():
            outward, tool_from_link = side * self._closing, self._in_tool(link, joints)
            for piece in pieces:
                finger = convex.moved(tool_from_link, piece) + _BACKED_OFF * outward
                for gap in facing_gaps(finger, placed, -outward, _BACKED_OFF + _LARGEST_GAP):
                    gaps[side] = min(gaps[side], gap @ gap / (-gap @ outward) - _BACKED_OFF)
        return list(gaps.values())
