"""Compares one arm's commands with its measured joints, restarts them, and moves its gripper."""

import math
from collections.abc import Mapping

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.state.joint_feed import STALE_AFTER, JointFeed
from aim_teleop_ros.control.state.stillness import Stillness
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.grasp import SQUEEZE

RESEED_ERROR = 0.02  # rad from the command, above which a reset re-seeds
DRIVEN = 0.01  # rad from the seed, above which the arm has been driven
BLOCKED_ERROR = 0.3  # rad
BLOCKED_TIME = 0.5  # s
HEADWAY = 0.02  # rad in that time, with which an arm is merely lagging
DISPLACED_ERROR = 0.08  # rad from the command at rest, beyond the sag
SETTLED = 0.5  # s for which command and arm must have stood still, to be sure that neither lags
MAX_SAG = 0.1  # rad, until a reset has shown that there is more
# A position drive moves at its error divided by its lag, which is 95 ms in the simulators. So a command
# that is ahead of a joint by at most this time at top speed cannot make it exceed that speed.
ERROR_TIME = 0.102  # s
MIN_ERROR_LIMIT = 0.15  # rad; a slow joint must still have room to sag


class ArmDrive:
    def __init__(self, arm_id: str, robot: Robot, limiter: Limiter, feed: JointFeed) -> None:
        self._id, self._limiter, self._feed = arm_id, limiter, feed
        self._joints = [robot.urdf.joints[name] for name in robot.arms[arm_id].joints]
        self._gripper = robot.arms[arm_id].gripper
        top = robot.profile.limits.joint_speed
        self._longest = [
            max(MIN_ERROR_LIMIT, ERROR_TIME * min(top, each.speed)) for each in self._joints
        ]
        self._error_limits = self._longest
        self._seed: list[float] | None = None
        self._driven = False
        self._suspect: tuple[int, float] | None = None  # a far joint, and where it was then
        self._suspect_for = 0.0
        self._stillness = Stillness()  # of the command and the arm together
        self._sag: list[float] | None = None  # where it came to rest from its seed
        self._sag_bound = MAX_SAG
        self.commanded_for = 0.0  # s since the seed for which commands have really been sent
        self.seed_count = 0
        self.blocked = self.displaced = False
        self.last_measured: list[float] = []  # as of the last `seed` or `watch`
        self._reported_at = -math.inf
        self.report_timing = (0.0, 0.0)  # s from the report before to that one, and from it to now
        self.contact = ""  # how the arm presses, in words, while its force is being bounded
        self.gripper_position: float | None = None

    def measured(self) -> list[float]:
        """Return the measured joints, without any whole turns that the driver's wrapping has added."""
        command = self._limiter.positions(self._id)
        return [self._unwrapped(i, command[i]) for i in range(len(command))]

    def _unwrapped(self, index: int, command: float) -> float:
        joint = self._joints[index]
        value = self._feed.positions[joint.name]
        if joint.kind == "prismatic" or abs(value - command) < math.pi:
            return value
        near = command + math.remainder(value - command, math.tau)
        if self._seed is not None and abs(near - command) < 2 * BLOCKED_ERROR:
            return near
        if joint.lower - 0.1 <= value <= joint.upper + 0.1:
            return value
        middle = (joint.lower + joint.upper) / 2.0
        return middle + math.remainder(value - middle, math.tau)

    def seed(self) -> None:
        """Restart the arm's command from its measured joints."""
        self._seed = self.last_measured = self.measured()
        self._limiter.seed(self._id, self._seed)
        self._driven = self.blocked = self.displaced = False
        self._suspect, self._sag, self._stillness = None, None, Stillness()
        self.commanded_for = 0.0
        self.seed_count += 1

    def seed_gripper(self) -> None:
        """Restart the gripper's command from its measured position. That releases the squeeze on any part."""
        if self._gripper:
            self.gripper_position = self._feed.positions[self._gripper.joints[0]]

    def _errors(self) -> list[float]:
        pairs = zip(self.measured(), self._limiter.positions(self._id), strict=True)
        return [value - command for value, command in pairs]

    @property
    def furthest_joint(self) -> tuple[str, float]:
        """The name of the joint that is furthest from its command, and its error."""
        error, index = max((abs(error), i) for i, error in enumerate(self._errors()))
        return self._joints[index].name, error

    def _beyond_sag(self, errors: list[float]) -> float:
        """Return the largest of `errors`, less the sag that the arm had when it first stood still."""
        if self._sag is None:
            return max(0.0, max(map(abs, errors)) - self._sag_bound)
        return max([abs(error - sag) for error, sag in zip(errors, self._sag, strict=True)])

    def measured_less_sag(self) -> dict[str, float]:
        """Return the measured joints, less the sag with which the arm first stood."""
        sags = self._sag or [0.0] * len(self._joints)
        joints = zip(self._joints, self.measured(), sags, strict=True)
        return {joint.name: position - sag for joint, position, sag in joints}

    def has_gap(self) -> bool:
        """Return whether the arm is far enough from its command for a reset to restart it.

        Sag does not count, or each reset would lower the arm again.
        """
        if self._driven:
            return self.blocked or max(map(abs, self._errors())) > RESEED_ERROR
        return self.blocked or self._beyond_sag(self._errors()) > RESEED_ERROR

    def close_gap(self) -> None:
        self._sag_bound = max(MAX_SAG, max(map(abs, self._errors())) + RESEED_ERROR)
        self.seed()

    @property
    def has_settled(self) -> bool:
        return self.still_for >= SETTLED

    @property
    def still_for(self) -> float:
        """The seconds for which both the arm and its command have stood still."""
        return self._stillness.seconds

    def limit_following_error(self, most: float) -> None:
        """From now on, keep each joint's command within `most` of its measured position."""
        self._error_limits = [min(each, most) for each in self._longest]

    def bound_command(self, on: bool) -> None:
        """Apply the following-error limit around the last measured joints if `on`, and otherwise lift it."""
        self._limiter.bound_command(self._id, self.measured() if on else None, self._error_limits)

    def watch(self, now: float, dt: float, is_limited: bool, time_scale: float) -> None:
        """Compare new measurements with the command, `dt` seconds after the last ones."""
        command, measured = self._limiter.positions(self._id), self.measured()
        self.last_measured = measured
        before, self._reported_at = self._reported_at, self._feed.times[self._joints[0].name]
        interval = min(self._reported_at - before, STALE_AFTER)
        self.report_timing = interval * time_scale, (now - self._reported_at) * time_scale
        errors = [value - asked for value, asked in zip(measured, command, strict=True)]
        if self._seed and not self._driven:
            self._driven = math.dist(self._seed, command) > DRIVEN
        self._stillness.update(command + measured, now)
        has_sagged = self.has_settled and self.commanded_for >= SETTLED
        if self._sag is None and (self._driven or has_sagged):
            bound = 0.0 if self._driven else self._sag_bound
            self._sag = [min(bound, max(-bound, error)) for error in errors]
        if self.displaced or self.has_settled:
            self.displaced = self._beyond_sag(errors) > DISPLACED_ERROR / (1 + self.displaced)
        self._watch_for_block(measured, errors, dt, is_limited)

    def _watch_for_block(
        self, measured: list[float], errors: list[float], dt: float, is_limited: bool
    ) -> None:
        limits = self._error_limits if is_limited else [math.inf] * len(errors)
        share, index = max(
            [(abs(e) / min(BLOCKED_ERROR, 0.98 * limits[i]), i) for i, e in enumerate(errors)]
        )
        if share <= (0.5 if self.blocked else 1.0):
            self.blocked, self._suspect = False, None
            return
        if self._suspect:
            joint, before = self._suspect
            command = self._limiter.positions(self._id)[joint]
            if abs(before - command) - abs(measured[joint] - command) < HEADWAY:
                self._suspect_for += dt
                self.blocked |= self._suspect_for >= BLOCKED_TIME
                return
        self._suspect, self._suspect_for = (index, measured[index]), 0.0

    @property
    def grip(self) -> float:
        if self._gripper is None or self.gripper_position is None:
            return 1.0
        return self._gripper.grip(self.gripper_position)

    @property
    def squeezes(self) -> bool:
        """Whether the fingers stay further open than they are asked to be."""
        if self._gripper is None:
            return False
        return (
            self._gripper.grip(self._feed.positions[self._gripper.joints[0]]) > self.grip + SQUEEZE
        )

    def ease_fingers(self, share: float) -> None:
        """If something has forced the fingers shut, move their command that `share` of the way too."""
        if self._gripper and self.gripper_position is not None:
            measured = self._feed.positions[self._gripper.joints[0]]
            if self._gripper.grip(measured) < self.grip - SQUEEZE:
                self.gripper_position += (measured - self.gripper_position) * share

    def take_over_gripper(self, command: Mapping[str, float]) -> None:
        """Take over the gripper from another program's `command`, so that nothing is dropped."""
        if self._gripper:
            self.gripper_position = command.get(self._gripper.joints[0], self.gripper_position)

    def move_gripper(self, grip: float, dt: float) -> None:
        if self._gripper and self.gripper_position is not None:
            goal, reach = self._gripper.position(grip), (self._gripper.speed or math.inf) * dt
            if dt > 0.0:
                position = self.gripper_position
                self.gripper_position = min(position + reach, max(position - reach, goal))

    def gripper_command(self) -> list[float]:
        """Return the commanded position of each of the gripper's joints."""
        if self._gripper is None or self.gripper_position is None:
            return []
        return [self.gripper_position] * len(self._gripper.joints)
