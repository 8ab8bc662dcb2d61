"""The last stage: filtered targets to joint commands.

The stop latch and the input watchdog are here, so that the arms stop even if an earlier stage dies.
"""

import math
from collections.abc import Sequence

from aim_teleop_ros.control.fixtures import offset_from_axis
from aim_teleop_ros.control.ik.arm_drive import ArmDrive
from aim_teleop_ros.control.ik.motion_kernel import MAX_DT
from aim_teleop_ros.control.ik.solver import Goal, Solver
from aim_teleop_ros.control.ik.stop import StopLatch
from aim_teleop_ros.control.status import AWAITS_ENGAGE, CURES, IN_WORDS, ArmStatus, Status
from aim_teleop_ros.control.tick_input import RULES, TickInput
from aim_teleop_ros.control.trust import Trust
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Cause, Mode, State
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics

LONG_OVERDUE = 0.1  # s; after a longer wait for the robot's state, the arms catch up gently
RESET_PATIENCE = 2.0  # s for which a reset waits for the arms to settle


def speed_limits(mode: str, precision: bool, parameters: Parameters) -> tuple[float, float]:
    """Metres and radians a second. Where several apply, the lowest wins."""
    linear, angular = parameters.free_linear_speed, parameters.free_angular_speed
    if mode == Mode.INSERT:
        linear = min(linear, parameters.insert_linear_speed)
        angular = min(angular, parameters.insert_angular_speed)
    elif mode == Mode.ROTATE:
        angular = min(angular, parameters.rotate_angular_speed)
    if precision:
        linear = min(linear, parameters.precision_linear_speed)
        angular = min(angular, parameters.precision_angular_speed)
    return linear, angular


class ArmIk:
    """Each tick is `prepare`, then `step`. In between it is the pose filter's `Feedback`."""

    def __init__(self, robot: Robot, obstacles: Sequence[Shape] = (), rules: int = RULES) -> None:
        self._robot, self._first_rules = robot, rules == 1
        self.solver = Solver(robot, obstacles)
        self.trust = Trust(robot, self._commanded)
        self.feed = self.trust.feed
        self.stop = StopLatch()
        self.drives = {
            arm_id: ArmDrive(arm_id, robot, self.solver, self.feed) for arm_id in robot.arms
        }
        self.state = State.WAITING_FOR_ROBOT
        self.seeded = False
        self.reset_count = 0
        self.remarks: tuple[str, ...] = ()  # what whoever runs this would add to its status
        self._measured = Kinematics(robot)
        self._by_topic = self._leashed = False
        self._now = self._since_measured = 0.0
        self._overdue = -math.inf
        self._reset_since: float | None = None
        self._disputed = False
        self._targets: Targets | None = None
        self._following: dict[str, ArmTarget] = {}

    def _commanded(self) -> dict[str, float]:
        names = self._robot.commanded_joints
        return dict(zip(names, self._positions(), strict=True)) if self.seeded else {}

    def _positions(self) -> list[float]:
        positions = self.solver.all_positions()
        for drive in self.drives.values():
            positions += drive.gripper_command()
        return positions

    def prepare(self, tick: TickInput, dt: float) -> None:
        """Take in the robot's state, and act on a reset."""
        trust, now = self.trust, tick.time
        self._now, self._by_topic = now, tick.context is not None
        self._since_measured += dt
        has_news = bool(tick.context.reports if tick.context else tick.measured)
        if tick.context:
            trust.listen(tick.context, now)
        elif self._first_rules:
            trust.read(tick.measured, now, tick.restart or not self.feed.is_fresh(now), False)
        else:
            after_gap = not self.feed.is_fresh(now) or self.feed.overdue(now) > LONG_OVERDUE
            trust.read(tick.measured, now, tick.restart, after_gap)
        if trust.doubt:
            self.solver.halt()  # Braking would be a command, to a robot that may be elsewhere.
        if trust.wary and (not self._disputed or not trust.trusted):
            self.stop.awaits_engage = True
        self._disputed = trust.wary
        self._overdue = -math.inf if self._first_rules else self.feed.overdue(now)

        # A caller that has just read the robot is in step with it, and needs no leash.
        leashed = not self._first_rules and (self._by_topic or not has_news)
        if has_news:
            self.feed.pose_body(self.solver.kinematics)
        if trust.trusted and (has_news or self._by_topic):
            self._follow_state(has_news, leashed)
        if self.seeded and (leashed != self._leashed or (leashed and has_news)):
            self._leashed = leashed
            for drive in self.drives.values():
                drive.leash(leashed)
        if has_news:
            self._since_measured = 0.0
        if tick.targets and tick.targets.reset_count != self.reset_count and trust.trusted:
            self._reset(tick.targets.reset_count)

    def _follow_state(self, has_news: bool, leashed: bool) -> None:
        moved = self.trust.take_moved(self._now) if self.trust.moved else set()
        for arm_id, drive in self.drives.items():
            arm = self._robot.arms[arm_id]
            if not moved.isdisjoint(arm.joints):
                drive.seed()
            elif has_news:
                drive.watch(self._now, min(self._since_measured, 2 * MAX_DT), leashed)
            fingers_moved = arm.gripper and arm.gripper.joints[0] in moved
            if fingers_moved and not (self._first_rules and self.seeded):
                drive.seed_gripper()
        self.seeded = True

    def _reset(self, count: int) -> None:
        """The arms brake meanwhile. A state that comes by a topic may lag, so it must settle first."""
        since = self._reset_since = self._reset_since or self._now
        apart = [drive for drive in self.drives.values() if drive.has_gap(not self._first_rules)]
        ready = [drive for drive in apart if drive.has_settled or not self._by_topic]
        if len(ready) == len(apart) or self._now - since > RESET_PATIENCE:
            self.reset_count, self._reset_since = count, None
            for drive in ready:
                drive.close_gap()

    def may_follow(self, arm_id: str) -> bool:
        return self.trust.trusted and not self.stop.latched and not self.drives[arm_id].blocked

    def waits_for_state(self, arm_id: str) -> bool:
        waits = self._overdue > LONG_OVERDUE or not self.trust.trusted
        return waits and not (self._first_rules or self.stop.latched)

    def tool(self, arm_id: str) -> Pose:
        return self.solver.kinematics.pose(self._robot.arms[arm_id].tool)

    def grip(self, arm_id: str) -> float:
        return self.drives[arm_id].grip

    def seed_count(self, arm_id: str) -> int:
        return self.drives[arm_id].seed_count

    def step(
        self, filtered: Targets | None, parameters: Parameters, dt: float
    ) -> list[float] | None:
        """Positions for `robot.commanded_joints`, or None while there is nothing safe to send."""
        state = self._state(filtered, parameters.timeout)
        if state == State.TIMED_OUT and self.state == State.TRACKING:
            for drive in self.drives.values():
                drive.seed_count += 1  # A filter that was only late must not carry on as before.
        self.state, self._targets = state, filtered
        self._following, goals = {}, {}
        if state == State.TRACKING:
            self.trust.engaged()
        elif self.trust.holds_back(self._now) and self.solver.at_rest:
            return None
        # Should the robot have been reset, it must not find an old command waiting for it.
        is_absent = self._by_topic and self._overdue > LONG_OVERDUE
        if (is_absent or not self.trust.trusted) and self.solver.at_rest:
            return None
        for arm in filtered.arms if filtered and state == State.TRACKING else ():
            if filtered and self.may_follow(arm.id):
                self._following[arm.id] = arm
                if not arm.too_far and self._overdue <= 0.0:
                    limits = speed_limits(arm.mode, filtered.precision, parameters)
                    goals[arm.id] = Goal(arm.pose, arm.mode, *limits)
                    if arm.grip is not None:
                        self.drives[arm.id].move_gripper(arm.grip, min(dt, MAX_DT))
        self.solver.step(goals, dt)
        for drive in self.drives.values():
            drive.commanded_for += min(dt, MAX_DT)
        return self._positions()

    def _state(self, targets: Targets | None, timeout: float) -> State:
        if self.stop.latched:
            return State.ESTOPPED
        if not self.trust.trusted:
            return State.ROBOT_STALE if self.seeded else State.WAITING_FOR_ROBOT
        if targets is None or not targets.sender:
            return State.IDLE
        if self._now - targets.received > timeout:
            return State.TIMED_OUT
        return State.TRACKING if targets.clutch and not self.stop.awaits_engage else State.RELEASED

    def clamped(self, arm_id: str) -> tuple[str, ...]:
        if self.drives[arm_id].blocked:
            return (Cause.BLOCKED,)
        if self.state == State.TRACKING and self._overdue > LONG_OVERDUE:
            return (Cause.LATE_STATE,)
        target = self._following.get(arm_id)
        causes = (Cause.TOO_FAR,) if target and target.too_far else self.solver.causes(arm_id)
        return (*causes, Cause.DISPLACED) if self.drives[arm_id].displaced else causes

    def _message(self) -> str:
        state, targets, trust = self.state, self._targets, self.trust
        message = IN_WORDS[state]
        if trust.doubt:
            message = f"{message}. Also, " if state == State.ESTOPPED else "Not commanding: "
            message += trust.doubt
        elif not trust.trusted and state != State.ESTOPPED and self.feed.positions:
            message += f" (lacking {', '.join(self.feed.lacking(self._now))})"
        elif state == State.RELEASED and targets and targets.clutch:
            message = AWAITS_ENGAGE
        return ". ".join((message, *self.remarks))

    def status(self) -> Status:
        state, targets, arms = self.state, self._targets, {}
        if self.seeded:
            self._measured.set(self.feed.positions)
            arms = {arm_id: self._arm_status(arm_id) for arm_id in self.drives}
        owned = targets is not None and state in (State.TRACKING, State.RELEASED)
        owner = targets.owner if targets and owned else ""
        return Status(
            state.value,
            self._message(),
            owner,
            bool(targets and owned and targets.precision),
            self.reset_count,
            arms,
        )

    def _arm_status(self, arm_id: str) -> ArmStatus:
        commanded, clamped = self.tool(arm_id), self.clamped(arm_id)
        target = self._following.get(arm_id) or ArmTarget(arm_id, commanded)
        measured = self._measured.pose(self._robot.arms[arm_id].tool)
        cures = [CURES[cause].format(target.too_far) for cause in clamped]
        return ArmStatus(
            id=arm_id,
            mode=str(target.mode),
            following=arm_id in self._following and not target.too_far,
            clamped=tuple(map(str, clamped)),
            message="IK found no answer, so the arm brakes"
            if arm_id in self.solver.failed
            else "; ".join(cures),
            target=target.pose,
            commanded=commanded,
            measured=measured,
            grip=self.grip(arm_id),
            seed_count=self.seed_count(arm_id),
            fixture=target.fixture,
            fixture_offset=offset_from_axis(target.fixture_pose, measured)
            if target.fixture
            else 0.0,
        )
