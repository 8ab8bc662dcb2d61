"""Plans the start of a path: it attaches any held part, and backs the hand out from between parts."""

import math
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.planning.postures import Postures
from aim_teleop_ros.control.planning.space import Hit, Space, eased
from aim_teleop_ros.control.planning.work import NoPath, Work
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import CYLINDER
from aim_teleop_ros.robot.kinematics_kernel import Array

FURTHEST = 0.25  # m
CLEAR = CLEARANCE + 0.015  # m from what it backs out of
OFF_FIXTURE = 0.05  # m from its point
_STEP = 0.005  # m


class Grip(NamedTuple):
    """The state of a gripper as a plan begins."""

    held: tuple[str, ...]  # the frames of the parts that it holds
    is_open: bool
    on_joint: str = ""  # the held part that can move only along its joint, if any


def attach_held_part(space: Space, start: Array, grip: Grip, is_linked: bool = False) -> Work[None]:
    """Have `space` carry the loose part that the gripper holds. Raises `NoPath` for one on a joint."""
    if grip.on_joint:
        raise NoPath(f"the gripper holds {grip.on_joint}, which moves only along its joint")
    space.let_go()
    around = space.surroundings
    index = around.find_held(grip.held)
    if index is not None and not around.parts[index].fixed and (pose := around.poses[index]):
        space.hold(index, space.tool(start).inverse() @ pose, is_linked)
        yield space.table_cost + 300.0


def _ways_out(space: Space, tool: Pose, gaps: Array) -> list[Vector]:
    """Return the directions to try: along the pin that a held part is on, or else backward and upward."""
    back, solids = vector.scale(tool.z_axis, -1.0), space.surroundings.solids
    depths = gaps[space.held_rows, space.first_solid :].min(axis=0)
    depths[solids["kind"] != CYLINDER] = np.inf
    if depths.min() > 0.0:
        return [back, vector.Z]
    axis = quaternion.rotate(tuple(solids[depths.argmin()]["pose"][3:].tolist()), vector.Z)
    lean = vector.dot(axis, back)
    return [vector.scale(axis, 1.0 if (lean if abs(lean) > 0.5 else axis[2]) > 0.0 else -1.0)]


def _backed(tool: Pose, way: Vector, distance: float, goal: Pose) -> Pose:
    """Return `tool` moved by `distance` along `way`, but not past a `goal` that lies on that line."""
    to_goal = vector.subtract(goal.p, tool.p)
    if vector.norm(vector.across(to_goal, way)) < 0.005 < vector.dot(to_goal, way):
        distance = min(distance, vector.dot(to_goal, way))
    return shifted(tool, vector.scale(way, distance))


def _off_fixture(
    space: Space, postures: Postures, start: Array, grip: Grip, goal: Pose, gaps: Array
) -> Work[Array]:
    """Return a path that backs off a nearby fixture, since a closed gripper may hold a part that is on it."""
    tool = space.tool(start)
    if grip.is_open or not (axis := (yield from space.surroundings.bare_fixture(tool, grip.held))):
        return start[None]
    way = vector.scale(axis.z_axis, -math.copysign(1.0, vector.dot(axis.z_axis, tool.z_axis)))
    if (distance := OFF_FIXTURE - vector.dot(vector.subtract(tool.p, axis.p), way)) < _STEP:
        return start[None]
    path, _ = yield from postures.line(start, _backed(tool, way, distance, goal), _STEP)
    room = np.where(space.watched, np.minimum(eased(gaps), CLEARANCE), -np.inf)
    yield space.table_cost
    clear, _ = yield from space.sweep(path, space.rule(room))
    return path[: int(clear) + 1]


def back_out(
    space: Space, postures: Postures, start: Array, grip: Grip, goal: Pose
) -> Work[tuple[Array, Hit | None]]:
    """Return the path by which the hand gets clear, and anything that it is still caught on at the end.

    The path is only `start` unless the hand is at a part or a fixture, or the held part touches
    something.
    """
    gaps, unknown = (yield from space.gaps(start)), np.zeros(space.watched.shape, bool)
    unknown[:, space.parts] = unknown[space.held_rows, space.first_solid :] = True  # to the limiter
    near = unknown & (gaps < CLEARANCE)
    if not near.any():
        return (yield from _off_fixture(space, postures, start, grip, goal, gaps)), None
    # Capsules are too coarse to say how fingers may leave a part that they overlap.
    room = np.minimum(eased(gaps) - 0.001 * unknown, CLEARANCE - 0.0002)
    room[~space.watched] = -np.inf
    room[:, space.parts][near[:, space.parts]] = -np.inf
    rule, tool, best = space.rule(room), space.tool(start), (start[None], gaps)
    yield 2 * space.table_cost
    for way in _ways_out(space, tool, gaps):
        path, _ = yield from postures.line(start, _backed(tool, way, FURTHEST, goal), _STEP)
        clear, _ = yield from space.sweep(path, rule)
        for row in range(1, int(clear) + 1):
            there = yield from space.gaps(path[row])
            if there[near].min() > best[1][near].min() + 0.001:
                best = path[: row + 1], there
            if there[near].min() >= CLEAR:
                return path[: row + 1], None
    path, gaps = best
    return path, space.worst(np.where(near, gaps, np.inf))
