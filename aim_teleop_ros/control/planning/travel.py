"""The mode `travel` for all arms: a pose goal in, a joint goal out, and who goes first."""

from functools import partial

import numpy as np

from aim_teleop_ros.control.arm_ik import ArmIk
from aim_teleop_ros.control.ik.solver import Goal, Goals
from aim_teleop_ros.control.planning.backing import Grip
from aim_teleop_ros.control.planning.planned_motion import CHANGED, PATIENCE, Journey
from aim_teleop_ros.control.planning.planner import is_near
from aim_teleop_ros.control.planning.postures import Postures
from aim_teleop_ros.control.planning.space import Space
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.planning.work import SLICE
from aim_teleop_ros.control.state.holding import WIDE_OPEN
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics_kernel import Array

IN_PLACE = 0.02  # m from the tool; a goal there that points straight down may give way
MOST_ASIDES = 3  # for both arms together
_TRAVEL = Mode.TRAVEL.value


class Travel:
    """`guide` stands between `ik` and its solver."""

    def __init__(self, ik: ArmIk, robot: Robot, surroundings: Surroundings) -> None:
        self._ik, self._limiter, self._surroundings = ik, ik.limiter, surroundings
        self._arms: dict[str, tuple[Space, Postures, Array]] = {}
        for number, (arm_id, arm) in enumerate(robot.arms.items()):
            space = Space(number, ik.limiter, self._surroundings)
            home = np.array([robot.home[name] for name in arm.joints], float)
            self._arms[arm_id] = space, (postures := Postures(space)), home
            # Compile now, rather than in the first travel.
            for _ in (*space.gaps(home), *postures.line(home, space.tool(home))):
                pass
        self.journeys: dict[str, Journey] = {}
        self._seed_counts: dict[str, int] = {}
        self._turns: dict[str, Pose] = {}  # each arm's last goal that could give way
        self._failed_among: dict[str, tuple[Array, int]] = {}  # the joints, and the parts' moves

    def guide(self, goals: Goals, dt: float) -> Goals:
        """`goals`, with each that is to be travelled to replaced by the next step there, or by none."""
        if not self.journeys:
            for target in self._ik.following.values():
                if target.mode == _TRAVEL:
                    break
            else:
                return goals
        self._forget()
        # An arm that follows and has no goal only waits for its joint states.
        asked = {i: g for i, g in goals.items() if isinstance(g, Goal) and g.mode == _TRAVEL}
        guided = {arm_id: goal for arm_id, goal in goals.items() if arm_id not in asked}
        if dt <= 0.0 or not asked:
            return guided
        for arm_id, goal in asked.items():
            self._aim(arm_id, goal.pose)
        self._work(dt)
        for arm_id, goal in asked.items():
            if step := self.journeys[arm_id].go((goal.linear_speed, goal.angular_speed), dt):
                guided[arm_id] = step
        return guided

    def _forget(self) -> None:
        for arm_id in list(self.journeys):
            target = self._ik.following.get(arm_id)
            is_asked = target and target.mode == _TRAVEL
            if not is_asked or self._ik.seed_count(arm_id) != self._seed_counts[arm_id]:
                del self.journeys[arm_id]
                self._failed_among.pop(arm_id, None)

    def _aim(self, arm_id: str, goal: Pose) -> None:
        if (journey := self.journeys.get(arm_id)) is None:
            grip = partial(self._grip, arm_id)
            journey = self.journeys[arm_id] = Journey(*self._arms[arm_id], goal, grip)
            self._seed_counts[arm_id] = self._ik.seed_count(arm_id)
        elif not journey.aim(goal):
            return
        # A turn may have been left half way, by when the point has already given some.
        again = arm_id in self._turns and is_near(goal, self._turns.pop(arm_id), CHANGED)
        in_place = again or self._ik.tool(arm_id).distance_to(goal) < IN_PLACE
        journey.may_give = in_place and goal.z_axis[2] < -0.9999
        if journey.may_give:
            self._turns[arm_id] = goal

    def _grip(self, arm_id: str) -> Grip:
        return Grip(self._ik.holding.refresh(arm_id), self._ik.grip(arm_id) >= WIDE_OPEN)

    def _other(self, arm_id: str) -> Journey | None:
        return next((each for key, each in self.journeys.items() if key != arm_id), None)

    def _work(self, dt: float) -> None:
        budget, journeys = SLICE, self.journeys
        if any(each.is_under_way or each.failure for each in journeys.values()):
            budget -= self._surroundings.glance()
        busy = sum(each.is_planning or each.is_under_way for each in journeys.values())
        for arm_id, journey in journeys.items():
            other = self._other(arm_id)
            self._keep_order(journey, other)
            if journey.is_planning:
                journey.waited += dt
                if not (other and other.is_stopping):
                    journey.plan(budget / max(1, busy), other)
                if journey.route and other and (other.is_planning or other.failure):
                    other.start_again(min(other.waited, PATIENCE - 0.4))  # It knows more now.
            else:
                journey.watch(budget / max(2, busy))
        for arm_id, journey in journeys.items():
            if journey.failure:
                self._after_failure(arm_id, journey, self._other(arm_id))
            else:
                self._failed_among.pop(arm_id, None)

    @staticmethod
    def _keep_order(journey: Journey, other: Journey | None) -> None:
        """An arm that counted on the other's going somewhere thinks again if that is given up."""
        if journey.leader is None:
            return
        is_kept = other is not None and other.route is journey.leader and not other.is_stopping
        is_done = journey.leader.place == journey.leader.length
        if is_done or not is_kept:
            journey.leader = None
            if not is_done and journey.is_under_way:
                journey.start_again()

    def _after_failure(self, arm_id: str, journey: Journey, other: Journey | None) -> None:
        failure, space = journey.failure, journey.space
        if failure and failure.wanted is not None and other:
            if other.is_planning or other.is_stopping or (other.is_under_way and other.is_aside):
                return
            theirs = other.failure.wanted if other.failure else None
            if theirs is not None and journey.asides + other.asides < MOST_ASIDES:
                if journey.asides <= other.asides:
                    journey.step_aside(other.space.joints, theirs)
                return
        journey.why = str(failure)
        # It tries again once something has moved.
        q, moves = self._limiter.kinematics.q, self._surroundings.moves
        then, moves_then = self._failed_among.setdefault(arm_id, (space.q.copy(), moves))
        then[space.joints] = q[space.joints]
        if other and other.is_under_way:
            return
        if moves != moves_then or np.abs(q - then).max() > 0.05:
            journey.start_again()
