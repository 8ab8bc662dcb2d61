"""Corrects the steady-state error of an arm at rest, and weighs what its gripper holds.

A load and a contact both leave the arm short of its command, but only a loaded arm moves when the
command goes a little further. So each correction is a trial, which is kept only if the arm follows it.
Nothing winds up against a contact.
"""

import math
from dataclasses import dataclass

import numpy as np

from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.robot.kinematics_kernel import Array

MAX_CORRECTION = 0.03  # rad, for each joint
# Each of these is the length of a vector of an arm's joints, in rad.
_CLOSE_ENOUGH = 0.00006
_FIRST_TRIAL, _LATER_TRIAL = 0.001, 0.008
_DRIVEN = 0.001  # from where it was seeded
_CALM = 0.02  # a second
_FIRST_SHARE = 0.15  # of the error; against a contact, a trial adds that share to the force
_FOLLOWED = 0.6  # of a trial
_PATIENCE = 5  # looks, for a robot whose state comes late
_MIN_PERIOD = 0.06  # s between looks
_MASS_ERROR = 1.15  # times its mass in the scene, that a part may weigh
_LIFTED = 0.01  # m over where it was gripped, at which a part is taken to hang free


def _length(joints: Array) -> float:
    return math.sqrt(joints @ joints)


@dataclass(slots=True)
class _Trial:
    step: Array
    error: Array  # before it
    measured: Array  # likewise
    is_unexplained: bool  # no weight explains the error, so the step may press on something soft
    looks: int = 0


class Correction:
    """The steady-state correction of one arm. It writes to that arm's `joints` and `state` records."""

    def __init__(self, joints: Array, state: Array, lag: float) -> None:
        self._joints, self._state, self._period = joints, state, max(_MIN_PERIOD, lag)
        self._own = np.zeros(len(joints))  # for the arm itself
        self._held = np.zeros(len(joints))  # for its part, besides what the weight explains
        self._unexplained = np.zeros(len(joints))  # for what may be a soft contact
        self._start: Array = None  # the joints at the last seed, until the arm has left them
        self._trial: _Trial | None = None
        self._refused: Array = None  # the error that the last trial could not mend
        self._last: tuple[Array, Array] | None = None  # the expected joints and the error
        self._since_look, self._is_trusted = 0.0, False
        self._gripped_at: float | None = None  # the tool's height
        self._is_weighed = False
        self._max_payload = self._heaviest = 0.0  # kg: of any part, and of the one that is held

    @property
    def holds(self) -> bool:
        return self._gripped_at is not None

    @property
    def is_unweighed(self) -> bool:
        """Whether the gripper holds something whose weight is not yet known."""
        return self._gripped_at is not None and not self._is_weighed

    def assume(self, mass: float, height: float) -> None:
        """Use the scene's `mass` for the held part, once the tool's `height` shows a lift."""
        if self.is_unweighed:
            if self._has_lifted(height) and not self._state["payload"]:
                self._state["payload"] = min(mass, self._max_payload)
            self._heaviest = min(mass * _MASS_ERROR, self._max_payload)
            self._apply()

    def _has_lifted(self, height: float) -> bool:
        return self._gripped_at is not None and height > self._gripped_at + _LIFTED

    def forget_unexplained(self) -> Array:
        """Drop the corrections that may be pressing on something, and return them."""
        dropped, self._unexplained = self._joints["unexplained"].copy(), np.zeros(len(self._joints))
        self._end_trials()
        return dropped

    def restart(self, positions: Array) -> None:
        """Restart at `positions`. Until the arm leaves them, any error is taken to be sag."""
        self._start = positions
        self.forget_unexplained()

    def _end_trials(self) -> None:
        self._trial = self._refused = self._last = None
        self._is_trusted = False
        self._apply()

    def grip(self, holds: bool, height: float, max_payload: float) -> None:
        """Note that the gripper now `holds` something, or has let go, with the tool at that `height`."""
        self._gripped_at, self._is_weighed = height if holds else None, False
        self._max_payload = self._heaviest = max_payload
        self._state["payload"], self._held[:] = 0.0, 0.0
        self._end_trials()

    def is_due(self, dt: float) -> bool:
        self._since_look += dt
        return self._since_look >= self._period

    def look(self, measured: Array, height: float, is_loaded: bool, is_at_part: bool) -> None:
        """Judge the trial that is under way by the `measured` joints, or start a new trial.

        An arm that `is_loaded` or `is_at_part` is only ever lifted, since a soft object would give way
        to any trial. At a part, it is lifted only for the weight that it holds.
        """
        if self._gripped_at is not None and not self._is_weighed:
            self._gripped_at = min(height, self._gripped_at)
        expected = self._joints["expected"].copy()
        error, last, seconds = expected - measured, self._last, self._since_look
        self._last, self._since_look = (expected, error), 0.0
        moved = _length(expected - last[0]) if last else math.inf
        size = _length(error)
        if self._start is not None and _length(expected - self._start) > _DRIVEN:
            self._start = None
        if last is None or moved > _CALM * seconds:
            self._trial, self._refused, self._is_trusted = None, None, False
            self._apply()
        elif self._trial:
            self._judge(self._trial, error, measured)
        elif size <= _CLOSE_ENOUGH + 0.5 * moved:
            self._is_trusted = False
            self._is_weighed |= self._has_lifted(height)
            self._apply()
        elif not self._was_refused(error):
            is_held = self.holds and self._heaviest > 0.0
            is_weight = self._start is not None or (
                self._lifts(error) and (is_held or not is_at_part)
            )
            if not is_weight and (is_loaded or is_at_part):
                return
            share, most = (1.0, _LATER_TRIAL) if self._is_trusted else (_FIRST_SHARE, _FIRST_TRIAL)
            correction = self._own + self._held + self._unexplained
            step = (
                np.clip(
                    correction + error * min(share, most / size), -MAX_CORRECTION, MAX_CORRECTION
                )
                - correction
            )
            # Motion that the arm makes by itself must not be mistaken for its response to the trial.
            if _length(step) > max(_CLOSE_ENOUGH * _FIRST_SHARE, 4.0 * _length(error - last[1])):
                self._trial = _Trial(step, error, measured, not is_weight)
                self._apply()

    def _lifts(self, step: Array) -> bool:
        moved = self._state["jacobian"][:3, : len(step)] @ step
        return bool(moved[2] > 0.8 * _length(moved))

    def _was_refused(self, error: Array) -> bool:
        refused = self._refused
        return refused is not None and _length(error - refused) < 0.5 * _length(refused)

    def _judge(self, trial: _Trial, error: Array, measured: Array) -> None:
        step, trial.looks = trial.step, trial.looks + 1
        # The arm must itself have moved: the error also falls when the hand draws back.
        followed = min((trial.error - error) @ step, 2.0 * (measured - trial.measured) @ step)
        if followed > _FOLLOWED * (step @ step):
            # A step that takes back an unexplained correction is unexplained too.
            if trial.is_unexplained or step @ self._unexplained < -0.5 * (step @ step):
                self._unexplained += step
            else:
                self._keep(step)
            self._is_trusted, self._refused = True, None
        elif trial.looks >= _PATIENCE:
            self._is_trusted, self._refused = False, trial.error
        else:
            return
        self._trial = None
        self._apply()

    def _keep(self, step: Array) -> None:
        state = self._state
        if self._gripped_at is not None:
            per_kg = GRAVITY * state["jacobian"][2, : len(step)] * self._joints["compliance"]
            if per_kg.any():
                was = float(state["payload"])
                payload = min(self._max_payload, max(0.0, was + step @ per_kg / (per_kg @ per_kg)))
                state["payload"], step = payload, step - (payload - was) * per_kg
        (self._own if self._gripped_at is None else self._held)[:] += step

    def _apply(self) -> None:
        trial = self._trial
        step = trial.step if trial else 0.0
        self._joints["correction"] = self._own + self._held + self._unexplained + step
        self._joints["unexplained"] = self._unexplained + (
            step if trial and trial.is_unexplained else 0.0
        )
        unweighed = self._heaviest - self._state["payload"] if self.is_unweighed else 0.0
        self._state["unweighed"] = max(0.0, unweighed)
