"""Taking out the error that is left at rest, and weighing what the gripper holds.

A load and a contact both leave the arm short of its command. They differ in that a loaded arm moves
when it is asked a little harder. So each correction is a trial, which is kept only if the arm
follows it, and nothing winds up against a contact.
"""

import math
from dataclasses import dataclass

import numpy as np

from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.robot.kinematics_kernel import Array

MAX_TRIM = 0.03  # rad, for each joint
# Each of these is the length of a vector of an arm's joints, in rad.
_CLOSE_ENOUGH = 0.00006
_FIRST_TRIAL, _LATER_TRIAL = 0.001, 0.008
_CALM = 0.02  # a second
_FIRST_SHARE = 0.2  # of the error; against a contact, a trial adds that share to the force
_FOLLOWED = 0.6  # of a trial
_PATIENCE = 5  # looks, for a robot whose state comes late
_MIN_PERIOD = 0.06  # s between looks
_LIFTED = 0.01  # m over where it was gripped, at which a part is taken to hang free


def _length(joints: Array) -> float:
    return math.sqrt(joints @ joints)


@dataclass(slots=True)
class _Trial:
    step: Array
    error: Array  # before it
    measured: Array  # likewise
    looks: int = 0


class Trim:
    """For one arm. `joints` and `state` are its part of the compensation's, which this sets."""

    def __init__(self, joints: Array, state: Array, lag: float) -> None:
        self._joints, self._state, self._period = joints, state, max(_MIN_PERIOD, lag)
        self._own = np.zeros(len(joints))  # for the arm itself
        self._held = np.zeros(len(joints))  # for its part, besides what the weight explains
        self._trial: _Trial | None = None
        self._refused: Array = None  # the error that the last trial could not mend
        self._last: tuple[Array, Array] | None = None  # the expected joints and the error
        self._since_look, self._is_trusted = 0.0, False
        self._gripped_at: float | None = None  # the tool's height
        self._is_weighed = False

    @property
    def holds(self) -> bool:
        return self._gripped_at is not None

    @property
    def is_unweighed(self) -> bool:
        """Whether the gripper holds something whose weight is not yet known."""
        return self._gripped_at is not None and not self._is_weighed

    def restart(self) -> None:
        self._trial = self._refused = self._last = None
        self._is_trusted = False
        self._apply()

    def grip(self, holds: bool, height: float) -> None:
        """Note whether the gripper `holds` something, with the tool at that `height`."""
        if holds and not self._is_weighed:
            self._gripped_at = height if self._gripped_at is None else min(height, self._gripped_at)
        elif not holds and self._gripped_at is not None:
            self._gripped_at, self._is_weighed = None, False
            self._state["payload"], self._held[:] = 0.0, 0.0
            self.restart()

    def is_due(self, dt: float) -> bool:
        self._since_look += dt
        return self._since_look >= self._period

    def look(self, measured: Array, height: float, max_payload: float, touches: bool) -> None:
        """While the tool `touches` something, it may only be lifted: a soft thing would give way."""
        expected = self._joints["expected"].copy()
        error, last, seconds = expected - measured, self._last, self._since_look
        self._last, self._since_look = (expected, error), 0.0
        moved = _length(expected - last[0]) if last else math.inf
        size = _length(error)
        if last is None or moved > _CALM * seconds:
            self._trial, self._refused, self._is_trusted = None, None, False
            self._apply()
        elif self._trial:
            self._judge(self._trial, error, measured, max_payload)
        elif size <= _CLOSE_ENOUGH + 0.5 * moved:
            self._is_trusted = False
            self._is_weighed |= self._gripped_at is not None and height > self._gripped_at + _LIFTED
        elif not self._was_refused(error) and (not touches or self._lifts(error)):
            share, most = (1.0, _LATER_TRIAL) if self._is_trusted else (_FIRST_SHARE, _FIRST_TRIAL)
            trim = self._own + self._held
            step = np.clip(trim + error * min(share, most / size), -MAX_TRIM, MAX_TRIM) - trim
            # What the arm does by itself must not be taken for its answer.
            if _length(step) > max(_CLOSE_ENOUGH * _FIRST_SHARE, 4.0 * _length(error - last[1])):
                self._trial = _Trial(step, error, measured)
                self._apply()

    def _lifts(self, step: Array) -> bool:
        moved = self._state["jacobian"][:3, : len(step)] @ step
        return bool(moved[2] > 0.8 * _length(moved))

    def _was_refused(self, error: Array) -> bool:
        refused = self._refused
        return refused is not None and _length(error - refused) < 0.5 * _length(refused)

    def _judge(self, trial: _Trial, error: Array, measured: Array, max_payload: float) -> None:
        step, trial.looks = trial.step, trial.looks + 1
        # The arm must itself have moved: the error also falls when the hand draws back.
        followed = min((trial.error - error) @ step, 2.0 * (measured - trial.measured) @ step)
        if followed > _FOLLOWED * (step @ step):
            self._keep(step, max_payload)
            self._is_trusted, self._refused = True, None
        elif trial.looks >= _PATIENCE:
            self._is_trusted, self._refused = False, trial.error
        else:
            return
        self._trial = None
        self._apply()

    def _keep(self, step: Array, max_payload: float) -> None:
        state = self._state
        if self._gripped_at is not None:
            per_kg = GRAVITY * state["jacobian"][2, : len(step)] * self._joints["compliance"]
            if per_kg.any():
                was = float(state["payload"])
                payload = min(max_payload, max(0.0, was + step @ per_kg / (per_kg @ per_kg)))
                state["payload"], step = payload, step - (payload - was) * per_kg
        (self._own if self._gripped_at is None else self._held)[:] += step

    def _apply(self) -> None:
        self._joints["trim"] = self._own + self._held + (self._trial.step if self._trial else 0.0)
