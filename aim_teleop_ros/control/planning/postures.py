"""Inverse kinematics for the planner: the postures at a pose, and those along a straight line to it."""

import math
from random import Random

import numpy as np

from aim_teleop_ros.control.planning.reach_kernel import reach
from aim_teleop_ros.control.planning.space import Space
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics_kernel import Array

MET = (0.0003, 0.005)  # m and rad from a pose
INSIDE = 1e-4  # rad inside its limits, where a joint may end
ROOMY = 0.15  # rad from a limit, within which a posture is liked less
GIVE = 0.15  # m by which the point of a turn may give way
_SAME = 0.02  # m in joint space, between two answers that are one
_LINE_STEP = (0.01, 0.04)  # m and rad
_JUMP = 0.25  # rad in one such step, which is a swing through a singularity
_SEEDS_AT_ONCE, _STEPS_AT_ONCE = 4, 16

_reach = direct(reach)


class Postures:
    def __init__(self, space: Space) -> None:
        self._space, n = space, len(space.weights)
        self._limits = space.limits + np.array([[INSIDE], [-INSIDE]])
        self._turns = space.bodies["slides"][space.joints] == 0
        self._scratch = np.zeros((n + 1, 7)), np.zeros((n, n))
        turn = 0.25 * space.reach
        self._even = np.array([1.0, 1.0, 1.0, turn, turn, turn])
        self._point_first = self._even * (1.0, 1.0, 1.0, 0.01, 0.01, 0.005)
        self._direction_first = self._even * (0.02, 0.02, 0.02, 1.0, 1.0, 0.01)
        self._is_short = n < 6  # Such an arm meets the point, and the orientation as it can.

    def solve(
        self, goals: Array, joints: Array, weights: Array, limits: Array, chained: bool = False
    ) -> Work[Array]:
        """Move each row of `joints` to its row of `goals`, and return the errors that `reach` leaves."""
        space, errors = self._space, np.zeros((len(goals), 3))
        robot = space.number, space.limiter.arms, space.bodies, space.q, space.poses
        yield CALL + _reach(goals, joints, errors, chained, weights, limits, *robot, *self._scratch)
        return errors

    def _meets(self, errors: Array) -> Array:
        return (errors[:, 0] < MET[0]) & (self._is_short | (errors[:, 2] < MET[1]))

    def random(self, around: Array, spread: float, random: Random) -> Array:
        """Return a random posture with each joint within its limits and `spread` metres of `around`."""
        reach = np.minimum(spread / self._space.weights, math.pi)
        low = np.maximum(self._limits[0], around - reach)
        high = np.minimum(self._limits[1], around + reach)
        return low + (high - low) * [random.random() for _ in low]

    def anywhere(self, around: Array, random: Random) -> Array:
        """Return a random posture from the whole range, with each joint within one turn near `around`."""
        low, high = self._limits
        middle = np.minimum(np.maximum(around, low + math.pi), high - math.pi)
        return self.random(middle, math.inf, random)

    def at(self, goal: Pose, seeds: Array, start: Array, known: list[Array]) -> Work[list[Array]]:
        """Return the postures at `goal` that `seeds` lead to and that are new, and add them to `known`."""
        found, goals = [], np.array([goal.p + goal.wxyz] * _SEEDS_AT_ONCE)
        for i in range(0, len(seeds), _SEEDS_AT_ONCE):
            joints = seeds[i : i + _SEEDS_AT_ONCE].copy()
            for weights in (self._even, self._point_first)[: 1 + self._is_short]:
                errors = yield from self.solve(goals[: len(joints)], joints, weights, self._limits)
            for posture in joints[self._meets(errors)]:
                posture = self._unwound(posture, start)
                if (
                    not known
                    or np.abs((known - posture) * self._space.weights).max(1).min() > _SAME
                ):
                    known.append(posture)
                    found.append(posture)
                yield 2 * CALL
        return found

    def near(self, seed: Array, goal: Pose) -> Work[Array | None]:
        """Return the posture at `goal` that `seed` leads to, if it leads to one."""
        joints, weights = seed[None].copy(), self._point_first if self._is_short else self._even
        errors = yield from self.solve(
            np.array([goal.p + goal.wxyz]), joints, weights, self._limits
        )
        yield CALL
        return joints[0] if self._meets(errors)[0] else None

    def _unwound(self, posture: Array, start: Array) -> Array:
        nearest = posture + math.tau * np.round((start - posture) / math.tau)
        fits = self._turns & (self._limits[0] <= nearest) & (nearest <= self._limits[1])
        return np.where(fits, nearest, posture)

    def cost(self, posture: Array, start: Array, goal: Pose) -> float:
        """Return the distance from `start` to `posture`, plus penalties for limits and a missed turn."""
        space = self._space
        spare = np.minimum(posture - space.limits[0], space.limits[1] - posture)
        cramped = float(np.maximum(0.0, ROOMY - spare).sum())
        missed = space.tool(posture).angle_to(goal) if self._is_short else 0.0
        missed += 0.1 * (missed > MET[1])
        return space.distance(start, posture) + space.reach * (cramped + 20.0 * missed)

    def giving_way(self, goal: Pose, start: Array) -> Work[list[Array]]:
        """Return postures near `start` that point as `goal` does, as near its position as possible."""
        found = []
        for spare in (ROOMY / 2.0, INSIDE):
            low, high = self._space.limits
            spares = np.minimum(spare, (high - low) / 4.0)
            limits = np.array([low + spares, high - spares])
            goals, joints = np.array([goal.p + goal.wxyz]), start[None].copy()
            for weights in (self._even, self._direction_first):
                errors = yield from self.solve(goals, joints, weights, limits)
            if errors[0, 0] < GIVE and errors[0, 1] < MET[1]:
                found.append(joints[0])
        return found

    def line(
        self, start: Array, goal: Pose, step: float = _LINE_STEP[0]
    ) -> Work[tuple[Array, bool]]:
        """Return the path from `start` on which the tool goes straight at `goal`, and if it arrives."""
        tool = self._space.tool(start)
        steps = max(tool.distance_to(goal) / step, tool.angle_to(goal) / _LINE_STEP[1])
        shares = np.linspace(0.0, 1.0, 2 + int(steps))[1:]
        weights, path = self._point_first if self._is_short else self._even, [start[None]]
        for i in range(0, len(shares), _STEPS_AT_ONCE):
            goals = np.array(
                [
                    vector.lerp(tool.p, goal.p, share)
                    + quaternion.slerp(tool.wxyz, goal.wxyz, share)
                    for share in shares[i : i + _STEPS_AT_ONCE].tolist()
                ]
            )
            yield 3 * CALL + 5.0 * len(goals)
            last = path[-1][-1:]
            joints = np.repeat(last, len(goals), axis=0)
            errors = yield from self.solve(goals, joints, weights, self._limits, chained=True)
            smooth = np.abs(np.diff(joints, axis=0, prepend=last)).max(axis=1) < _JUMP
            if not (good := smooth & self._meets(errors)).all():
                return np.concatenate([*path, joints[: good.argmin()]]), False
            path.append(joints)
        return np.concatenate(path), True
