"""Plans the motions in which more than one arm's joints take part: with the torso, or with linked hands."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.planning.backing import Grip, attach_held_part, back_out
from aim_teleop_ros.control.planning.body_space import BodySpace, Survey
from aim_teleop_ros.control.planning.planner import AT_HOME, NoPath, is_near
from aim_teleop_ros.control.planning.postures import MET, ROOMY
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.robot.kinematics_kernel import Array

THERE = 0.002  # rad within which the torso is at a posture
_SPACING = 0.025  # m in joint space between two rows
_LINKED_SPACING = 0.01  # m of a tool's motion between two rows
_LIFTS = (0.0, 0.06, 0.12, 0.2, 0.3)  # m by which a linked pair's path is pulled upward
_POSTURES = 4  # of the torso, to which a way is sought
_ALIKE = 0.1  # rad; no way is sought to a posture this near one that had none
_THOROUGH, _QUICK = 48, 8  # seeds for IK, in a usual posture of the torso and in another
_TIMINGS = (
    (1 / 3, 2 / 3),
    (0.9, 1.0),
    (0.0, 0.1),
)  # of the torso along a curve: even, early and late
_DETOURS = 4  # random curves to one goal, before the next goal's turn


class BodyPlan(NamedTuple):
    path: Array  # rows of all joints
    moving: tuple[
        int, ...
    ]  # the numbers of the arms that follow it; the others keep their tools still
    ends: tuple[Survey, Survey]
    backed: int = 0  # the row at which backing out ends


class Request(NamedTuple):
    goals: Mapping[int, Pose]  # by the arm's number
    homes: Mapping[int, Array]  # the home posture of each arm whose goal is its home pose
    rest: Array | None  # where the torso is to be if it can; None if it is to stay
    may_lean: bool  # whether it may go anywhere else


def _curve(controls: Array, count: int) -> Array:
    """Return `count` points along the cubic Bezier curve that has those four `controls`."""
    t = np.linspace(0.0, 1.0, count)[:, None]
    weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
    return sum(weight * control for weight, control in zip(weights, controls, strict=True))


class BodyPlanner:
    """Makes one plan. It stops searching when `is_late()` returns true."""

    def __init__(
        self, body: BodySpace, request: Request, grips: list[Grip], is_late: Callable[[], bool]
    ) -> None:
        self._body, self._request, self._grips, self._is_late = body, request, grips, is_late
        self._random, self._start = Random(0), body.look()
        self._moving = tuple(request.goals)
        self._survey = Survey([], [], np.zeros(0))  # of the start
        self._seeds: dict[int, list[Array]] = {number: [] for number in request.goals}
        self._backing: Array = None  # the rows in which the hands back out, once they are known
        self._why = "the limits of the arms"  # what was last in the way

    def _begin(self, is_linked: bool) -> Work[None]:
        yield from self._body.surroundings.look()
        for space, grip in zip(self._body.spaces, self._grips, strict=True):
            yield from attach_held_part(space, self._start[space.joints], grip, is_linked)
        self._survey = yield from self._body.survey(self._start)

    def _usual_postures(self) -> list[Array]:
        """Return the torso's resting posture and its present one, if that is another."""
        here, rest = self._start[self._body.torso], self._request.rest
        return [here] if rest is None or np.abs(rest - here).max() < THERE else [rest, here]

    def _other_postures(self) -> Work[Array]:
        """Return a selection of the postures that may bring the goals in reach, the best first."""
        body, request, wrists = self._body, self._request, {}
        if not request.may_lean or body.torso_postures is None or request.rest is None:
            return np.zeros((0, 0))
        for number, tool in enumerate(self._survey.tools):
            space = body.suppose(number, self._start)
            wrist = tool.inverse().apply(tuple(space.poses[space.joints.stop - 2, :3].tolist()))
            wrists[number] = request.goals.get(number, tool).apply(wrist)
        ranked = yield from body.torso_postures.ranked(wrists, request.rest)
        ranks = np.unique(np.geomspace(1, 1 + len(ranked), 120).astype(int)) - 1
        return ranked[ranks[ranks < len(ranked)]]

    def with_torso(self) -> Work[BodyPlan | None]:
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
            if self._is_late() or len(goals) == _POSTURES or len(cramped) == 3 * _POSTURES:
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
        for goal in cramped[:_POSTURES]:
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

    def _checked(self, path: Array, moving: tuple[int, ...]) -> Work[BodyPlan | None]:
        ends = (yield from self._body.survey(path[0])), (yield from self._body.survey(path[-1]))
        if self._body.bars_goal(ends[1], self._survey, moving):
            return None
        if name := (yield from self._body.bars_path(path, ends)):
            self._why = name
            return None
        return BodyPlan(path, moving, ends)

    def linked(self) -> Work[BodyPlan]:
        """Return a path along which both tools keep their relative pose. Raises `NoPath`."""
        body, start, goals = self._body, self._start, self._request.goals
        yield from self._begin(True)
        if all(is_near(self._survey.tools[number], goal, MET) for number, goal in goals.items()):
            return BodyPlan(start[None], self._moving, (self._survey, self._survey))
        postures, barred = list[Array](), "the pose is out of reach"
        for is_usual in (True, False):
            for posture in (
                self._usual_postures() if is_usual else (yield from self._other_postures())
            ):
                if len(postures) == _POSTURES or self._is_late():
                    break
                row, reaches = start.copy(), True
                row[body.torso] = posture
                for number, goal in goals.items():
                    reaches = reaches and (yield from body.reach(number, row, start, goal))
                if not reaches:
                    continue
                if why := body.bars_goal((yield from body.survey(row)), self._survey, self._moving):
                    barred = f"at the pose, {why}"
                    continue
                postures.append(posture)
                for lift in _LIFTS:
                    if plan := (yield from self._carry(posture, (0.0, 0.0, lift), vector.ZERO)):
                        return plan
        for posture in itertools.cycle(postures):
            if self._is_late():
                raise NoPath(f"no way was found past {self._why}")
            x, y, z = (
                self._random.uniform(*ends) for ends in ((-0.3, 0.3), (-0.3, 0.3), (0.03, 0.4))
            )
            if plan := (yield from self._carry(posture, (0.0, 0.0, z), (x, y, 0.0))):
                return plan
        raise NoPath(barred)

    def _carry(self, posture: Array, pull: Vector, bulge: Vector) -> Work[BodyPlan | None]:
        """Return the pair's path that is pulled by `pull` at both ends, and by `bulge` in its middle."""
        body, tools, goals = self._body, self._survey.tools, self._request.goals
        begin, end = (np.array(vector.lerp(each[0].p, each[1].p, 0.5)) for each in (tools, goals))
        turn = quaternion.multiply(goals[0].wxyz, quaternion.inverse(tools[0].wxyz))
        shift = np.array(pull) if any(pull) else (end - begin) / 3.0
        controls = np.array([begin, begin + shift, end + (pull if any(pull) else -shift), end])
        swing = quaternion.angle(turn, quaternion.NO_TURN) * max(
            0.4, tools[0].distance_to(tools[1])
        )
        leaning = np.linalg.norm((posture - self._start[body.torso]) * body.weights[body.torso])
        length = (
            np.linalg.norm(np.diff(controls, axis=0), axis=1).sum() + vector.norm(bulge) + swing
        )
        count = 3 + int(max(length, leaning) / _LINKED_SPACING)
        shares = _curve(np.array([0.0, 0.0, 1.0, 1.0]), count)
        places = _curve(controls, count) + 4.0 * shares * (1.0 - shares) * bulge
        path, back = (
            np.repeat(self._start[None], count, axis=0),
            Pose(tuple(begin.tolist())).inverse(),
        )
        path[:, body.torso] += (posture - self._start[body.torso]) * shares
        poses: dict[int, list[Pose]] = {0: [], 1: []}
        for place, share in zip(places.tolist(), shares[:, 0].tolist(), strict=True):
            motion = Pose(tuple(place), quaternion.slerp(quaternion.NO_TURN, turn, share)) @ back
            for number, each in poses.items():
                each.append(motion @ tools[number])
            yield 10.0
        if not (yield from body.lead(path, poses)):
            self._why = "the limits of the arms"
            return None
        return (yield from self._checked(path, self._moving))
