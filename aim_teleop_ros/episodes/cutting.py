"""A demonstration, cut at its grasps into the pieces that touch something."""

import math
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.fixtures import CARRIED_GRIP
from aim_teleop_ros.episodes.take import Take
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.terms import MODES, Mode
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.model import Scene

_NEAR = 0.045  # m from where a part is gripped or let go, within which the motion is kept
_CARRIED = 0.02  # m by which a part must move for a grasp to count
_BESIDE = 0.15  # m from a part that is set down to one that it is placed by
_LONGEST_PAUSE = round(0.2 * RATE)  # frames
_STILL = (1e-4, 1e-3, 1e-3)  # m, rad and of the grip, from one frame to the next


class Point(NamedTuple):
    tool: Pose
    grip: float
    mode: Mode


class Piece(NamedTuple):
    anchor: str  # the part that it moves with, or the world
    points: list[Point]  # in the anchor's frame, one for each frame


class Carry(NamedTuple):
    arm: str
    part: str
    pick: Piece
    place: Piece
    tool_from_part: Pose  # as `place` begins


def _is_still(a: Point, b: Point) -> bool:
    changes = a.tool.distance_to(b.tool), a.tool.angle_to(b.tool), abs(a.grip - b.grip)
    return a.mode == b.mode and all(x < most for x, most in zip(changes, _STILL, strict=True))


def _piece(points: list[Point], anchor: str, world_from_anchor: Pose) -> Piece:
    """Waits are cut short, as what was waited for is not there again."""
    kept, waited, back = points[:1], 0, world_from_anchor.inverse()
    for before, point in zip(points, points[1:], strict=False):  # noqa: RUF007
        waited = waited + 1 if _is_still(before, point) else 0
        kept += [point] * (waited <= _LONGEST_PAUSE)
    return Piece(anchor, [each._replace(tool=back @ each.tool) for each in kept])


def _around(
    points: list[Point], frame: int, first: int, last: int, reach: float = _NEAR
) -> tuple[int, int]:
    """The frames, from `first` to `last`, at which the tool comes near its place then, and leaves."""
    start = end = frame
    while start > first and points[start].tool.distance_to(points[frame].tool) < reach:
        start -= 1
    while end < last and points[end].tool.distance_to(points[frame].tool) < reach:
        end += 1
    return start, end


def _grasps(points: list[Point]) -> list[tuple[int, int]]:
    """The first frame and the last in which the gripper is closed."""
    closed = [False, *(each.grip < CARRIED_GRIP for each in points), False]
    edges = [n for n in range(len(points) + 1) if closed[n] != closed[n + 1]]
    return [(start, end - 1) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _carried(take: Take, points: list[Point], start: int, end: int, scene: Scene) -> str:
    def gap(name: str) -> float:
        return max(points[n].tool.distance_to(take.parts[n][name]) for n in (start, end))

    moved = (
        part.name
        for part in scene.parts
        if take.parts[start][part.name].distance_to(take.parts[end][part.name]) > _CARRIED
        and gap(part.name) < part.radius + _NEAR
    )
    return min(moved, key=gap, default="")


def _placed_by(part: str, poses: dict[str, Pose]) -> str:
    """Of those that are about as near, the first in the scene: the others rest on that."""
    gaps = {
        name: math.dist(at.p[:2], poses[part].p[:2]) for name, at in poses.items() if name != part
    }
    reach = min(_BESIDE, min(gaps.values(), default=0.0) + 0.01)
    return next((name for name, gap in gaps.items() if gap <= reach), WORLD)


def carries_in(take: Take, robot: Robot, scene: Scene) -> list[Carry]:
    """In the order in which their parts were set down. None, if the bag lacks the parts' poses."""
    found = []
    heights = {each.name: float(np.ptp(convex.corners(each.solids)[:, 2])) for each in scene.parts}
    for index, (arm_id, arm) in enumerate(robot.arms.items()):
        if arm.gripper is None or not take.parts[0]:
            continue
        points: list[Point] = []
        for frame, modes in enumerate(take.modes):
            asked, mode = take.asked_at(frame), modes[index]
            grip = arm.gripper.grip(asked[arm.gripper.joints[0]])
            mode = mode or (points[-1].mode if points else "")  # A pause changes no mode.
            tool = robot.urdf.pose_of(arm.tool, asked)
            points.append(Point(tool, grip, Mode(mode) if mode in MODES else Mode.FREE))
        edges = [(0, 0), *_grasps(points), (len(points) - 1,) * 2]
        for (_, before), (start, end), (after, _) in zip(edges, edges[1:], edges[2:], strict=False):
            if part := _carried(take, points, start, end, scene):
                near, lifted = _around(points, start, before + 1, end)
                reach = max(_NEAR, heights[part])  # or a long part would start in its hole
                over, gone = _around(points, end, lifted, max(end, after - 1), reach)
                anchor, poses = _placed_by(part, take.parts[end]), take.parts[over]
                pick = _piece(points[near : lifted + 1], part, take.parts[near][part])
                place = _piece(points[over : gone + 1], anchor, poses.get(anchor, IDENTITY))
                held = robot.urdf.pose_of(arm.tool, take.measured_at(over)).inverse() @ poses[part]
                found.append((end, Carry(arm_id, part, pick, place, held)))
    return [carry for _, carry in sorted(found, key=lambda each: each[0])]
