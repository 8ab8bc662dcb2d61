"""One arm's joint space, with the rest of the robot standing still, and the collision checks in it."""

import math
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.path_kernel import FLOOR
from aim_teleop_ros.control.planning import sweep_kernel as kernel
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.planning.sweep_kernel import GAP, NEAR_GOAL, NEAR_START, ROOM
from aim_teleop_ros.control.planning.work import CALL, STEP, Work
from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.robot.clearance import CLEARANCE, MOST_HELD
from aim_teleop_ros.robot.clearance_kernel import CAPSULE
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import pose_of_row
from aim_teleop_ros.robot.kinematics_kernel import Array, forward

POINT_RADIUS = 0.012  # m; a ball at the tool point finds what stands between the fingers
FINGER_CLEARANCE = 0.002  # m that this ball and a held part keep, in place of the clearance
TIGHT = 0.001  # m beyond the clearance, which is all that the arm keeps from its own robot
_SEEN = 0.05  # m; a greater gap is not measured exactly

_sweep, _forward = direct(kernel.sweep), direct(forward)


class Hit(NamedTuple):
    row: int  # of the arm's capsule
    column: int  # of what it is too near


class Rule(NamedTuple):
    """The gaps that a path must keep from everything, in the layout that `sweep_kernel` describes."""

    table: Array
    ends: Array
    ramp: float = 0.0


class Space:
    """Checks one arm's postures and paths.

    Gaps are returned as a matrix with a row for each of the arm's capsules and a column for each thing
    that they could hit. A pair that is not watched has an infinite gap.
    """

    def __init__(self, number: int, limiter: Limiter, surroundings: Surroundings) -> None:
        self.number, self.limiter, self.surroundings = number, limiter, surroundings
        kinematics, clearance, arm = limiter.kinematics, limiter.clearance, limiter.arms[number]
        self.joints = list(limiter.joints.values())[number]
        self.bodies, self.q = kinematics.bodies, kinematics.q.copy()
        self.poses, self.reach = kinematics.poses.copy(), float(arm["reach"])
        self.last_from_tool = pose_of_row(arm["tool"])
        ours = self.bodies[self.joints]
        self.limits = np.array([ours["lower"], ours["upper"]])
        self.weights = np.maximum(ours["lever"], 0.3 * self.reach)  # m for each unit of a joint

        count = len(clearance.capsules)
        self._capsules = np.concatenate([clearance.capsules, np.zeros(1 + MOST_HELD, CAPSULE)])
        self._capsules[count:]["body"], self._capsules[count:]["arm"] = self.joints.stop - 1, number
        self._own = np.flatnonzero(self._capsules["arm"] == number)
        self.point_row = len(self._own) - MOST_HELD - 1
        self.held_rows = slice(self.point_row + 1, None)
        self._levers = np.zeros((len(self._own), len(ours)))
        for row in range(self.point_row):
            self._set_levers(row)
        self._set_capsule(
            self.point_row, self.last_from_tool.p, self.last_from_tool.p, POINT_RADIUS
        )

        self.first_solid = len(self._capsules)
        self.parts = slice(self.first_solid + surroundings.first_of_parts, None)
        self.other_arm = np.flatnonzero(~np.isin(self._capsules["arm"], (-1, number)))
        self._always = self._always_watched()
        self.watched = self._always.copy()
        self.least = np.full(self._always.shape, CLEARANCE - 0.0003)  # that a goal must keep
        real = self._capsules[self._own]
        self.least[:, self.parts] = (real["radius"] - real["bulk"])[:, None]
        self.least[self.point_row] = -np.inf
        self._survey = self.rule(np.where(self.watched, _SEEN, -np.inf))
        self._held_name, self.held_size = "", 0.0
        self._ends = np.zeros((len(self._capsules), 6))
        self._motion, self._outcome = np.zeros((len(self._own), 3)), np.zeros(3)

    def _always_watched(self) -> Array:
        watched = np.zeros((len(self._own), self.first_solid + len(self.surroundings.solids)), bool)
        rows, bodies = {int(i): row for row, i in enumerate(self._own)}, self._capsules["body"]
        for pair in self.limiter.clearance.own_pairs():
            # The further of two along the arm moves at least as fast as they close.
            ours = sorted((i for i in pair if i in rows), key=lambda i: bodies[i])
            if ours:
                other = sum(pair) - ours[-1]
                watched[rows[ours[-1]], other if other >= 0 else self.first_solid] = True
        watched[: self.point_row, self.first_solid + 1 :] = True
        watched[self.point_row, self.parts] = True
        return watched

    def _set_levers(self, row: int) -> None:
        capsule = self._capsules[self._own[row]]
        lever, body = (
            max(math.hypot(*capsule["start"]), math.hypot(*capsule["end"])),
            capsule["body"],
        )
        while body >= self.joints.start:
            record = self.bodies[body]
            if body < self.joints.stop:
                self._levers[row, body - self.joints.start] = 1.0 if record["slides"] else lever
            lever += math.hypot(*record["origin"][:3])
            lever += min(2.0, max(-record["lower"], record["upper"])) if record["slides"] else 0.0
            body = record["parent"]

    def _set_capsule(self, row: int, start: Vector, end: Vector, radius: float) -> None:
        capsule = self._capsules[self._own[row]]
        capsule["start"], capsule["end"], capsule["radius"] = start, end, radius
        capsule["bulk"] = radius - (CLEARANCE - FINGER_CLEARANCE)
        self._set_levers(row)

    def let_go(self) -> None:
        self.watched, self.held_size = self._always.copy(), 0.0
        self._survey.table[ROOM] = np.where(self.watched, _SEEN, -np.inf)

    def hold(self, index: int, tool_from_part: Pose, is_linked: bool) -> None:
        """Attach the part with that `index` to the tool, at `tool_from_part`.

        If the arm `is_linked`, the part keeps its place by the other hand.
        """
        around, part = self.surroundings, self.surroundings.parts[index]
        carried, size, enclosing = around.load(index, self.last_from_tool @ tool_from_part)
        rows = slice(self.point_row + 1, self.point_row + 1 + len(enclosing))
        for row, capsule in enumerate(enclosing, rows.start):
            self._set_capsule(row, *capsule)
        arms = self.limiter.arms if is_linked else self.limiter.arms[self.number :][:1]
        self.watched[rows, : self.first_solid] = ~self.limiter.is_in_hand(self._capsules, arms)
        self.watched[rows, self.first_solid] = self.limiter.clearance.has_table
        self.watched[rows, self.first_solid + 1 :] = True
        for each in carried:
            self.watched[:, self.first_solid :][:, around.spans[each]] = False
        self._survey.table[ROOM] = np.where(self.watched, _SEEN, -np.inf)
        # At a goal it may touch: the capsules stand out from the part by about this much.
        self.least[rows] = size.min() / 2.0 - enclosing[0][2]
        self.least[rows, self.first_solid :] += CLEARANCE - FINGER_CLEARANCE - 0.001
        self._held_name, self.held_size = part.name, float(np.linalg.norm(size))

    def look(self) -> None:
        """Take the rest of the robot to stay as it is commanded now."""
        self.q[:], self.poses[:] = self.limiter.kinematics.q, self.limiter.kinematics.poses

    def suppose(self, joints: slice, positions: Array) -> None:
        """Assume that those `joints` are at `positions`."""
        self.q[joints] = positions
        _forward(self.bodies, self.q, joints.start, self.poses)

    def tool(self, positions: Array) -> Pose:
        self.suppose(self.joints, positions)
        return pose_of_row(self.poses[self.joints.stop - 1]) @ self.last_from_tool

    def distance(self, a: Array, b: Array) -> float:
        return math.hypot(*((a - b) * self.weights).tolist())

    def length(self, path: Array) -> float:
        return float(np.linalg.norm(np.diff(path, axis=0) * self.weights, axis=1).sum())

    def names(self, hit: Hit) -> tuple[str, str]:
        links = self.limiter.clearance.links
        ours = self._held_name if hit.row > self.point_row else "the tool"
        ours = links[self._own[hit.row]] if hit.row < self.point_row else ours
        if hit.column < self.first_solid:
            return ours, links[hit.column]
        return ours, self.surroundings.names[hit.column - self.first_solid]

    def rule(self, room: Array) -> Rule:
        """Return a rule that keeps the gaps in `room` everywhere."""
        table = np.full((5, *room.shape), np.inf)
        table[ROOM] = room
        return Rule(table, np.zeros((2, len(self.weights))))

    def rule_between(self, ends: Array, gaps: tuple[Array, Array], margin: float) -> Rule:
        """Return a rule for `margin` beyond the clearance, except near `ends` whose `gaps` are less."""
        start, goal = (eased(each) for each in gaps)
        room = np.full(start.shape, CLEARANCE + TIGHT)
        room[:, self.first_solid :] = room[:, self.other_arm] = CLEARANCE + margin
        rule = self.rule(np.where(self.watched, np.minimum(room, np.maximum(start, goal)), -np.inf))
        rule.table[NEAR_START], rule.table[NEAR_GOAL] = start, goal
        return Rule(rule.table, ends, 5.0 * margin)

    @property
    def table_cost(self) -> float:
        """The planning cost of making a rule."""
        return 2 * CALL + 0.02 * self.watched.size

    def gaps(self, positions: Array) -> Work[Array]:
        yield self._step(positions[None], 0.0, 0.0, self._survey)[1] + self.table_cost / 4
        return np.where(self.watched, self._survey.table[GAP], np.inf)

    def worst(self, gaps: Array, least: Array = None) -> Hit | None:
        """Return the pair in `gaps` that is furthest short of `least`, or of what a goal must keep."""
        spare = gaps - (self.least if least is None else least)
        row, column = divmod(int(spare.argmin()), spare.shape[1])
        return Hit(row, column) if spare[row, column] < 0.0 else None

    def sweep(
        self, path: Array, rule: Rule, at: float = 0.0, until: float = math.inf
    ) -> Work[tuple[float, Hit | None]]:
        """Return the last clear place along `path`, counted in rows, and anything that blocks it there."""
        until = min(until, len(path) - 1.0)
        while True:
            at, cost = self._step(path, at, until, rule)
            _, row, column = self._outcome.tolist()
            yield cost
            if row >= 0.0 or at >= until:
                return at, Hit(int(row), int(column)) if row >= 0.0 else None

    def is_clear(self, path: Array, rule: Rule) -> Work[bool]:
        return (yield from self.sweep(path, rule))[1] is None

    def _step(self, path: Array, at: float, until: float, rule: Rule) -> tuple[float, float]:
        at = _sweep(
            np.ascontiguousarray(path),
            at,
            until,
            STEP,
            rule.ramp,
            rule.table,
            rule.ends,
            self.joints.start,
            self._own,
            self._levers,
            self.weights,
            self.bodies,
            self.q,
            self.poses,
            self._capsules,
            self._ends,
            self.surroundings.solids,
            self._motion,
            self._outcome,
        )
        return at, CALL + float(self._outcome[kernel.COST])


def eased(gaps: Array) -> Array:
    """Return `gaps` reduced slightly, so that a path may run alongside wherever the limiter would let it."""
    return gaps - np.where(gaps > FLOOR + 0.0003, 0.0002, 1e-7)
