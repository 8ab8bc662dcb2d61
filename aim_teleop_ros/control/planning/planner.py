"""Plans from an arm's present joints to a pose: it chooses the final posture, and a simple path to it."""

import itertools
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.planning.backing import Grip, back_out
from aim_teleop_ros.control.planning.postures import MET, Postures
from aim_teleop_ros.control.planning.search import Search, rounded, shortened
from aim_teleop_ros.control.planning.space import TIGHT, Hit, Rule, Space
from aim_teleop_ros.control.planning.work import CALL, NoPath, Work
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.kinematics_kernel import Array

MARGIN = 0.015  # m beyond the clearance, where there is room: the real arm cuts corners a little
AT_HOME = (0.0005, 0.003)  # m and rad from the home pose, which ee_state rounds
NEAR_HOME = (0.02, 0.1)  # m and rad; the posture is then home's, if it can be
DETOUR = 1.4  # times the least motion of the joints, which the tool's straight line may take
SEEDS = (16, *[64] * 14)  # for IK, in rounds
ROUNDS_IF_BARRED = 3  # more seeds would only find the same postures, if those end in the other arm
MOST_GOALS = 8  # postures that are searched for at one time


class Plan(NamedTuple):
    path: Array
    backed: int = 0  # the row at which backing out ends


class _Goal(NamedTuple):
    cost: float
    posture: Array
    gaps: Array


def is_near(a: Pose, b: Pose, within: tuple[float, float]) -> bool:
    return a.distance_to(b) <= within[0] and a.angle_to(b) <= within[1]


class Planner:
    """Makes one plan, or raises `NoPath`. It stops searching when `is_late()` returns true."""

    def __init__(
        self,
        space: Space,
        postures: Postures,
        start: Array,
        grip: Grip,
        seed: int,
        is_late: Callable[[], bool],
    ) -> None:
        self._space, self._postures, self._start, self._is_late = space, postures, start, is_late
        self._grip, self._random = grip, Random(seed)
        self._backing = start[None]
        self._start_gaps = np.zeros(0)
        self._known: list[Array] = []
        self._goals: list[_Goal] = []  # those that are clear, best first
        self._barred: list[tuple[float, Array, Hit, float]] = []  # the others, and by what gap

    def to_pose(self, goal: Pose, home: Array, may_give: bool) -> Work[Plan]:
        """Return a plan to `goal`. With `may_give`, the tool point may shift so that its direction is met."""
        space, postures = self._space, self._postures
        home_pose = space.tool(home)
        is_home = is_near(goal, home_pose, AT_HOME)
        if is_home:
            is_there = np.abs(self._start - home).max() < 1e-4
        else:
            is_there = is_near(goal, space.tool(self._start), MET)
        if is_there:
            return Plan(self._backing)
        yield from self._leave(goal)
        start, found = self._start, [home] if is_home else []
        if not is_home and is_near(goal, home_pose, NEAR_HOME):
            found = yield from postures.at(goal, home[None], home, self._known)
        yield from self._consider(found, goal)
        is_settled = is_home or bool(self._goals)
        rounds = iter(() if is_settled else SEEDS)
        yield from self._find_postures(goal, next(rounds, 0), [] if is_settled else [start, home])
        if may_give:
            goal = yield from self._give_way(goal)
        for done, count in enumerate(() if self._goals else rounds, start=2):
            yield from self._find_postures(goal, count, [])
            is_barred = any(hit.column in space.other_arm for _, _, hit, _ in self._barred)
            if self._goals or self._is_late() or (is_barred and done >= ROUNDS_IF_BARRED):
                break
        if not self._goals:
            raise self._no_posture()

        line, is_whole = yield from postures.line(start, goal)
        best = self._goals[0]
        if is_settled:
            line = np.concatenate([line, best.posture[None]])
        excess = space.length(line) - DETOUR * space.distance(start, best.posture)
        is_as_good = postures.cost(line[-1], line[-1], goal) <= best.cost
        if is_whole and is_as_good and excess < 0.05 * space.reach:
            gaps = yield from space.gaps(line[-1])
            rule = yield from self._rule(_Goal(0.0, line[-1], gaps), MARGIN)
            if not space.worst(gaps) and (yield from space.is_clear(line, rule)):
                return self._plan(line)
        return self._plan(
            (yield from self._search(lambda: self._find_postures(goal, next(rounds, 0), [])))
        )

    def aside(self, others: slice, wanted: Array) -> Work[Plan]:
        """Return a plan to a nearby posture that lets the joints `others` reach their `wanted` posture."""
        space, now = self._space, self._space.q[others].copy()
        yield from self._leave(space.tool(self._start))
        for attempt in itertools.count():
            if self._is_late():
                raise NoPath("the arms are in each other's way")
            spread = (0.1 + 0.005 * attempt) * space.reach
            posture = self._postures.random(self._start, spread, self._random)
            least = np.inf
            for share in (1.0, 0.75, 0.5, 0.25, 0.0):
                space.suppose(others, now + (wanted - now) * share)
                gaps = yield from space.gaps(posture)
                least = min(least, gaps[:, space.other_arm].min())
            if least > CLEARANCE + 2 * MARGIN and not space.worst(gaps):
                self._goals.append(_Goal(space.distance(self._start, posture), posture, gaps))
            if len(self._goals) == MOST_GOALS:
                break
        self._goals.sort(key=lambda each: each.cost)
        return self._plan((yield from self._search(None)))

    def _plan(self, path: Array) -> Plan:
        return Plan(np.concatenate([self._backing, path[1:]]), len(self._backing) - 1)

    def _leave(self, goal: Pose) -> Work[None]:
        self._backing, caught = yield from back_out(
            self._space, self._postures, self._start, self._grip, goal
        )
        if caught:
            raise NoPath("{} cannot back away from {}".format(*self._space.names(caught)))
        self._start = self._backing[-1]
        self._start_gaps = yield from self._space.gaps(self._start)

    def _find_postures(self, goal: Pose, count: int, seeds: list[Array]) -> Work[None]:
        postures, start = self._postures, self._start
        while len(seeds) < count:
            seeds.append(postures.anywhere(start, self._random))
            yield CALL
        found = yield from postures.at(goal, np.array(seeds), start, self._known)
        yield from self._consider(found, goal)

    def _consider(self, postures: list[Array], goal: Pose) -> Work[None]:
        for posture in postures:
            gaps = yield from self._space.gaps(posture)
            cost = self._postures.cost(posture, self._start, goal)
            if hit := self._space.worst(gaps):
                self._barred.append((cost, posture, hit, float(gaps[hit])))
            else:
                self._goals.append(_Goal(cost, posture, gaps))
            yield 2 * CALL
        self._goals = sorted(self._goals, key=lambda each: each.cost)[:MOST_GOALS]

    def _give_way(self, goal: Pose) -> Work[Pose]:
        """Return `goal` if a nearby posture meets it, or else the nearest pose with its direction."""
        space, start = self._space, self._start
        for posture in (yield from self._postures.giving_way(goal, start)):
            near = DETOUR * space.distance(start, posture) + 0.1 * space.reach
            pose = space.tool(posture)
            for each in self._goals:
                aim = np.dot(space.tool(each.posture).z_axis, goal.z_axis)
                if space.distance(start, each.posture) < near and aim > np.cos(MET[1]):
                    return goal
            if not space.worst(gaps := (yield from space.gaps(posture))):
                self._goals = [_Goal(self._postures.cost(posture, start, pose), posture, gaps)]
                return pose
        return goal

    def _no_posture(self) -> NoPath:
        if not self._barred:
            return NoPath("the pose is out of reach")
        space = self._space
        # The other arm may yet move, so a posture that it bars is the one to speak of.
        _, posture, hit, gap = min(
            self._barred, key=lambda each: (each[2].column not in space.other_arm, each[0])
        )
        ours, theirs = space.names(hit)
        why = f"at the pose, {ours} would be {'inside' if gap < 0.0 else 'too near'} {theirs}"
        return NoPath(why, posture if hit.column in space.other_arm else None)

    def _rule(self, goal: _Goal, margin: float) -> Work[Rule]:
        yield self._space.table_cost
        ends = np.array([self._start, goal.posture])
        return self._space.rule_between(ends, (self._start_gaps, goal.gaps), margin)

    def _search(self, find_more: Callable[[], Work[None]] | None) -> Work[Array]:
        """Return a path to one of the goal postures, trying the best one first and then smaller margins."""
        space, searches = self._space, dict[tuple[bytes, float], Search]()
        first: tuple[Hit, Array] | None = None
        for turn in itertools.count():
            for rank, goal in enumerate(self._goals[: 1 + 2 * turn]):
                for margin in (MARGIN, TIGHT) if turn < 2 else (TIGHT,):
                    if first and self._is_late():
                        hit, posture = first
                        why = f"no way was found past {space.names(hit)[1]}"
                        raise NoPath(why, posture if hit.column in space.other_arm else None)
                    if (key := (goal.posture.tobytes(), margin)) not in searches:
                        rule = yield from self._rule(goal, margin)
                        if (found := (yield from space.sweep(rule.ends, rule))[1]) is None:
                            return rule.ends
                        first = first or (found, goal.posture)
                        searches[key] = Search(space, self._postures, rule, self._random)
                    search = searches[key]
                    if (
                        path := (yield from search.grow(8 if rank else 60, self._is_late))
                    ) is not None:
                        path = yield from shortened(space, path, search.rule, self._random)
                        return (yield from rounded(space, path, search.rule))
            if find_more and turn < 3:
                yield from find_more()
        raise AssertionError
