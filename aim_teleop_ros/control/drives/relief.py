"""Taking the load off whatever an arm presses on when its operator lets go."""

import math

import numpy as np

from aim_teleop_ros.control.drives.contact import Contact
from aim_teleop_ros.control.drives.correction import Correction
from aim_teleop_ros.robot.kinematics_kernel import Array

LIGHT = 1.0  # N that may be left
RELIEF_SPEEDS = (0.02, 0.15)  # m/s and rad/s at which the reference is drawn back
_EASED = 0.03  # share of the load; if a step back takes off that much, it is a contact
_MOST_MOTION = 0.005  # rad that a joint may give way, after which the relief ends
_STILL = 0.02  # rad/s
_PATIENCE = 3.0  # s, after which the arm holds whatever its load


class Relief:
    """Draws the reference back to the measured joints, so that the arm itself stays where it is.

    That takes away the force of a rigid contact. A weight would stay the same and pull the arm
    down, so a step back that does not lighten the load is undone, and none follows. Something
    springy keeps part of its force, because the arm is not backed away from it unasked.
    """

    def __init__(self, contact: Contact, correction: Correction, was_paused: bool) -> None:
        """After it `was_paused` for late joint states, an arm that is only behind would seem to be loaded."""
        self._contact, self._correction = contact, correction
        self._settling = max(0.1, 2.0 * contact.model.lag) + contact.model.delay
        self._goal: Array = None
        self._start: Array = None  # the measured joints before the first step
        self._before: tuple[Array, float] | None = None  # the reference, and the torques' size
        self._seconds, self._next_look = 0.0, self._settling * was_paused
        self._has_given_way = self._is_undoing = self.is_done = False

    def step(self, reference: Array, speeds: Array, dt: float) -> Array | None:
        """Return the displacement that the `reference`, which has those `speeds`, is to make."""
        self._seconds += dt
        self.is_done = self._seconds > _PATIENCE
        if self._before and not (self._has_given_way or self._is_undoing):
            self._has_given_way = np.abs(self._contact.measured - self._start).max() > _MOST_MOTION
            self._goal = reference.copy() if self._has_given_way else self._goal
        is_still = max(self._contact.fastest, np.abs(speeds).max()) < _STILL
        if is_still and self._seconds >= self._next_look:
            self._look(reference)
        return None if self._goal is None else self._goal - reference

    def _look(self, reference: Array) -> None:
        contact = self._contact
        load, torques = contact.steady_load()
        shortfall, effort = torques * contact.compliance, math.hypot(*torques)
        if self._is_undoing or load < LIGHT or not (self._before or contact.load > LIGHT):
            self.is_done = self._seconds >= self._settling
            return
        self._next_look = self._seconds + self._settling
        if self._before is None:
            shortfall, self._start = (
                shortfall - self._correction.forget_unexplained(),
                contact.measured,
            )
        elif effort > (1.0 - _EASED) * self._before[1] and not contact.is_at_fixed_part:
            self._goal, self._is_undoing = self._before[0], True
            return
        elif self._has_given_way:
            self.is_done = True
            return
        self._before, self._goal = (reference.copy(), effort), reference - shortfall
