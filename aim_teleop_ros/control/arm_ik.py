"""The last stage of control, which turns tool targets into joint commands when the supervisor allows."""

import math
from collections.abc import Mapping, Sequence

from aim_teleop_ros.control.carried_part import CarriedPart
from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.drives.bounds import is_gentle, why_unbounded
from aim_teleop_ros.control.drives.guard import ContactGuard
from aim_teleop_ros.control.drives.known import KnownDrives
from aim_teleop_ros.control.drives.model import drive_model
from aim_teleop_ros.control.drives.samples import Samples
from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT
from aim_teleop_ros.control.ik.solver import Goals, Solver
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.planning.travel import Travel
from aim_teleop_ros.control.reporting.reference import Reference, driver_of
from aim_teleop_ros.control.safety.supervisor import Supervisor
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.control.state.trust import Phase
from aim_teleop_ros.control.targeting.goals import speed_limits
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.torso.torso import Torso, check_torso_mode
from aim_teleop_ros.control.whole_body import WholeBody
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.answers import Drives
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Remark, State
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array

RESET_PATIENCE = 2.0  # s for which a reset waits for the arms to settle


class ArmIk:
    """Runs the supervisor, IK, the contact guard and drive compensation.

    Call `prepare` and then `step` in each tick. Between the two, the pose filter reads it as its
    `Feedback`.
    """

    def __init__(self, robot: Robot, solver: Solver, surroundings: Surroundings) -> None:
        self._robot = robot
        self.solver, self.limiter = solver, solver.limiter
        self.supervisor = Supervisor(robot, self._commanded)
        self._trust, self._feed = self.supervisor.trust, self.supervisor.feed
        self.drives = {
            arm_id: ArmDrive(arm_id, robot, self.limiter, self._feed) for arm_id in robot.arms
        }
        self._samples = Samples(robot, solver.kinematics, self._feed, self.drives)
        self._known: KnownDrives | None = None
        self._surroundings = surroundings
        known = surroundings.frames, surroundings.parts, surroundings.fixtures
        self.holding = Holding(*known, self._feed.positions, self.grip)
        self._guard = ContactGuard(robot, solver, self.drives, None, surroundings, self.holding)
        self._gentle: dict[str, bool] = {}  # whether each arm that follows is in a gentle mode
        self.force_remark: Remark | None = None  # why force is not bounded, if it is not
        self._parameters = Parameters()
        self.seeded = False
        self.reset_count = 0
        self.squeeze = 0.0  # N between linked hands
        self._spare = Kinematics(robot)  # for joints other than those commanded
        self._by_topic = self._is_limited = self._was_silent = False
        self._now = self._since_measured = 0.0
        self._time_scale = 1.0
        self._reset_since: float | None = None
        self.following: dict[str, ArmTarget] = {}  # in the last step
        self.torso = Torso(robot, self.limiter, self._feed) if robot.torso_joints else None
        self.travel = Travel(
            robot, self.limiter, self.drives, self.holding, surroundings, self.torso
        )
        carried = CarriedPart(self.limiter, self.holding, surroundings, self._measured_tool)
        self.body = WholeBody(robot, self.limiter, self.drives, self.travel, self.torso, carried)

    def configure(self, parameters: Parameters) -> None:
        """Apply the drive settings in `parameters`. Raises `TeleopError` if they do not fit the robot."""
        check_torso_mode(parameters.torso, self._robot)
        self._parameters, model = parameters, drive_model(parameters, self._robot)
        if model != (self._known and self._known.model):
            self._known = model and KnownDrives(self._robot, self.limiter, self.drives, model)
            self._guard = ContactGuard(
                self._robot, self.solver, self.drives, self._known, self._surroundings, self.holding
            )
        self._guard.configure(parameters)
        self.force_remark = why_unbounded(self._robot, parameters)
        self.limiter.scale_speeds(parameters.speed_scale)
        for drive in self.drives.values():
            drive.limit_following_error(parameters.max_following_error)

    def _commanded(self) -> dict[str, float]:
        """Return the joint positions at which the last command would bring the robot to rest."""
        if not self.seeded:
            return {}
        known = self._known
        places = known.compensation.resting_places() if known else self.limiter.kinematics.q
        return dict(zip(self.joint_names, self._command(places), strict=True))

    def _command(self, places: Array, is_sent: bool = True) -> list[float]:
        """Return the position of each of `joint_names`, given the `places` of all bodies' joints."""
        positions: list[float] = places[self.limiter.arm_joints].tolist()
        for drive in self.drives.values():
            positions += drive.gripper_command()
        if torso := self.body.driven_torso:
            correction = torso.drive.correction if is_sent else 0.0
            positions += (places[self.limiter.torso_joints] + correction).tolist()
        return positions

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The joints that are commanded at present."""
        robot = self._robot
        return robot.commanded_joints + (robot.torso_joints if self.body.driven_torso else ())

    @property
    def torso_at_engage(self) -> tuple[float, ...]:
        return self.torso.at_engage if self.torso else ()

    @property
    def _is_frozen(self) -> bool:
        """Whether drive corrections are frozen, as from a stop or a conflict until the next engage."""
        return self.supervisor.interruptions.needs_deliberate_engage

    def prepare(self, tick: TickInput, dt: float) -> None:
        """Read the robot's state from `tick`, which is `dt` seconds after the last, and act on any reset."""
        if tick.sent_instead:
            for drive in self.drives.values():
                drive.take_over_gripper(tick.sent_instead)
        self.supervisor.hear(tick)
        self._was_silent = self._samples.sent is None
        self._samples.ticked(tick.time, dt, tick.time_scale)
        trust = self._trust
        self._now, self._by_topic = tick.time, tick.context is not None
        self._since_measured += dt
        self._time_scale = tick.time_scale
        if self._known:
            self._known.predict(dt)
        has_news = bool(tick.context.reports if tick.context else tick.measured)
        if trust.doubt:
            self.limiter.halt()  # Braking would be a command, to a robot that may be elsewhere.
            if self._known:
                self._known.drop_feed_forward()

        # A caller that has just read the robot is in step with it, so no following-error limit applies.
        is_limited = self._by_topic or not has_news
        if has_news:
            self._feed.pose_body(self.solver.kinematics, self.body.driven_torso is not None)
        if trust.trusted and (has_news or self._by_topic):
            self._follow_state(has_news, is_limited)
        if self.seeded and (is_limited != self._is_limited or (is_limited and has_news)):
            self._is_limited = is_limited
            for drive in self.drives.values():
                drive.bound_command(is_limited)
        if has_news:
            self._since_measured = 0.0
            self._guard.hear_joints()
        if tick.targets and tick.targets.reset_count != self.reset_count and trust.trusted:
            self._reset(tick.targets.reset_count)
        if self.torso and self.seeded and trust.trusted:
            is_tracking = self.supervisor.state == State.TRACKING
            self.torso.hear(tick.targets, is_tracking, self._parameters.torso, tick.time)
        elif self.torso and trust.phase is Phase.COMMAND_CONFLICT:
            self.torso.give_way(self._parameters.torso)

    def _follow_state(self, has_news: bool, is_limited: bool) -> None:
        moved = self._trust.take_moved(self._now) if self._trust.moved else set()
        dt = min(self._since_measured, 2 * MAX_DT)
        for arm_id, drive in self.drives.items():
            arm = self._robot.arms[arm_id]
            if not moved.isdisjoint(arm.joints):
                drive.seed()
                self._restart(arm_id)
            elif has_news:
                drive.watch(self._now, dt, is_limited, self._time_scale)
            if arm.gripper and arm.gripper.joints[0] in moved:
                drive.seed_gripper()
        if (
            self.torso
            and moved
            and not moved.isdisjoint(self._robot.arm_joints + self._robot.torso_joints)
        ):
            self._restart_torso(self.torso)
        elif has_news and (torso := self.body.driven_torso):
            torso.watch(dt, is_limited, self._parameters)
        if has_news:
            self.holding.hear_joints(self._now)
        if self._known and has_news:
            self._known.watch(dt, self._parameters, self._is_frozen or self._was_silent)
        self.seeded = True

    def _restart(self, arm_id: str) -> None:
        self._guard.arms[arm_id].forget()
        if self._known:
            self._known.restart(arm_id)

    def _restart_torso(self, torso: Torso) -> None:
        if self.limiter.moves_torso:
            self.limiter.halt()  # The arms' speeds were in step with the torso's.
        torso.restart()

    def _reset(self, count: int) -> None:
        """Carry out reset number `count`.

        Joint states from a topic may lag, so the arms must settle first.
        """
        since = self._reset_since = self._reset_since or self._now
        apart = [arm for arm, drive in self.drives.items() if drive.has_gap()]
        ready = [arm for arm in apart if self.drives[arm].has_settled or not self._by_topic]
        if len(ready) == len(apart) or self._now - since > RESET_PATIENCE:
            self.reset_count, self._reset_since = count, None
            for arm_id in ready:
                self.drives[arm_id].close_gap()
                self._restart(arm_id)
            if self.torso and self.torso.has_failed:
                self._restart_torso(self.torso)

    def may_follow(self, arm_id: str) -> bool:
        return self.supervisor.allows_motion and not self.drives[arm_id].blocked

    def waits_for_state(self, arm_id: str) -> bool:
        return self.supervisor.waits_for_state

    def tool(self, arm_id: str) -> Pose:
        return self.solver.kinematics.pose(self._robot.arms[arm_id].tool)

    def tools_at(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        self._spare.set(positions)
        return {arm_id: self._spare.pose(arm.tool) for arm_id, arm in self._robot.arms.items()}

    def _measured_tool(self, arm_id: str) -> Pose:
        return self.tools_at(self._feed.positions)[arm_id]

    def sample(self) -> Drives | None:
        return self._samples.latest()

    def grip(self, arm_id: str) -> float:
        return self.drives[arm_id].grip

    def step(
        self, tick: TickInput, tools: Sequence[ArmTarget], parameters: Parameters, dt: float
    ) -> list[float] | None:
        """Return the next positions of `joint_names`, or None if none are safe to send."""
        if parameters is not self._parameters:
            self.configure(parameters)
        known = self._known
        supervisor, targets = self.supervisor, tick.targets
        if targets and tick.filtered:
            supervisor.watch_earlier_stages(targets, parameters.timeout)
        state = supervisor.judge(targets, parameters.timeout, self.seeded)
        self.following, self._gentle = {}, {}
        if supervisor.wants_silence and self._is_at_rest:
            self.body.stage.forget_joint_goals()
            self._guard.pause()
            return None

        is_late, body, step = supervisor.overdue > 0.0, self.body, min(dt, MAX_DT)
        followed = targets if state == State.TRACKING else None
        for arm in tools if followed else ():
            if self.may_follow(arm.id):
                self.following[arm.id] = arm
                if arm.grip is not None and not is_late:
                    self.drives[arm.id].move_gripper(arm.grip, step)
        self.following = body.link_targets(targets, self.following, step)
        for arm in self.following.values():
            if not arm.too_far:
                self._gentle[arm.id] = is_gentle(arm.mode, bool(targets and targets.precision))
        self.squeeze = known.squeeze() if known and body.link else 0.0
        if body.link and self.following and not (is_late or self.travel.is_running):
            body.link.ease(self.squeeze, parameters.squeeze_force, step)
        goals = body.goals(followed, self.following, parameters, dt, is_late)
        if tick.joint_goals and not is_late:
            goals |= self._joint_goals(tick.joint_goals, parameters, step)
        self.solver.step(goals, dt, self._restrain)
        for drive in self.drives.values():
            drive.commanded_for += step
        if known:
            known.step(dt, self._is_frozen, self._feed.lateness(self._now) * self._time_scale)
        places = known.compensation.published if known else self.limiter.kinematics.q
        self._samples.sent = sent = self._command(places)
        return sent

    def _restrain(self, goals: Goals, dt: float) -> None:
        """Run the contact guard and steer the torso, unless the joint states are late or in doubt."""
        if self.supervisor.overdue <= 0.0 and self._trust.trusted:
            self._guard.step(goals.keys() - self.solver.failed, self._gentle, min(dt, MAX_DT))
            if torso := self.body.driven_torso:
                torso.steer(self._known is not None and self._known.is_loaded, min(dt, MAX_DT))
        else:
            self._guard.pause()

    def reference(self) -> Reference | None:
        """Return the reference after the last step, or None if that step had nothing to send."""
        if self._samples.sent is None:
            return None
        positions = self._command(self.limiter.kinematics.q, is_sent=False)
        following, targets = self.following, self.supervisor.targets
        is_driving = following or self.limiter.speeds[self.limiter.torso_joints].any()
        return Reference(
            dict(zip(self.joint_names, positions, strict=True)),
            [str(following[arm].mode) if arm in following else "" for arm in self.drives],
            driver_of(targets.inputs) if targets and is_driving else "",
            self._known.loads if self._known else [],
        )

    @property
    def _is_at_rest(self) -> bool:
        return self.limiter.at_rest and not (
            self._known and self._known.compensation.has_feed_forward
        )

    def _joint_goals(
        self, wanted: Mapping[str, float], parameters: Parameters, dt: float
    ) -> dict[str, JointGoal]:
        """Return a goal from `wanted` for each arm that follows no sender, and move that arm's gripper."""
        goals, limits = {}, speed_limits(Mode.FREE, False, parameters)
        for arm_id, arm in self._robot.arms.items():
            if arm_id in self.following or not self.may_follow(arm_id):
                continue
            if all(name in wanted for name in arm.joints):
                goals[arm_id] = JointGoal([wanted[name] for name in arm.joints], *limits)
            if arm.gripper and math.isfinite(at := wanted.get(arm.gripper.joints[0], math.nan)):
                self.drives[arm_id].move_gripper(arm.gripper.grip(at), dt)
        return goals
