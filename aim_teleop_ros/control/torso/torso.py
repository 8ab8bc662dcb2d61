"""Decides in each tick whether the torso is driven, and what it is to do."""

import math
from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.solver import Goal, Goals
from aim_teleop_ros.control.planning.planner import is_near
from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.control.torso.drive import PATIENCE, TorsoDrive
from aim_teleop_ros.control.torso.steering import Steering
from aim_teleop_ros.control.torso.task_kernel import ASSIST, JOG, POSTURE
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.pose import blended
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import Reason, Remark, TorsoMode, TorsoState
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics_kernel import Array

STILL_WITHIN = (0.012, 0.06)  # m and rad, in which a hand stands still, although it trembles
# The seconds after the hands have stopped, between which an assisting torso comes to rest.
FADING = (1.35, 1.65)
# The seconds that a solution would take at top speed, above which each task starts and goes on.
_THRESHOLDS = {ASSIST: (0.02, 0.002), JOG: (0.004, 0.002), POSTURE: (1e-4, 1e-7)}
JOG_LASTS = 0.22  # s after its packet; a speed, unlike a pose, would go on until the timeout
_PRECISE = 0.25  # of its speed, at which the operator moves it with `precision`
_SETTLING = 0.3  # s of rest, after which the arms move by themselves again
_RETURN_TIME = 0.5  # s in which the command may go back to a torso that does not follow
_AT_HOME = 0.001  # rad
NOT_FOLLOWING = Remark(
    Reason.TORSO_NOT_FOLLOWING,
    "The torso does not follow its commands, so it is held; free it and reset, or set torso:=hold",
)


def check_torso_mode(mode: str, robot: Robot) -> None:
    """Raise `TeleopError` if `mode` asks for a torso that `robot` lacks."""
    if mode == TorsoMode.AUTO and not robot.torso_joints:
        raise TeleopError(
            f"torso is auto, but the profile of {robot.urdf.name} has no torso group; add one, as "
            "`aim-teleop profile` drafts it, or set torso:=hold"
        )


class Torso:
    """Takes and releases the torso, and chooses its task.

    In each tick, call `hear`, then `choose_task` and `add_idle_goals`, and `steer` after IK.
    """

    def __init__(self, robot: Robot, limiter: Limiter, feed: JointFeed) -> None:
        self._robot, self._limiter = robot, limiter
        self.drive, self._steering = TorsoDrive(robot, limiter, feed), Steering(limiter)
        self.home = self.drive.reference.copy()
        self.rest = self.home.copy()  # the posture to which it returns
        self.mode = TorsoMode.HOLD.value
        self.has_failed = False  # it has not followed, and is not driven again until a reset
        self.at_engage: tuple[float, ...] = ()
        self._engage: tuple[str, int] | None = None
        self._task: int | None = None
        self._is_moving = self._is_limited = self._is_taken_by_hand = False
        self._still_for = self._hands_still_for = self._failed_for = self._age = math.inf
        self._hands: dict[str, Pose] = {}  # where each last stood still
        self._idle: dict[str, Pose] = {}  # where each tool with no goal is to stay

    @property
    def state(self) -> TorsoState:
        if self.has_failed:
            return TorsoState.NOT_FOLLOWING
        if not self.drive.is_driven:
            return TorsoState.NOT_DRIVEN
        if self._is_limited:
            return TorsoState.LIMITED
        is_moving = self._limiter.speeds[self._limiter.torso_joints].any()
        return TorsoState.MOVING if is_moving else TorsoState.STILL

    @property
    def is_usable(self) -> bool:
        return self.drive.is_driven and not self.has_failed

    @property
    def is_active(self) -> bool:
        """Whether the torso and the arms must move as one group."""
        return self._still_for < _SETTLING

    def restart(self) -> None:
        """Start again from the measured joints, as after a reset. A torso that failed is tried again."""
        self.rest, self.has_failed, self._engage = self.home.copy(), False, None
        self._still_for, self._is_moving, self._hands, self._idle = math.inf, False, {}, {}
        if self.drive.is_driven:
            self.drive.take()

    def hear(self, targets: Targets | None, is_tracking: bool, mode: str, now: float) -> None:
        """Take or release the torso, as the `mode` and the operator's `targets` require at `now`."""
        is_left_alone = mode == self.mode == TorsoMode.HOLD and not (
            self.drive.is_driven or self.at_engage
        )
        if is_left_alone and not (targets and _asks_for_torso(targets)):
            return
        drive, self._age = self.drive, now - targets.received if targets else math.inf
        if mode != self.mode:
            self.mode, self.has_failed, self._is_taken_by_hand = mode, False, False
        if is_tracking and targets:
            self._is_taken_by_hand |= _asks_for_torso(targets)
        elif self._is_taken_by_hand and np.abs(drive.reference - self.home).max() < _AT_HOME:
            self._is_taken_by_hand = False
        is_wanted = (mode == TorsoMode.AUTO or self._is_taken_by_hand) and not self.has_failed
        if is_wanted and not drive.is_driven:
            drive.take()
        elif drive.is_driven and not (is_wanted or self.is_active or self._limiter.moves_torso):
            drive.release()
        engage = (targets.owner, targets.clutch_count) if targets and targets.clutch else None
        if engage != self._engage:
            self._engage, self.at_engage = engage, ()
        if engage and drive.is_driven and not self.at_engage:
            self.at_engage = tuple(drive.reference.tolist())

    def give_way(self, mode: str) -> None:
        """In hold, leave the torso to a conflicting publisher, so that the conflict can end."""
        if mode == TorsoMode.HOLD and self.drive.is_driven:
            self.mode, self._is_taken_by_hand = mode, False
            self.drive.release()

    def watch(self, dt: float, is_limited: bool, parameters: Parameters) -> None:
        """Check by new joint states, `dt` seconds after the last, that the driven torso follows."""
        drive = self.drive
        drive.watch(dt, self._is_moving, parameters.max_following_error if is_limited else None)
        if parameters.drive_sags and self.at_engage and not (self.is_active or self.has_failed):
            drive.correct(dt)
        drive.set_bounds(self._steering.bounds)
        if drive.stalled_for > PATIENCE + parameters.drive_delay and not self.has_failed:
            self.has_failed, self._failed_for, self._is_taken_by_hand = True, 0.0, False

    def choose_task(
        self, targets: Targets | None, goals: Goals, planned: Array, is_travelling: bool, dt: float
    ) -> None:
        """Choose what the torso does for the next `dt` seconds.

        Args:
            targets: The operator's, or None if the torso may not move.
            goals: Those of the arms that follow.
            planned: The torso's next posture on a planned path, or None.
            is_travelling: Whether an arm plans or follows a path, which counts on the torso to stay.
            dt: The tick's seconds.
        """
        record, before = self._steering.record, self._task
        self._task, self._is_limited, self._still_for = None, False, self._still_for + dt
        self._failed_for += dt
        if targets is None or not self.drive.is_driven:
            self._hands, self._idle, self._hands_still_for = {}, {}, math.inf
        elif self.has_failed:
            if self._failed_for < _RETURN_TIME:
                self._aim_at(self.drive.stuck_at, 0.0, dt)
        elif planned is not None:
            self._aim_at(planned, math.inf, dt)
            self._still_for = 0.0
        elif is_travelling:
            self._is_limited = _asks_for_torso(targets)
            self._hands, self._hands_still_for = {}, math.inf
        elif targets.torso_joints:
            self._aim_at(targets.torso_joints, None if before == POSTURE else 0.0, dt)
            self.rest = self.drive.reference.copy()
        elif targets.torso_lift or targets.torso_turn:
            self._task = JOG if self._age <= JOG_LASTS else None
            record["lift"], record["turn"] = targets.torso_lift, targets.torso_turn
            record["pace"] = _PRECISE if targets.precision else 1.0
            self._hands_still_for = math.inf
        elif self.mode == TorsoMode.AUTO and (pace := self._assisting_pace(goals, dt)):
            self._task, record["pace"] = ASSIST, pace
        if before == JOG or (self.is_active and record["task"] == JOG):
            self.rest = self.drive.reference.copy()
        self._is_moving &= self._task == before

    def _aim_at(self, posture: Sequence[float], speed: float | None, dt: float) -> None:
        """Go to `posture`, which moves at that share of the top `speed`; None has it estimated."""
        steering, tops = self._steering, self._limiter.kinematics.bodies["speed"]
        if speed is None:
            moved = (np.abs(posture - steering.goal) / tops[self._limiter.torso_joints]).max()
            speed = steering.record["goal_speed"] * math.exp(-dt / 0.1) + min(moved, 0.1) / 0.1
        self._task, steering.goal[:] = POSTURE, posture
        steering.record["goal_speed"], steering.record["pace"] = speed, 1.0

    def _assisting_pace(self, goals: Goals, dt: float) -> float:
        """Return the share of its speed that the torso may use. It moves only while a hand does."""
        self._hands_still_for += dt
        for arm_id, goal in goals.items():
            if not isinstance(goal, Goal):
                return 0.0
            if not is_near(goal.pose, self._hands.setdefault(arm_id, goal.pose), STILL_WITHIN):
                self._hands[arm_id], self._hands_still_for = goal.pose, 0.0
            elif FADING[0] < self._hands_still_for < FADING[1]:  # Find the middle of its trembling.
                self._hands[arm_id] = blended(self._hands[arm_id], goal.pose, min(1.0, 10.0 * dt))
        return min(1.0, max(0.0, (FADING[1] - self._hands_still_for) / (FADING[1] - FADING[0])))

    def add_idle_goals(
        self, goals: dict[str, Goal | JointGoal], limits: tuple[float, float]
    ) -> None:
        """Give each arm that has none of `goals` that of keeping its tool still, while the torso moves."""
        if not self._limiter.moves_torso:
            self._idle = {}
            return
        for arm_id, arm in self._robot.arms.items():
            if arm_id in goals:
                self._idle.pop(arm_id, None)
                continue
            if arm_id not in self._idle:
                self._idle[arm_id] = self._limiter.kinematics.pose(arm.tool)
            goals[arm_id] = Goal(self._idle[arm_id], Mode.FREE, *limits)

    def steer(self, is_loaded: bool, dt: float) -> None:
        """Add the torso's motion to the limiter's next step. It stays while an arm `is_loaded`."""
        if (task := self._task) is None:
            return
        steering, limiter, size = self._steering, self._limiter, 0.0
        if not is_loaded or self.has_failed:
            steering.record["task"], steering.record["is_linked"] = task, limiter.is_linked
            if task == ASSIST:
                steering.goal[:] = self.rest
            size = steering.solve(dt)
        self._is_moving = size > _THRESHOLDS[task][self._is_moving]
        self._is_limited = task == JOG and not self._is_moving
        if self._is_moving:
            self._still_for = 0.0
            if limiter.moves_torso:
                steering.apply()
                arms = limiter.arms  # An arm must not give up on its goal while help is on the way.
                np.minimum(arms["still_for"], arms["patience"] / 2.0, out=arms["still_for"])


def _asks_for_torso(targets: Targets) -> bool:
    return bool(targets.torso_lift or targets.torso_turn or targets.torso_joints)
