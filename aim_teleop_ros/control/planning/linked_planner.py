"""Plans a path along which linked hands keep their relative pose, with the torso if it may help."""

import itertools
import math

import numpy as np

from aim_teleop_ros.control.planning.body_planner import POSTURES, BodyPlan, BodyPlanner
from aim_teleop_ros.control.planning.planner import is_near
from aim_teleop_ros.control.planning.postures import MET
from aim_teleop_ros.control.planning.work import NoPath, Work
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.robot.kinematics_kernel import Array

_LINKED_SPACING = 0.01  # m of a tool's motion between two rows
RIGID_WITHIN = (0.025, 0.1)  # m and rad by which a goal may miss the place that the link gives it
_LIFTS = (0.0, 0.04, 0.08, 0.13, 0.2)  # m by which a linked pair may rise on its way


def _eased(shares: Array) -> Array:
    """Return `shares`, clipped to the range 0 to 1, with a smooth start and end."""
    return (1.0 - np.cos(np.pi * np.clip(shares, 0.0, 1.0))) / 2.0


class LinkedPlanner(BodyPlanner):
    """Tries the straight line, then paths that rise and cross, and then random detours."""

    def plan(self) -> Work[BodyPlan]:
        """Return a path along which both tools keep their relative pose. Raises `NoPath`."""
        body, start, goals = self._body, self._start, self._request.goals
        yield from self._begin(True)
        if all(is_near(self._survey.tools[number], goal, MET) for number, goal in goals.items()):
            return BodyPlan(start[None], self._moving, (self._survey, self._survey))
        first, second = self._survey.tools
        if not is_near(goals[0] @ first.inverse() @ second, goals[1], RIGID_WITHIN):
            raise NoPath("linked hands cannot be at both poses at once")
        postures, barred = list[Array](), "the pose is out of reach"
        for is_usual in (True, False):
            for posture in (
                self._usual_postures() if is_usual else (yield from self._other_postures())
            ):
                if len(postures) == POSTURES or self._is_late():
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
                    if plan := (yield from self._carry(posture, lift, vector.ZERO)):
                        return plan
        for posture in itertools.cycle(postures):
            if self._is_late():
                raise NoPath(f"no way was found past {self._why}")
            x, y, z = (
                self._random.uniform(*ends) for ends in ((-0.2, 0.2), (-0.2, 0.2), (0.0, 0.3))
            )
            if plan := (yield from self._carry(posture, z, (x, y, 0.0))):
                return plan
        raise NoPath(barred)

    def _carry(self, posture: Array, lift: float, bulge: Vector) -> Work[BodyPlan | None]:
        """Return the pair's path that rises by `lift` metres, crosses with that `bulge`, and comes down."""
        body, tools, goals = self._body, self._survey.tools, self._request.goals
        begin, end = (np.array(vector.lerp(each[0].p, each[1].p, 0.5)) for each in (tools, goals))
        turn = quaternion.multiply(goals[0].wxyz, quaternion.inverse(tools[0].wxyz))
        swing = quaternion.angle(turn, quaternion.NO_TURN) * max(
            0.4, tools[0].distance_to(tools[1])
        )
        leaning = math.hypot(*(posture - self._start[body.torso]) * body.weights[body.torso])
        across = max(math.dist(begin, end) + 2.0 * vector.norm(bulge) + swing, leaning)
        length = across + 2.0 * lift  # The three parts overlap a little, which rounds the corners.
        count = 3 + int(1.5 * length / _LINKED_SPACING)
        along = np.linspace(0.0, length, count)[:, None]
        shares = _eased((along - 0.6 * lift) / (length - 1.2 * lift))
        heights = lift * _eased(np.minimum(along, length - along) / (lift + 1e-9))
        places = (
            begin
            + (end - begin) * shares
            + 4.0 * shares * (1.0 - shares) * bulge
            + heights * vector.Z
        )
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
