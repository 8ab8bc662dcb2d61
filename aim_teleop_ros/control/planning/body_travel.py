"""The part of `travel` that moves the torso, or linked hands. Otherwise each arm travels by itself."""

from collections.abc import Callable, Mapping

import numpy as np

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.planning.backing import Grip
from aim_teleop_ros.control.planning.body_motion import BodyMotion
from aim_teleop_ros.control.planning.body_planner import THERE, Request
from aim_teleop_ros.control.planning.body_space import BodySpace
from aim_teleop_ros.control.planning.linked_planner import LinkedPlanner
from aim_teleop_ros.control.planning.planned_motion import SETBACKS
from aim_teleop_ros.control.planning.torso_planner import TorsoPlanner
from aim_teleop_ros.control.planning.work import SLICE, NoPath, Work, spend
from aim_teleop_ros.link.terms import Progress
from aim_teleop_ros.robot.kinematics_kernel import Array

PATIENCE = 2.5  # s of planning, after which there is taken to be no way
_MOST_PLANS = 6  # for one set of goals


class BodyTravel:
    """Reviews each new set of goals, and takes command of the joints for as long as it has a motion.

    Call `ask` when the goals change, and `step` in each tick in which it `is_due` and no arm is under way.
    """

    def __init__(self, body: BodySpace, grips: Callable[[], list[Grip]]) -> None:
        self._body, self._grips = body, grips
        self.motion: BodyMotion | None = None
        self.cancel()

    def cancel(self) -> None:
        self.motion, self._request, self._is_linked = None, Request({}, {}, None, False), False
        self._work: Work[BodyMotion | None] | None = None
        self._waited, self._plans, self._setbacks = 0.0, 0, 0
        self.is_due = self.will_return = False
        self.why = ""  # there is no path

    def ask(self, request: Request, is_linked: bool) -> None:
        """Review `request` once any motion that is under way has come to rest."""
        motion = self.motion
        self.cancel()
        self._request, self._is_linked, self.is_due = request, is_linked, True
        if motion and not motion.has_arrived:
            self.motion = motion
            motion.stop()

    @property
    def torso_goal(self) -> Array:
        return self.motion.torso_goal if self.motion and not self.motion.has_arrived else None

    @property
    def progress(self) -> Progress:
        if self.why:
            return Progress.NO_PATH
        if self.motion is None:
            return Progress.MOVING if self._plans > 1 else Progress.PLANNING
        return Progress.ARRIVED if self.motion.has_arrived and self._is_linked else Progress.MOVING

    def resume(self) -> None:
        """Review the goals once more, now that the arms have gone as far as they can by themselves."""
        self.is_due, self.will_return, self._plans = True, False, max(self._plans, _MOST_PLANS - 1)

    def step(self, limits: tuple[float, float], dt: float) -> Mapping[int, JointGoal]:
        """Plan or move for `dt` seconds, and return the goals of the arms that move, by number."""
        budget = SLICE - self._body.surroundings.glance()
        if self.why or (self.motion and self.motion.has_arrived):
            return {}
        if (motion := self.motion) is None:
            self._plan(budget, dt)
            return {}
        goals = motion.go(limits, budget / 2.0, dt)
        if motion.has_stopped or (motion.has_arrived and not self._is_linked):
            self.motion, self._setbacks = None, self._setbacks + bool(motion.setback)
            if self._setbacks > SETBACKS:
                self.why = motion.setback
        return goals

    def _plan(self, budget: float, dt: float) -> None:
        self._waited += dt
        if self._work is None:
            if np.abs(self._body.limiter.speeds).max() > 1e-4:
                return
            self._work, self._waited, self._plans = self._planning(), 0.0, self._plans + 1
        try:
            is_done, self.motion = spend(self._work, budget)
        except NoPath as failure:
            self._work, self.why = None, str(failure)
            return
        if is_done:
            self._work, self.is_due = None, self.motion is not None
            rest, torso = self._request.rest, self._body.limiter.kinematics.q[self._body.torso]
            is_away = rest is not None and np.abs(rest - torso).max() > THERE
            self.will_return = is_away and not self.is_due and self._plans < _MOST_PLANS

    def _planning(self) -> Work[BodyMotion | None]:
        if self._plans > _MOST_PLANS and not self._is_linked:
            return None
        kind = LinkedPlanner if self._is_linked else TorsoPlanner
        planner = kind(self._body, self._request, self._grips(), lambda: self._waited > PATIENCE)
        if (plan := (yield from planner.plan())) is None:
            return None
        motion = BodyMotion(self._body, plan)
        yield from motion.prepare()
        return motion
