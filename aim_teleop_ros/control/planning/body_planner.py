"""What the planners of the torso and of linked hands share: the request, the start and the checks."""

from collections.abc import Callable, Mapping
from random import Random
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.planning.backing import Grip, attach_held_part
from aim_teleop_ros.control.planning.body_space import BodySpace, Survey
from aim_teleop_ros.control.planning.work import Work
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.kinematics_kernel import Array

THERE = 0.002  # rad within which the torso is at a posture
POSTURES = 4  # of the torso, to which a way is sought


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


class BodyPlanner:
    """The base of a planner that makes one plan. It stops searching when `is_late()` returns true."""

    def __init__(
        self, body: BodySpace, request: Request, grips: list[Grip], is_late: Callable[[], bool]
    ) -> None:
        self._body, self._request, self._grips, self._is_late = body, request, grips, is_late
        self._random, self._start = Random(0), body.look()
        self._moving = tuple(request.goals)
        self._survey = Survey([], [], np.zeros(0))  # of the start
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

    def _checked(self, path: Array, moving: tuple[int, ...]) -> Work[BodyPlan | None]:
        ends = (yield from self._body.survey(path[0])), (yield from self._body.survey(path[-1]))
        if self._body.bars_goal(ends[1], self._survey, moving):
            return None
        if name := (yield from self._body.bars_path(path, ends)):
            self._why = name
            return None
        return BodyPlan(path, moving, ends)
