"""The joint space of the torso and all arms together, and the checks of a path through it.

A row gives every joint of the robot, as `Kinematics.q` does. A path is a dense array of rows.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.postures import Postures
from aim_teleop_ros.control.planning.space import TIGHT, Space, eased
from aim_teleop_ros.control.planning.torso_postures import TorsoPostures
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.kinematics_kernel import Array

MARGIN = 0.008  # m beyond the clearance, which covers the way between two rows
_RAMP = (
    0.3  # m of gap that a path must gain for each metre that a tool goes sideways from a tight end
)
_JUMP = 0.25  # rad between two rows, which is a swing through a singularity


class Survey(NamedTuple):
    """What one row measures."""

    gaps: list[Array]  # of each arm, as `Space.gaps` gives them
    tools: list[Pose]
    rooms: Array  # at the torso's own limits


class BodySpace:
    """Joins the `arms`' own spaces, which are in the order of the `limiter`'s."""

    def __init__(self, limiter: Limiter, arms: Sequence[tuple[Space, Postures]]) -> None:
        self.limiter, self.torso = limiter, limiter.torso_joints
        self.spaces, self.postures = [each for each, _ in arms], [each for _, each in arms]
        self.surroundings = self.spaces[0].surroundings
        self.joints = slice(self.torso.start, limiter.arm_joints.stop)
        self.torso_postures = TorsoPostures(limiter) if self.torso.start < self.torso.stop else None
        self.weights = np.zeros(len(limiter.speeds))  # m for each unit of a joint
        self.weights[self.torso] = 0.5 * limiter.kinematics.bodies["lever"][self.torso]
        for space in self.spaces:
            self.weights[space.joints] = space.weights

    def look(self) -> Array:
        """Take the robot to be as it is commanded now, and return that row."""
        for space in self.spaces:
            space.look()
        return self.limiter.kinematics.q.copy()

    def suppose(self, number: int, row: Array) -> Space:
        """Return the space of the arm with that `number`, with the robot at `row`."""
        self.spaces[number].suppose(self.joints, row[self.joints])
        return self.spaces[number]

    def tool(self, number: int, row: Array) -> Pose:
        space = self.suppose(number, row)
        return space.tool(row[space.joints])

    def reach(self, number: int, row: Array, seed: Array, pose: Pose) -> Work[bool]:
        """Move one arm in `row` from where it is in `seed` to `pose`, and return whether it got there."""
        joints = self.suppose(number, row).joints
        found = yield from self.postures[number].near(seed[joints], pose)
        if found is not None:
            row[joints] = found
        return found is not None

    def lead(self, path: Array, poses: Mapping[int, Sequence[Pose]]) -> Work[bool]:
        """Have some arms, by number, follow `poses` along `path`, and return whether they can do so."""
        for index in range(1, len(path)):
            row, before = path[index], path[index - 1]
            for number, each in poses.items():
                if not (yield from self.reach(number, row, before, each[index])):
                    return False
            if np.abs(row - before).max() > _JUMP:
                return False
        return True

    def survey(self, row: Array) -> Work[Survey]:
        gaps, tools = [], []
        for number, space in enumerate(self.spaces):
            tools.append(self.tool(number, row))
            gaps.append((yield from space.gaps(row[space.joints])))
        yield 3 * CALL
        if self.torso_postures is None:
            return Survey(gaps, tools, np.zeros(0))
        return Survey(gaps, tools, self.torso_postures.rooms(space.poses, self.surroundings.solids))

    def bars_goal(self, survey: Survey, start: Survey, moving: Sequence[int]) -> str:
        """Return what is too near in `survey`, in words. An arm that is not `moving` may stay as near."""
        for number, (space, gaps) in enumerate(zip(self.spaces, survey.gaps, strict=True)):
            if number not in moving:
                gaps = np.where(gaps > start.gaps[number] - 0.001, np.inf, gaps)
            if hit := space.worst(gaps):
                return "{} would be too near {}".format(*space.names(hit))
        is_out = (survey.rooms < np.minimum(0.0, start.rooms) - 1e-4).any()
        return "the torso would be too near something" if is_out else ""

    def bars_arm(self, number: int, rows: Array) -> Work[str]:
        """Return the name of any obstacle, or the table, that one arm is inside at any of `rows`."""
        for row in rows:
            space = self.suppose(number, row)
            gaps = (yield from space.gaps(row[space.joints]))[: space.point_row]
            gaps[:, : space.first_solid] = gaps[:, space.parts] = np.inf
            if hit := space.worst(gaps, 0.0):
                return space.names(hit)[1]
        return ""

    def bars_way(self, row: Array, ends: tuple[Survey, Survey], slack: float = 0.0) -> Work[str]:
        """Return the name of what is too near at `row`, by over `slack`, on a path between two `ends`."""
        here = yield from self.survey(row)
        for number, space in enumerate(self.spaces):
            start, goal = (eased(end.gaps[number]) - 0.0002 for end in ends)
            room = np.full(start.shape, CLEARANCE + TIGHT)
            room[:, space.first_solid :] = room[:, space.other_arm] = CLEARANCE + MARGIN
            # A link may run alongside what it is near at both ends, but a held part is lifted off it.
            links = slice(space.held_rows.start)
            room[links] = np.minimum(room, np.maximum(start, goal))[links]
            for gaps, end in zip((start, goal), ends, strict=True):
                ramp = _RAMP * math.dist(here.tools[number].p[:2], end.tools[number].p[:2])
                room = np.minimum(room, gaps + ramp)
            yield space.table_cost
            if hit := space.worst(here.gaps[number] + slack, room):
                return space.names(hit)[1]
        least = np.minimum(0.0, np.minimum(ends[0].rooms, ends[1].rooms)) - 1e-4 - slack
        return "the torso's limits" if (here.rooms < least).any() else ""

    def bars_path(self, path: Array, ends: tuple[Survey, Survey]) -> Work[str]:
        """Return the name of anything that is in the way of `path`. Rows far apart are tried first."""
        for index in sorted(range(1, len(path) - 1), key=lambda index: -(index & -index)):
            if name := (yield from self.bars_way(path[index], ends)):
                return name
        return ""
