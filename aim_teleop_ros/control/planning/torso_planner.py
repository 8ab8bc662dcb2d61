"""Chooses where the torso is to be for some arms' goals, and plans its way there with those arms."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from aim_teleop_ros.control.planning.backing import Grip, back_out
from aim_teleop_ros.control.planning.body_planner import POSTURES, BodyPlan, BodyPlanner, Request
from aim_teleop_ros.control.planning.body_space import BodySpace
from aim_teleop_ros.control.planning.planner import AT_HOME, is_near
from aim_teleop_ros.control.planning.postures import MET, ROOMY
from aim_teleop_ros.control.planning.work import CALL, NoPath, Work
from aim_teleop_ros.robot.kinematics_kernel import Array

_SPACING = 0.025  # m in joint space between two rows
_ALIKE = 0.1  # rad; no way is sought to a posture this near one that had none
_THOROUGH, _QUICK = 48, 8  # seeds for IK, in a usual posture of the torso and in another
_TIMINGS = (
    (1 / 3, 2 / 3),
    (0.9, 1.0),
    (0.0, 0.1),
)  # of the torso along a curve: even, early and late
_DETOURS = 4  # random curves to one goal, before the next goal's turn


def _curve(controls: Array, count: int) -> Array:
    """Return `count` points along the cubic Bezier curve that has those four `controls`."""
    t = np.linspace(0.0, 1.0, count)[:, None]
    weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
    return sum(weight * control for weight, control in zip(weights, controls, strict=True))


class TorsoPlanner(BodyPlanner):
    """Prefers the resting posture, then the present one, and then the least lean that serves."""

    def __init__(
        self, body: BodySpace, request: Request, grips: list[Grip], is_late: Callable[[], bool]
    ) -> None:
        super().__init__(body, request, grips, is_late)
        self._seeds: dict[int, list[Array]] = {number: [] for number in request.goals}
        self._backing: Array = None  # the rows in which the hands back out, once they are known

    def plan(self) -> Work[BodyPlan | None]:
        """Return the torso's next motion, or None if the arms are to travel by themselves, for now.

        Raises `NoPath` if the goals need the torso to be where no way leads.
        """
        yield from self._begin(False)
        *away, here = self._usual_postures()
        goals: list[Array] = []
        if away and (goal := (yield from self._goal_at(away[0], _THOROUGH))) is not None:
            goals.append(goal)
            if plan := (yield from self._way_to(goal)):
                return plan
        if (yield from self._goal_at(here, _THOROUGH)) is not None:
            return None
        cramped: list[Array] = []  # Such a goal would leave the hand no room to go on from there.
        for posture in (yield from self._other_postures()):
            if self._is_late() or len(goals) == POSTURES or len(cramped) == 3 * POSTURES:
                break
            if any(
                np.abs(posture - each[self._body.torso]).max() < _ALIKE for each in goals + cramped
            ):
                continue
            if (goal := (yield from self._goal_at(posture, _QUICK))) is None:
                continue
            (cramped if self._is_cramped(goal) else goals).append(goal)
            if goals and goals[-1] is goal and (plan := (yield from self._way_to(goal))):
                return plan
        for goal in cramped[:POSTURES]:
            if plan := (yield from self._way_to(goal)):
                return plan
        for goal in itertools.cycle(goals + cramped):
            if self._is_late():
                raise NoPath(f"no way was found past {self._why}")
            if plan := (yield from self._travel_to(goal, self._random_bends)):
                return plan
        return None

    def _is_cramped(self, row: Array) -> bool:
        spaces = (self._body.spaces[number] for number in self._moving)
        return any((np.abs(row[each.joints] - each.limits) < ROOMY).any() for each in spaces)

    def _goal_at(self, posture: Array, seeds: int) -> Work[Array | None]:
        """Return a clear row with the torso at `posture` and each tool where it is to be, if there is one."""
        body, start, row = self._body, self._start, self._start.copy()
        row[body.torso] = posture
        for number, tool in enumerate(self._survey.tools):
            if number not in self._moving and not (yield from body.reach(number, row, start, tool)):
                return None
        choices = []
        for number in self._moving:
            choices.append((yield from self._postures_of(number, row, seeds)))
        for postures in itertools.islice(itertools.product(*choices), 8):
            for number, each in zip(self._moving, postures, strict=True):
                row[body.spaces[number].joints] = each
            if not body.bars_goal((yield from body.survey(row)), self._survey, self._moving):
                return row
        return None

    def _postures_of(self, number: int, row: Array, count: int) -> Work[list[Array]]:
        """Return the postures in which one arm meets its goal with the torso as in `row`; the best first."""
        space, postures = self._body.suppose(number, row), self._body.postures[number]
        goal, start = self._request.goals[number], self._start[space.joints]
        home = self._request.homes.get(number)
        if home is not None and is_near(space.tool(home), goal, AT_HOME):
            return [home]
        seeds = [start, *self._seeds[number][-4:]]
        while len(seeds) < count:
            seeds.append(postures.anywhere(start, self._random))
            yield CALL
        found = yield from postures.at(goal, np.array(seeds), start, [])
        self._seeds[number] += found
        return sorted(found, key=lambda each: postures.cost(each, start, goal))

    def _way_to(self, goal: Array) -> Work[BodyPlan | None]:
        """Return a simple plan that takes the torso to where it is in `goal`, and the arms too if it can."""
        start, tools, torso = self._start, self._survey.tools, self._body.torso
        if not all(is_near(tools[n], pose, MET) for n, pose in self._request.goals.items()):
            for bends in (self._simple_bends, self._random_bends):
                if plan := (yield from self._travel_to(goal, bends)):
                    return plan
        leaning = start.copy()
        leaning[torso] = goal[torso]
        for bends in itertools.islice(self._simple_bends(start, leaning), 2):
            if plan := (yield from self._along(np.array([start, *bends, leaning]), ())):
                return plan
        return None

    def _travel_to(
        self, goal: Array, choices: Callable[[Array, Array], Iterator[Array]]
    ) -> Work[BodyPlan | None]:
        """Return a plan to `goal` that backs out, and then takes a curve with one of those `choices`."""
        if self._backing is None:
            self._backing = yield from self._back_out()
        backing = self._backing
        for bends in choices(backing[-1], goal):
            if plan := (
                yield from self._along(np.array([backing[-1], *bends, goal]), self._moving)
            ):
                path = np.concatenate([backing, plan.path[1:]])
                return plan._replace(path=path, backed=len(backing) - 1)
        return None

    def _back_out(self) -> Work[Array]:
        """Return the rows in which each hand in turn backs out from between parts, as far as its arm can."""
        rows = self._start[None]
        for number, goal in self._request.goals.items():
            space, postures = self._body.suppose(number, rows[-1]), self._body.postures[number]
            path, _ = yield from back_out(
                space, postures, rows[-1, space.joints], self._grips[number], goal
            )
            more = np.repeat(rows[-1:], len(path) - 1, axis=0)
            more[:, space.joints] = path[1:]
            rows = np.concatenate([rows, more])
        return rows

    def _simple_bends(self, start: Array, goal: Array) -> Iterator[Array]:
        """Yield a curve's two inner controls: straight, by way of the resting posture, and retimed."""
        torso = self._body.torso
        for timing in _TIMINGS:
            bends = start + np.outer(np.subtract(1.0, timing[::-1]), goal - start)
            bends[:, torso] = (start + np.outer(timing, goal - start))[:, torso]
            yield bends
            if timing == _TIMINGS[0]:  # The envelope is curved, so a straight line may leave it.
                bends = bends.copy()
                bends[:, torso] += 0.2 * (self._request.rest - bends[:, torso])
                yield bends

    def _random_bends(self, start: Array, goal: Array) -> Iterator[Array]:
        body, random = self._body, self._random
        for _ in range(_DETOURS):
            bends = random.choice(list(self._simple_bends(start, goal)))
            for number, bend in itertools.product(self._moving, bends):
                space = body.spaces[number]
                spread = random.uniform(0.05, 1.0) * space.reach
                bend[space.joints] = body.postures[number].random(
                    bend[space.joints], spread, random
                )
            yield bends

    def _along(self, controls: Array, moving: tuple[int, ...]) -> Work[BodyPlan | None]:
        """Return the curve with those four `controls`, if it is clear with the other tools kept still."""
        body = self._body
        length = np.linalg.norm(np.diff(controls, axis=0) * body.weights, axis=1).max()
        path = _curve(controls, 3 + int(3.0 * length / _SPACING))
        yield 5 * CALL
        for number in moving:  # This is much quicker than working out the other arm's part first.
            if name := (yield from body.bars_arm(number, path[4:-4:8])):
                self._why = name
                return None
        idle = {
            n: [tool] * len(path) for n, tool in enumerate(self._survey.tools) if n not in moving
        }
        if not (yield from body.lead(path, idle)):
            self._why = "the reach of the tool that stays still" if len(idle) == 1 else self._why
            return None
        return (yield from self._checked(path, moving))
