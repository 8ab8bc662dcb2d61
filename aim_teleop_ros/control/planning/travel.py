"""Runs the mode `travel` for all arms: it turns destinations into joint goals and decides who goes first."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.backing import Grip
from aim_teleop_ros.control.planning.body_planner import Request
from aim_teleop_ros.control.planning.body_space import BodySpace
from aim_teleop_ros.control.planning.body_travel import BodyTravel
from aim_teleop_ros.control.planning.planned_motion import CHANGED, PATIENCE, PlannedMotion
from aim_teleop_ros.control.planning.planner import AT_HOME, is_near
from aim_teleop_ros.control.planning.postures import Postures
from aim_teleop_ros.control.planning.space import Space
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.planning.work import SLICE
from aim_teleop_ros.control.state.holding import WIDE_OPEN, Holding
from aim_teleop_ros.control.torso.torso import Torso
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Progress, TorsoMode
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics_kernel import Array

IN_PLACE = 0.02  # m from the tool; a goal there that points straight down may give way
MOST_ASIDES = 3  # for both arms together


class Travel:
    """Plans and follows a path for each arm that has a destination."""

    def __init__(
        self,
        robot: Robot,
        limiter: Limiter,
        drives: Mapping[str, ArmDrive],
        holding: Holding,
        surroundings: Surroundings,
        torso: Torso | None,
    ) -> None:
        self._robot, self._limiter, self._drives = robot, limiter, drives
        self._holding, self._surroundings = holding, surroundings
        self.goal_ids: dict[str, int | None] = {}  # of the destinations that `motions` are for
        self._arms: dict[str, tuple[Space, Postures, Array]] = {}
        for number, (arm_id, arm) in enumerate(robot.arms.items()):
            space = Space(number, limiter, self._surroundings)
            home = np.array([robot.home[name] for name in arm.joints], float)
            self._arms[arm_id] = space, (postures := Postures(space)), home
            # Compile now, rather than in the first travel.
            for _ in (*space.gaps(home), *postures.line(home, space.tool(home))):
                pass
        body = BodySpace(limiter, [(space, postures) for space, postures, _ in self._arms.values()])
        self._body = BodyTravel(body, lambda: [self._grip(arm_id) for arm_id in self._arms])
        self._torso, self._homes = torso, {arm_id: robot.home_pose(arm_id) for arm_id in robot.arms}
        self._circumstances: tuple[object, ...] = ()  # that the motions were planned for
        self._is_unreviewed = False
        self.motions: dict[str, PlannedMotion] = {}
        self._seed_counts: dict[str, int] = {}
        self._turns: dict[str, Pose] = {}  # each arm's last goal that could give way
        self._failed_among: dict[str, tuple[Array, int]] = {}  # the joints, and the parts' moves

    @property
    def is_running(self) -> bool:
        return bool(self.motions)

    @property
    def is_busy(self) -> bool:
        """Whether any arm has neither arrived nor found that it has no path."""
        ended = Progress.ARRIVED, Progress.NO_PATH
        return any(self.progress(arm_id)[0] not in ended for arm_id in self.motions)

    @property
    def torso_goal(self) -> Array:
        """The torso's posture for this tick, if it is on a planned path; or else None."""
        return self._body.torso_goal

    def progress(self, arm_id: str) -> tuple[Progress, str]:
        """Return the progress of an arm's commanded motion, and why it has no path if it has none."""
        if (motion := self.motions.get(arm_id)) is None:
            return Progress.PLANNING, ""
        body = self._body
        if body.is_due and not motion.is_under_way:
            return body.progress, body.why
        if body.will_return and motion.progress == Progress.ARRIVED:
            return Progress.MOVING, ""
        return motion.progress, motion.why

    def step(
        self,
        destinations: Mapping[str, tuple[ArmTarget, tuple[float, float]]],
        dt: float,
        is_linked: bool,
    ) -> dict[str, JointGoal]:
        """Return the next `dt` seconds' goal for each arm that has a path so far.

        `destinations` gives each travelling arm's target, with its linear and angular speed limits.
        """
        body, torso = self._body, self._torso
        circumstances = is_linked, bool(torso and torso.is_usable), torso and torso.mode
        has_changed, self._circumstances = circumstances != self._circumstances, circumstances
        is_new = has_changed
        for arm_id in list(self.motions):
            has_restarted = self._drives[arm_id].seed_count != self._seed_counts[arm_id]
            if has_restarted or has_changed or arm_id not in destinations:
                del self.motions[arm_id]
                self._failed_among.pop(arm_id, None)
                if body.is_due:  # Its plan had this arm in it.
                    body.cancel()
                    is_new = True
        if not destinations:
            body.cancel()
        if dt <= 0.0 or not destinations:
            self._is_unreviewed |= is_new
            return {}
        for arm_id, (target, _) in destinations.items():
            self.goal_ids[arm_id] = target.goal_id
            is_new |= self._aim(arm_id, target.pose)
        if (is_new or self._is_unreviewed) and (is_linked or circumstances[1]):
            body.ask(
                self._request({arm: target.pose for arm, (target, _) in destinations.items()}),
                is_linked,
            )
        self._is_unreviewed = False
        motions = self.motions.values()
        if body.will_return and all(each.has_arrived or each.why for each in motions):
            body.resume()
        if body.is_due and not any(each.is_under_way for each in motions):
            return self._step_body(min(limits for _, limits in destinations.values()), dt)
        self._work(dt)
        steps = {arm: self.motions[arm].go(limits, dt) for arm, (_, limits) in destinations.items()}
        return {arm_id: goal for arm_id, goal in steps.items() if goal}

    def _request(self, goals: Mapping[str, Pose]) -> Request:
        """Return what the whole body is asked for. A goal at an arm's home brings the torso home too."""
        numbers, torso = {arm_id: n for n, arm_id in enumerate(self._arms)}, self._torso
        homes = {
            numbers[arm_id]: self._arms[arm_id][2]
            for arm_id, goal in goals.items()
            if is_near(goal, self._homes[arm_id], AT_HOME)
        }
        by_number = {numbers[arm_id]: goal for arm_id, goal in goals.items()}
        if torso is None or not torso.is_usable:
            return Request(by_number, homes, None, False)
        if homes:
            torso.rest = torso.home.copy()
        assists = torso.mode == TorsoMode.AUTO
        return Request(by_number, homes, torso.rest if assists or homes else None, assists)

    def _step_body(self, limits: tuple[float, float], dt: float) -> dict[str, JointGoal]:
        goals, arm_ids = self._body.step(limits, dt), list(self._arms)
        for motion in self.motions.values() if self._body.motion else ():
            motion.start_again()  # It will find that it is there, or go the rest of the way.
            motion.why, motion.has_arrived = "", self._body.progress == Progress.ARRIVED
        return {arm_ids[number]: goal for number, goal in goals.items()}

    def _aim(self, arm_id: str, goal: Pose) -> bool:
        """Set an arm's `goal` for this tick, and return whether it is a new one."""
        if (motion := self.motions.get(arm_id)) is None:
            grip = partial(self._grip, arm_id)
            motion = self.motions[arm_id] = PlannedMotion(*self._arms[arm_id], goal, grip)
            self._seed_counts[arm_id] = self._drives[arm_id].seed_count
        elif not motion.aim(goal):
            return False
        # A turn may have been left half way, by when the point has already given some.
        again = arm_id in self._turns and is_near(goal, self._turns.pop(arm_id), CHANGED)
        tool = self._limiter.kinematics.pose(self._robot.arms[arm_id].tool)
        in_place = again or tool.distance_to(goal) < IN_PLACE
        motion.may_give = in_place and goal.z_axis[2] < -0.9999
        if motion.may_give:
            self._turns[arm_id] = goal
        return True

    def _grip(self, arm_id: str) -> Grip:
        held, jointed = self._holding.refresh(arm_id), self._holding.held_on_joint(arm_id)
        return Grip(held, self._drives[arm_id].grip >= WIDE_OPEN, jointed.name if jointed else "")

    def _other(self, arm_id: str) -> PlannedMotion | None:
        return next((each for key, each in self.motions.items() if key != arm_id), None)

    def _work(self, dt: float) -> None:
        budget, motions = SLICE, self.motions
        if any(each.is_under_way or each.failure for each in motions.values()):
            budget -= self._surroundings.glance()
        busy = sum(each.is_planning or each.is_under_way for each in motions.values())
        for arm_id, motion in motions.items():
            other = self._other(arm_id)
            self._keep_order(motion, other)
            if motion.is_planning:
                motion.waited += dt
                if not (other and other.is_stopping):
                    motion.plan(budget / max(1, busy), other)
                if motion.route and other and (other.is_planning or other.failure):
                    other.start_again(
                        min(other.waited, PATIENCE - 0.4)
                    )  # The other arm now knows this one's route.
            else:
                motion.watch(budget / max(2, busy))
        for arm_id, motion in motions.items():
            if motion.failure:
                self._after_failure(arm_id, motion, self._other(arm_id))
            else:
                self._failed_among.pop(arm_id, None)

    @staticmethod
    def _keep_order(motion: PlannedMotion, other: PlannedMotion | None) -> None:
        """Plan `motion` again if it counted on a move that the `other` arm has since given up."""
        if motion.leader is None:
            return
        is_kept = other is not None and other.route is motion.leader and not other.is_stopping
        is_done = motion.leader.place == motion.leader.length
        if is_done or not is_kept:
            motion.leader = None
            if not is_done and motion.is_under_way:
                motion.start_again()

    def _after_failure(
        self, arm_id: str, motion: PlannedMotion, other: PlannedMotion | None
    ) -> None:
        failure, space = motion.failure, motion.space
        if failure and failure.wanted is not None and other:
            if other.is_planning or other.is_stopping or (other.is_under_way and other.is_aside):
                return
            theirs = other.failure.wanted if other.failure else None
            if theirs is not None and motion.asides + other.asides < MOST_ASIDES:
                if motion.asides <= other.asides:
                    motion.step_aside(other.space.joints, theirs)
                return
        motion.why = str(failure)
        # It tries again once something has moved.
        q, moves = self._limiter.kinematics.q, self._surroundings.moves
        then, moves_then = self._failed_among.setdefault(arm_id, (space.q.copy(), moves))
        then[space.joints] = q[space.joints]
        if other and other.is_under_way:
            return
        if moves != moves_then or np.abs(q - then).max() > 0.05:
            motion.start_again()
