"""Constraining a tool, in modes such as `insert`, to the hand's motion along and about one axis."""

import math

from aim_teleop_ros.control.targeting.fixture_lock import Lock
from aim_teleop_ros.geometry import IDENTITY, Pose, Quaternion, quaternion, vector
from aim_teleop_ros.link.modes import Rules
from aim_teleop_ros.parameters import Parameters

MAX_SPIN_ERROR = 1.0  # rad; half a turn ahead of the tool, a goal would send it the other way round
ON_AXIS = 0.001  # m; travel starts once the tool has been drawn this near,
ALIGNED = 0.02  # rad; and is this well aligned,
DRAW_TIME = 1.5  # s; or after this long, should it be unable to get there


class Spin:
    """Counts the turn about an axis from a first orientation, continuing past half a turn."""

    def __init__(self, start: Quaternion) -> None:
        self._back = quaternion.inverse(start)
        self._total = 0.0

    def at(self, wxyz: Quaternion, axis: vector.Vector) -> float:
        turn = quaternion.twist(quaternion.multiply(wxyz, self._back), axis)
        self._total += math.remainder(turn - self._total, math.tau)
        return self._total


class VirtualFixture:
    """Constrains one tool.

    Poses are in the world, and `hand` is where the sender's pose would put the tool.
    """

    def __init__(self, rules: Rules, tool: Pose, hand: Pose, lock: Lock | None) -> None:
        self._rules = rules
        self.lock = lock
        start, reference = tool, IDENTITY
        if lock:
            reference = lock.world_from_fixture
            axis = reference.z_axis
            axis = vector.scale(axis, math.copysign(1.0, vector.dot(axis, tool.z_axis)))
            start = Pose(
                vector.subtract(tool.p, vector.across(vector.subtract(tool.p, reference.p), axis)),
                quaternion.multiply(quaternion.between(tool.z_axis, axis), tool.wxyz),
            )
        self._reference_from_start = reference.inverse() @ start
        self._hand_start = hand.p
        self._hand_spin, self._tool_spin = Spin(hand.wxyz), Spin(start.wxyz)
        self._draw_time_left = DRAW_TIME if lock else 0.0
        self._gap, self._spin_gap = vector.ZERO, 0.0

    def step(
        self, tool: Pose, hand: Pose, catch_up: bool, parameters: Parameters, dt: float
    ) -> Pose:
        """Return the tool's goal.

        With `catch_up`, motion that the tool has not yet followed becomes a gap.
        """
        start = self._reference_from_start
        if self.lock:
            start = self.lock.world_from_fixture @ start
        rules, axis, moved = self._rules, start.z_axis, vector.subtract(hand.p, self._hand_start)
        sideways = vector.scale(vector.across(moved, axis), rules.across - rules.along)
        travel = vector.add(vector.scale(moved, rules.along), sideways)
        spin = self._hand_spin.at(hand.wxyz, axis) if rules.spins else 0.0
        tool_spin = self._tool_spin.at(tool.wxyz, axis)

        if self._draw_time_left > 0.0:
            self._draw_time_left -= dt
            offset = vector.norm(vector.across(vector.subtract(tool.p, start.p), axis))
            if offset > ON_AXIS or vector.dot(tool.z_axis, axis) < math.cos(ALIGNED):
                self._gap, self._spin_gap = vector.scale(travel, -1.0), -spin
                return start
            self._draw_time_left = 0.0
        if catch_up:
            reached = (
                vector.subtract(tool.p, start.p) if rules.along or rules.across else vector.ZERO
            )
            self._gap, self._spin_gap = vector.subtract(reached, travel), tool_spin - spin
        self._gap = vector.shorten(self._gap, parameters.catch_up_linear_speed * dt)
        closing = parameters.catch_up_angular_speed * dt
        self._spin_gap -= min(closing, max(-closing, self._spin_gap))
        spin = min(
            tool_spin + MAX_SPIN_ERROR, max(tool_spin - MAX_SPIN_ERROR, spin + self._spin_gap)
        )
        return Pose(
            vector.add(start.p, vector.add(travel, self._gap)),
            quaternion.multiply(quaternion.about(axis, spin), start.wxyz),
        )
