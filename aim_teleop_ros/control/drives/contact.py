"""Bounding the force with which one arm presses, whatever kind of goal it has.

While the arm bears no load, its steps are left alone. Once it does, its feed-forward is switched
off, and each step is cut to what keeps the load within the bound. Each of the tool's axes is cut by
itself, so a tool that is blocked along one axis still slides and twists.
"""

import math
from collections.abc import Callable

import numpy as np

from aim_teleop_ros.control.drives.force_kernel import LEVER, PAST, observe, predict, weigh
from aim_teleop_ros.control.drives.model import DriveModel
from aim_teleop_ros.geometry import Quaternion, quaternion
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics_kernel import Array

_predict, _observe, _weigh = direct(predict), direct(observe), direct(weigh)
_SCALE = np.array([1.0] * 3 + [LEVER] * 3)[:, None]
_USUAL_DELAY = 0.03  # s by which any robot's joint states may be old
_SLIDING_DELAY = 0.005  # s of that which is counted on while the arm slides
NOTICED, _UNLOADED, _LOADED = 0.15, 0.35, 0.5  # shares of the bound
_GAIN = 0.3  # of what is left to the bound, taken in a tick; six coupled axes are stable below 1/3
_LONGEST_STEP = 0.1  # rad of a far joint goal that are looked at
_LASTING = 0.08  # s for which the bound must hold the arm back before that is reported
_ONE_REPORT = 0.017  # s of that, at most, which one report of the joints can vouch for
_YIELD, _YIELD_TO_PART = 0.001, 0.03  # m that a load may carry the arm back; or a known part
_BEYOND, _CAREFUL_TIME = 0.0005, 0.2  # m and s
STALLED = 0.01  # rad/s
# Drives that have a tolerance may also be wrong by these shares of their sag, and of their lag.
_SAG_ERROR, _TRAILING_ERROR = 0.7, 0.5
_WAYS = (("forward", "back"), ("left", "right"), ("up", "down"))

# Takes joint torques to the newtons with which they press a link, other than the hand, on a part.
LinkForce = Callable[[Array], float]


def compile_kernels(joints: Array, states: Array, model: DriveModel) -> None:
    """Run each kernel once on copies of an arm's arrays, so that none is compiled in a tick."""
    contact = Contact(joints.copy(), states.copy(), model)
    contact.predict(0.01)
    contact.hear(contact.measured, 0.01, 0.0)
    if model.stiffness:
        contact.steady_load()


class Contact:
    """Estimates and bounds the load on one arm. `joints` and `states` are its slices of `Compensation`."""

    def __init__(self, joints: Array, states: Array, model: DriveModel) -> None:
        self._joints, self._states, self._state, self.model = joints, states, states[0], model
        self._past, self._clock = np.zeros((PAST, 1 + len(joints))), 0.0
        self.torques, self._wrench = np.zeros(len(joints)), np.zeros(6)
        self.load = 0.0  # N that the arm surely bears, with `torques`
        self.is_loaded = False  # its steps are being cut
        self.is_at_part = self.is_at_fixed_part = False  # it may be touching a known one
        self._news = 0.0  # s of the robot's motion that have been heard of since the last `limit`
        self._pressed_for = self._yielded = 0.0
        # Takes a joint displacement to its metres along the last contact, until the arm has caught up.
        self.way: Array = None
        self.free_for = 0.0  # s since it last pressed
        self.retreat: Array = None  # the part of the last step that only lightens the load
        # While it is loaded: metres along the load for each joint's motion, and how many it may go on.
        self.restraint: tuple[Array, float] | None = None
        self.words = ""  # how it presses, while it is being held back

    def restart(self, positions: Array) -> None:
        """Start again with the arm at rest at `positions`."""
        joints = self._joints
        for name in ("reference", "expected", "measured", "sampled"):
            joints[name] = positions
        for name in (
            "speed",
            "expected_speed",
            "usual_speed",
            "lagging",
            "uncertainty",
            "shortfall",
        ):
            joints[name] = 0.0
        joints["offset"] = joints["sag"]
        self._past[:, 0], self._past[:, 1:] = self._clock - np.arange(PAST), positions
        self.load = 0.0
        self.let_go()

    def let_go(self) -> None:
        self.is_loaded = self.is_at_part = self.is_at_fixed_part = False
        self.way, self.retreat, self.words = None, None, ""
        self._pressed_for = self._yielded = 0.0
        self._state["pressed"] = 0

    def predict(self, dt: float) -> None:
        """Move the model of the drives on by a tick."""
        self._clock, self.free_for = self._clock + dt, self.free_for + dt
        _predict(self._joints, self._states, self._past, self._clock, dt, self.model.lag)

    def hear(self, measured: Array, dt: float, age: float) -> None:
        """Update the load from `measured` joints, which arrived `age` seconds ago and `dt` after the last."""
        model, self._news = self.model, min(dt, _ONE_REPORT)
        if model.tolerance:
            joints = self._joints
            trailing = _TRAILING_ERROR * model.lag * np.abs(joints["usual_speed"])
            joints["tolerance"] = model.tolerance + _SAG_ERROR * np.abs(joints["sag"]) + trailing
        self.load = _observe(
            self._joints,
            self._states,
            self._past,
            measured,
            self.torques,
            self._wrench,
            dt,
            _USUAL_DELAY + model.delay + age,
            model.lag,
        )

    def _shortfall(self, least_lag: float, most_lag: float) -> Array:
        """Return how far the load now keeps each joint from its reference, leaving out feed-forward.

        A moving arm also trails by its speed times its lag, which is taken to be between `least_lag` and
        `most_lag`.
        """
        joints = self._joints
        asked = joints["reference"] + joints["offset"] - joints["feed_forward"] - joints["sag"]
        error, speeds = asked - joints["measured"], joints["speed"]
        weighted = speeds / joints["compliance"]
        trailing = (error @ weighted) / (speeds @ weighted + 1e-12)
        trailing = min(most_lag, max(least_lag, trailing))
        error += joints["unexplained"] - speeds * trailing
        return error - np.clip(error, -joints["tolerance"], joints["tolerance"])

    @property
    def force(self) -> Array:
        """The newtons with which the tool surely presses, along the world's axes."""
        return self._wrench[:3]

    @property
    def compliance(self) -> Array:
        return self._joints["compliance"]

    @property
    def measured(self) -> Array:
        return self._joints["measured"].copy()

    @property
    def fastest(self) -> float:
        """The measured speed of the fastest joint."""
        return float(np.abs(self._joints["speed"]).max())

    def steady_load(self) -> tuple[float, Array]:
        """Return the load on an arm at rest, in newtons and as joint torques."""
        torques, shortfall = np.zeros(len(self._joints)), self._shortfall(*[self.model.lag] * 2)
        return _weigh(self._joints, self._state, shortfall, torques, np.zeros(6)), torques

    def limit(
        self, wanted: Array, turn: Quaternion, bound: float, link_force: LinkForce | None, dt: float
    ) -> tuple[Array, Array] | None:
        """Cut a step of the reference to what keeps the load within `bound` newtons.

        Args:
            wanted: The joint displacement toward the goal.
            turn: The tool's orientation in the world.
            bound: Newtons.
            link_force: Given if the arm is at a known part.
            dt: The tick's seconds.

        Returns:
            The displacement to take, and the part of it that only keeps pace with the measured
            joints. None if `wanted` may be taken as it is.
        """
        news, self._news, self.retreat, self.restraint = self._news, 0.0, None, None
        sure = max(self.load, link_force(self.torques) if link_force else 0.0) / bound
        if not self.is_loaded and sure < _LOADED:
            return None
        joints, state, count = self._joints, self._state, len(wanted)
        torques, wrench = np.zeros(count), np.zeros(6)
        # Allowing for a wrong lag can hide a load that drives the arm, so little is allowed at a part.
        least_lag = self.model.lag * (0.95 if self.is_at_part else 0.5)
        shortfall = self._shortfall(least_lag, self.model.lag + _SLIDING_DELAY)
        share = _weigh(joints, state, shortfall, torques, wrench) / bound
        at_link = link_force(torques) / bound if link_force else 0.0
        share = max(share, at_link)
        jacobian, pace = state["jacobian"][:, :count] * _SCALE, joints["speed"] * dt
        self.is_loaded = sure >= _UNLOADED or self._may_still_press(wanted, share)
        state["pressed"] = self.is_loaded
        if not self.is_loaded:
            self._pressed_for, self._yielded, self.words = 0.0, 0.0, ""
            return None

        # `normal` measures a displacement along the load, in metres of the tool's equivalent.
        normal = torques / (share * bound + 1e-9)
        self._yielded = max(0.0, self._yielded - normal @ pace)
        depth = normal @ (joints["reference"] - joints["measured"]) - self._yielded
        # A weight does not lighten as the arm gives way, and must not carry it off.
        is_carried = depth < -(_YIELD_TO_PART if self.is_at_fixed_part else _YIELD)
        most = max(1.0, share) * bound if is_carried else bound
        wanted = wanted * (_LONGEST_STEP / max(np.abs(wanted).max(), _LONGEST_STEP))
        step = self._cut_each_axis(wanted, pace, jacobian, wrench, turn, most)
        give = normal * joints["compliance"]  # the displacement that adds a newton to the load
        # A slope pushes a sliding arm back, and the load would grow unless the reference kept pace.
        is_wedged = self.is_at_fixed_part and share * bound > most
        onward = normal @ pace if is_wedged else max(0.0, normal @ pace)
        room = onward + _GAIN * (most - share * bound) * (normal @ give)
        self.restraint = normal, room
        if (excess := normal @ step - room) > 0.0:
            # An arm that a weight has carried back only slows, or it could slide on for ever.
            way_back = step if is_carried else give
            step = step - way_back * excess / (normal @ way_back + 1e-18)

        if share * bound > most:
            self.retreat = give * _GAIN * (most - share * bound)
        is_held_back = normal @ (wanted - step) > 1e-9 or share > 1.0
        if presses := is_held_back and min(sure, share) > _LOADED:
            self._pressed_for = min(self._pressed_for + news, 2.0 * _LASTING)
        else:
            self._pressed_for = max(self._pressed_for - dt, 0.0)
        if self._pressed_for > _LASTING / 2.0 and presses:
            self.way, self.free_for = self.torques / (sure * bound), 0.0
        self.words = self._in_words(sure * bound) if self._pressed_for >= _LASTING else ""
        return None if np.abs(step - wanted).max() < 1e-9 else (step, pace)

    def limit_along(self, wanted: Array, bound: float, dt: float) -> Array | None:
        """Shorten or reverse a step along a held part's joint, to drive that joint with `bound` newtons.

        The step keeps its direction, since the tool cannot leave the joint's path. Loads across that
        path are ignored. Returns None if `wanted` may be taken as it is.
        """
        joints, count = self._joints, len(wanted)
        length = float(np.linalg.norm(self._state["jacobian"][:, :count] * _SCALE @ wanted))
        way = wanted / (length + 1e-12)
        pushing, load = way / joints["compliance"], float(way @ self.torques)
        if load < _UNLOADED * bound:
            return None
        pace = float(pushing @ joints["speed"]) * dt
        room = (max(0.0, pace) + _GAIN * (bound - load)) / (pushing @ way)
        if self.fastest > STALLED:  # Backing off only relaxes the drives; it never drags the part.
            room = max(0.0, room)
        return way * room if room < length else None

    def _may_still_press(self, wanted: Array, share: float) -> bool:
        """Return whether the arm may still be pressing, since motion can hide a load."""
        if self.way is None or self.way @ wanted < _BEYOND:
            return False
        return self.is_at_fixed_part or self.free_for < _CAREFUL_TIME or share > _LOADED

    def _cut_each_axis(
        self,
        wanted: Array,
        pace: Array,
        jacobian: Array,
        wrench: Array,
        turn: Quaternion,
        bound: float,
    ) -> Array:
        axes = np.zeros((6, 6))
        axes[:3, :3] = axes[3:, 3:] = [quaternion.rotate(turn, each) for each in np.eye(3).tolist()]
        jacobian, wrench = axes @ jacobian, axes @ wrench
        inverse = axes @ self._state["inverse"][:, : len(wanted)]
        stiffness = (inverse**2) @ (1.0 / self._joints["compliance"])
        # The three forces share the bound, but none can be starved by the others.
        left = np.maximum(bound**2 - wrench[:3] @ wrench[:3] + wrench[:3] ** 2, bound**2 / 3.0)
        bounds = np.concatenate([np.sqrt(left), [bound] * 3])
        give, asked = _GAIN / (stiffness + 1e-9), jacobian @ wanted
        moving = jacobian @ pace
        least = (-bounds - wrench) * give + np.minimum(moving, 0.0)
        allowed = np.clip(asked, least, (bounds - wrench) * give + np.maximum(moving, 0.0))
        if (allowed == asked).all() and len(wanted) <= 6:
            return wanted
        # What does not move the tool, such as a seventh joint's swivel, is cut to the same load.
        rest = wanted - asked @ inverse
        load = np.linalg.norm(rest / self._joints["compliance"]) / LEVER
        return allowed @ inverse + rest * min(1.0, _GAIN * bound / (load + 1e-9))

    def _in_words(self, load: float) -> str:
        """Return words for how the arm presses, with the placeholder `{on}` for the part's name."""
        if load > 1.1 * self.load:
            return f"presses{{on}} with {load:.0f} N"
        wrench = self._wrench
        force, torque = math.hypot(*wrench[:3]), math.hypot(*wrench[3:])
        if force < 0.5 * torque:
            return f"turns{{on}} with {torque * LEVER:.1f} N m"
        axis = int(np.abs(wrench[:3]).argmax())
        return f"presses {_WAYS[axis][int(wrench[axis] < 0.0)]}{{on}} with {force:.0f} N"
