"""Bounding the force with which a tool presses, with no force sensor.

With lag and sag made up for, a joint that falls short of the reference does so by its torque over
its stiffness. So the reference is let go only as far past the measured tool as the bound allows.
Forces and torques are along the tool's own axes, each with a bound of its own: a tool that is blocked
along one still slides and twists.
"""

import daqp
import numpy as np

from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.robot.kinematics_kernel import Array

LEVER = 0.075  # m at which the bound on force gives that on torque
_SCALE = np.array([1.0] * 3 + [LEVER] * 3)
_STIFFEST = np.diag([1e-6] * 3 + [1e-5] * 3)  # m/N and rad/(N m), along a direction that is lost
_DELAY = 0.03  # s by which joint states may be old
_SPEED_TIME = 0.012  # s at least over which a measured speed is taken
_WARY, _AT_BOUND = 0.5, 0.8  # of the bound
_SHARE = 0.5  # of what is left to the bound, taken in a tick; the axes are coupled
_HEADWAY = np.array([0.003] * 3 + [0.03] * 3)  # m/s and rad/s, with which it is merely slow
_CATCHING_UP = 0.015  # m/s once a contact has given way, as the next may be just beyond
_DRAWN_BACK = 0.0001  # m
_LASTING = 0.08  # s for which the bound must hold the tool back, to be reported
_ONE_REPORT = 0.017  # s of that, at most, which one report of the joints can vouch for
_OFF_CENTRE = 0.05  # m beside the tool, at which the heaviest payload may hang
_WAYS = (("forward", "back"), ("left", "right"), ("up", "down"))


def _unexplained(wrench: Array, causes: list[tuple[Array, float, float]]) -> Array:
    """`wrench`, less as much as `causes` can account for. Each is a wrench, and its least and most."""
    columns, least, most = (np.array(each) for each in zip(*causes, strict=True))
    sizes = np.linalg.norm(columns / _SCALE, axis=1) + 1e-12
    units = columns / _SCALE / sizes[:, None]
    amounts, _, status, _ = daqp.solve(
        units @ units.T + 1e-6 * np.eye(len(units)),
        -units @ (wrench / _SCALE),
        np.zeros((0, len(units))),
        most * sizes + 1e-9,
        least * sizes,
    )
    return wrench - amounts @ units * _SCALE if status > 0 else wrench


class Contact:
    """For one arm. `joints` and `state` are its part of the compensation's."""

    def __init__(self, joints: Array, state: Array, lag: float) -> None:
        self._joints, self._state, self._lag = joints, state, lag
        self._measured = self._before = self._speeds = np.zeros(len(joints))
        self._since = self._pressed_for = 0.0
        self._news = 0.0  # s of the robot's motion that have been heard of since the last `bound`
        self.is_wary = self._has_touched = False
        # It has drawn right back, and still bears more than the bound. Were it to take its own next
        # motion for free air, it would rise and sink in turn.
        self._bears_load = False
        self._way = np.zeros(3)  # +1 or -1 along each axis on which it has been held back
        self._surface = np.zeros((6, len(joints)))  # for each axis, the joints at their furthest
        self.words = ""  # how it presses, if it is being held back

    def restart(self, measured: Array) -> None:
        self._measured = self._before = measured
        self._speeds, self._since = np.zeros(len(measured)), 0.0
        self.let_go()

    def let_go(self) -> None:
        self.is_wary = self._has_touched = self._bears_load = False
        self._pressed_for, self.words = 0.0, ""
        self._state["pressed"] = 0

    def hear(self, measured: Array, dt: float) -> None:
        self._measured, self._since, self._news = measured, self._since + dt, min(dt, _ONE_REPORT)
        if self._since >= _SPEED_TIME:
            self._speeds = (measured - self._before) / self._since
            self._before, self._since = measured, 0.0

    def bound(self, tool: Pose, goal: Pose, force: float, unweighed: float, dt: float) -> Pose:
        """As much of the way from the reference's `tool` to `goal` as keeps within `force` newtons.

        The gripper may hold a part of up to `unweighed` kg, which it must be able to lift.
        """
        joints = self._joints
        axes = np.array([quaternion.rotate(tool.wxyz, each) for each in np.eye(3).tolist()])
        in_world = self._state["jacobian"][:, : len(joints)]
        jacobian = np.concatenate([axes @ in_world[:3], axes @ in_world[3:]])
        # Not `inv`, which wakes OpenBLAS's threads, and on a busy machine waits a millisecond for them.
        gives, ways = np.linalg.eigh((jacobian * joints["compliance"]) @ jacobian.T + _STIFFEST)
        stiffness = (ways / gives) @ ways.T

        wrench = self._wrench(stiffness @ jacobian, axes, unweighed * GRAVITY)
        # The three forces share the bound, but none can be starved by the others.
        left = np.maximum(force**2 - wrench[:3] @ wrench[:3] + wrench[:3] ** 2, force**2 / 3.0)
        bounds = np.concatenate([np.sqrt(left), [force * LEVER] * 3])
        shares = np.abs(wrench) / bounds
        if not self.is_wary:
            if shares.max() < _WARY:
                return goal
            self.is_wary, self._surface[:] = True, self._measured

        # It draws back only out of what it has pressed into. A load must not make it sink for ever.
        headway = (jacobian * (self._measured - self._surface)).sum(axis=1)
        self._surface[headway * wrench > 0.0] = self._measured
        pressed = (jacobian * (joints["reference"] - self._surface)).sum(axis=1)
        has_drawn_back = self._has_touched & (pressed * np.sign(wrench) < _DRAWN_BACK)
        self._bears_load = bool(((shares > 1.0) & (has_drawn_back | self._bears_load))[:3].any())
        speeds, give = jacobian @ self._speeds, _SHARE / stiffness.diagonal()
        moving = speeds * dt
        most = np.maximum((bounds - wrench) * give + np.maximum(moving, 0), np.minimum(-pressed, 0))
        least = np.minimum(
            (-bounds - wrench) * give + np.minimum(moving, 0), np.maximum(-pressed, 0)
        )
        wanted = np.concatenate(
            [axes @ vector.subtract(goal.p, tool.p), axes @ turn_between(tool, goal)]
        )
        step = np.clip(wanted, least, most)
        self._way *= self._has_touched
        step[:3] -= self._way * np.maximum(0.0, self._way * step[:3] - _CATCHING_UP * dt)

        held_back = ((wanted - step) * wrench > 0.0) & (speeds * np.sign(wrench) < _HEADWAY)
        self._state["pressed"] = (shares * held_back).max() > _AT_BOUND
        self._report(wrench, shares * held_back, axes)
        # Once a real contact gives way, the tool goes on gently until it has caught up.
        if self._pressed_for > _LASTING / 2:
            self._has_touched = True
            self._way = np.where(
                (shares * held_back > _AT_BOUND)[:3], np.sign(wrench[:3]), self._way
            )
        if (step == wanted).all() or (shares.max() < _WARY and not self._has_touched):
            self.is_wary = shares.max() >= _WARY
            self._has_touched &= self.is_wary
            return goal
        return shifted(tool, tuple((step[:3] @ axes).tolist()), tuple((step[3:] @ axes).tolist()))

    def _wrench(self, per_radian: Array, axes: Array, weight: float) -> Array:
        """That of the joints' shortfall, less what late states, a wrong lag and `weight` explain."""
        # In free air, expected - measured = true lag * measured speed - known lag * expected speed.
        # The true lag may be twice the known one.
        joints, lag = self._joints, self._lag
        asked, head_start = (
            (joints["reference"], 0.0) if self.is_wary else (joints["expected"], _DELAY)
        )
        causes = [
            (per_radian @ self._speeds, 0.0, 0.0 if self._bears_load else 2.0 * lag + _DELAY),
            (per_radian @ joints["expected_speed"], -lag, head_start),
        ]
        if weight:
            forward, left, up = axes.T
            causes.append((np.concatenate([up, np.zeros(3)]), 0.0, weight))
            for level in (forward, left):
                most = weight * _OFF_CENTRE
                causes.append((np.concatenate([np.zeros(3), level]), -most, most))
        return _unexplained(per_radian @ (asked - self._measured), causes)

    def _report(self, wrench: Array, shares: Array, axes: Array) -> None:
        """An arm of which there is no news also seems to stand, so only news counts as pressing."""
        self._pressed_for = self._pressed_for + self._news if self._state["pressed"] else 0.0
        self._news = 0.0
        if self._pressed_for < _LASTING:
            self.words = ""
        elif shares.argmax() < 3:
            force = wrench[:3] @ axes
            way = int(np.abs(force).argmax())
            self.words = (
                f"presses {_WAYS[way][int(force[way] < 0)]} with {np.linalg.norm(force):.0f} N"
            )
        else:
            verb = "twists" if shares.argmax() == 5 else "tilts"
            self.words = f"{verb} with {np.linalg.norm(wrench[3:]):.1f} N m"
