"""Takes command of the torso and gives it up, and watches whether it follows."""

import numpy as np

from aim_teleop_ros.control.drives.arm_drive import ERROR_TIME
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics_kernel import Array

# Each distance is in rad, or in m for a sliding joint.
_FOLLOWED = 0.003  # that the torso must have moved, to have been seen to follow
_SAG = 0.003  # within which a torso is taken to be at its last command
_PROBE = 0.0008  # by which the command leads a torso that has yet to be seen to follow
_LEAD = 0.012  # the same, once it has been
_CREEP = 0.001  # a second, by which that grows while the torso does not move, in case it sticks
_LEAD_TIME = 0.3  # s of the measured speed that are added to it
_HEADWAY = 0.0003
_CLOSE_ENOUGH, _CORRECTING = 0.00002, 2.0  # The second is the share of the sag removed in a second.
PATIENCE = 0.5  # s without headway, besides any delay, after which the torso does not follow


class TorsoDrive:
    """The arms make up for the torso's commanded motion, so a torso that stays behind moves the tools.

    The command therefore leads the measured joints only by as much as their own motion justifies.
    """

    def __init__(self, robot: Robot, limiter: Limiter, feed: JointFeed) -> None:
        self._names, self._limiter, self._feed = robot.torso_joints, limiter, feed
        self.reference: Array = limiter.kinematics.q[limiter.torso_joints]  # a view
        self._last_command = self.reference.copy()
        self._longest = ERROR_TIME * limiter.kinematics.bodies["speed"][limiter.torso_joints]
        self.is_driven = self._has_followed = False
        # `measured` leaves out the sag with which the torso last stood.
        self.measured, self._sag, self._start, self._mark = np.zeros((4, len(self._names)))
        self.correction = np.zeros(len(self._names))  # added to the command, to make up for sag
        self._speed = self.stalled_for = 0.0
        self.lead = _PROBE

    def _read(self) -> Array:
        return np.array([self._feed.positions[name] for name in self._names])

    def take(self) -> None:
        """Start the command from the measured joints. Sag does not count, or each start would add to it."""
        measured = self._read()
        has_sagged = np.abs(measured - self._last_command).max() < _SAG
        self._place(self._last_command if has_sagged else measured)
        self._sag, self.correction = measured - self.reference, self.correction * has_sagged
        self.measured = self._start = self._mark = self.reference.copy()
        self.is_driven, self._has_followed, self._speed, self.stalled_for = True, False, 0.0, 0.0
        self.lead, self._limiter.arms["is_carried"] = _PROBE, True

    def release(self) -> None:
        """Stop commanding the torso. IK then takes it as it is measured."""
        self.is_driven, self._last_command = False, self.reference.copy()
        self._limiter.arms["is_carried"] = False
        self._limiter.command_bounds[self._limiter.torso_joints] = -np.inf, np.inf
        self._place(self._read())

    def _place(self, positions: Array) -> None:
        self.reference[:], self._limiter.speeds[self._limiter.torso_joints] = positions, 0.0
        self._limiter.kinematics.update()

    @property
    def error(self) -> float:
        """How far the joint that is furthest from its command was measured to be."""
        return float(np.abs(self.reference - self.measured).max())

    @property
    def stuck_at(self) -> Array:
        """Where a torso that does not follow is to be commanded."""
        return self.measured if self._has_followed else self._start

    def watch(self, dt: float, is_asked: bool, most_error: float | None) -> None:
        """Compare new measurements with the command, `dt` seconds after the last ones.

        `is_asked` says whether the torso has a motion to make. `most_error` is the following-error limit,
        if that applies.
        """
        before, self.measured = self.measured, self._read() - self._sag
        speed = np.abs(self.measured - before).max() / max(dt, 0.004)
        self._speed += (speed - self._speed) * min(1.0, dt / 0.04)
        error = self.error
        is_behind = error > (0.75 * _PROBE if is_asked and not self._has_followed else 0.75 * _LEAD)
        headway = np.abs(self.reference - self._mark).max() - error
        if headway > _HEADWAY or not is_behind:
            self._mark, self.stalled_for = self.measured, 0.0
        else:
            self.stalled_for += dt
        if not self._has_followed:
            self._has_followed = np.abs(self.measured - self._start).max() > _FOLLOWED
        least = _LEAD if self._has_followed else _PROBE
        self.lead = least + _CREEP * self.stalled_for + _LEAD_TIME * self._speed
        bounds = self._limiter.command_bounds[self._limiter.torso_joints]
        most = np.inf if most_error is None else np.minimum(self._longest, most_error)
        bounds[:, 0], bounds[:, 1] = self.measured - most, self.measured + most

    def correct(self, dt: float) -> None:
        """Take `dt` seconds' step toward removing the sag of a torso whose reference is at rest."""
        sag = self._read() - self.reference
        if _CLOSE_ENOUGH < np.abs(sag).max() < _SAG:
            self.correction = np.clip(self.correction - sag * _CORRECTING * dt, -_SAG, _SAG)
            self._sag = sag

    def set_bounds(self, bounds: Array) -> None:
        """Fill `bounds` with the least and the most to which each joint's reference may now be steered."""
        hard = self._limiter.command_bounds[self._limiter.torso_joints]
        bounds[:, 0] = np.maximum(self.measured - self.lead, hard[:, 0])
        bounds[:, 1] = np.minimum(self.measured + self.lead, hard[:, 1])
