"""Checks a set of joints for limit violations, steps, excess speed and acceleration, and chatter."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from aim_teleop_ros.review.bag.context import Context, TopicCheck, nearest
from aim_teleop_ros.review.rules import SUGGESTION, WARNING
from aim_teleop_ros.robot.profile import Limits

# Stamps are off by a millisecond or more, and ticks may be as close as that. So speeds are taken
# over a window, and a limit must be passed by a margin.
_WINDOW = 0.04  # s
_COARSE_WINDOW = 0.2  # s, where stamps repeat because a simulator's clock goes in steps
_SPEED_MARGIN, _ACCELERATION_MARGIN = 1.2, 1.5
_JITTER = 0.02  # s
_STEP = 0.1  # rad; the smallest jump that is reported as a step
_ANY_SPEED = 20.0  # rad/s; faster than any arm, and used where no speed limit is known
_REVERSALS, _CHATTER_SPAN = 10, 1.0  # this many reversals in this many seconds is 5 Hz


class Motion(TopicCheck):
    """Checks commanded or measured positions. Measurements get wider margins, as sensors are noisy.

    A command with feed-forward is rough by design, so its speed, acceleration and chatter are
    judged after a model of the drive's lag. Its limits and steps are judged directly.
    `is_reseed(index)` tells whether the latest command sends that joint to where it already stood.
    """

    def __init__(
        self,
        context: Context,
        topic: str,
        names: Sequence[str],
        commands: bool,
        is_reseed: Callable[[int], bool] | None = None,
    ) -> None:
        super().__init__(context, topic)
        self._names, self._commands = names, commands
        self._severity = None if commands else WARNING
        self._swing = 0.002 if commands else 0.02  # rad; smaller reversals are noise
        self._slack = 0.001 if commands else 0.05  # rad past a limit
        self._stamp = math.nan
        self._last: Sequence[float] = ()
        self._followed: Sequence[float] = ()  # the last positions, after the model of the lag
        # Windows overlap by half. `_marks` holds their starts, and `_speeds` their middles and speeds.
        self._marks: deque[tuple[float, Sequence[float]]] = deque(maxlen=2)
        self._speeds: deque[tuple[float, list[float]]] = deque(maxlen=2)
        self._window = _WINDOW
        self._usual = math.inf  # s between samples
        self._extremes: list[float] = []
        self._rising = [True] * len(names)
        self._reversals = [deque[float](maxlen=_REVERSALS) for _ in names]
        self._sources: object = None
        self._is_reseed = is_reseed or (lambda index: False)
        self._read_limits()

    def _read_limits(self) -> None:
        urdf = nearest(self._namespace, self._context.urdfs)
        teleop = self._stack if self._commands else None
        self._lag = teleop.drive_lag if teleop and self._topic.endswith("/joint_command") else 0.0
        if self._sources == (sources := (id(urdf), teleop and teleop.limits)):
            return
        self._sources = sources
        joints = [urdf.joints.get(name) if urdf else None for name in self._names]
        joints = [joint if joint and joint.moves else None for joint in joints]
        # Exporters write equal limits for "not given".
        self._ranges = [
            (j.lower, j.upper) if j and j.lower < j.upper else (-math.inf, math.inf) for j in joints
        ]
        self._units = ["m" if j and j.kind == "prismatic" else "rad" for j in joints]
        self._wraps = [j is None or j.kind == "continuous" for j in joints]
        self._top_speeds = [j.speed if j else math.inf for j in joints]
        limits = teleop.limits if teleop else Limits()
        self._top_accelerations = [limits.joint_acceleration] * len(joints)
        self._acceleration_is_stated = teleop is not None
        for index, name in enumerate(self._names):
            if teleop and name in teleop.grippers:
                self._top_accelerations[index] = math.inf
            elif teleop:
                self._top_speeds[index] = min(self._top_speeds[index], limits.joint_speed)

    def add(self, time: float, stamp: float, positions: Sequence[float]) -> None:
        last, dt = self._last, stamp - self._stamp
        was, self._followed = self._followed, self._follow(positions, dt)
        self._last, self._stamp = positions, stamp
        if not last:
            self._extremes = list(positions)
            last = [math.nan] * len(positions)
        unbroken = dt >= 0.0
        if positions != last or self._lag:
            for index, (before, now) in enumerate(zip(last, positions, strict=True)):
                if now != before or self._lag:
                    unbroken &= self._check_move(time, index, before, now, dt)
        if not unbroken:
            self._followed = positions
        # A controller clamps its time step, so across a stall a steady joint seems to slow down.
        stalled = dt > max(0.025, 2.5 * self._usual)
        if dt > 0.0:
            first = self._usual == math.inf
            self._usual = dt if first else 0.95 * self._usual + 0.05 * min(dt, 3 * self._usual)
        elif dt == 0.0:
            self._window = _COARSE_WINDOW
        if stalled or not unbroken:
            self._speeds.clear()
            if unbroken and dt >= self._window:
                self._check_window(time, (stamp - dt, was))
            self._speeds.clear()
            self._marks.clear()
        elif stamp - self._marks[-1][0] < self._window / 2:
            return
        if starts := [mark for mark in self._marks if stamp - mark[0] >= self._window]:
            self._check_window(time, starts[-1])
        self._marks.append((stamp, self._followed))

    def _follow(self, positions: Sequence[float], dt: float) -> Sequence[float]:
        if not (self._lag and dt >= 0.0):
            return positions
        left = math.exp(-dt / self._lag)
        return [to + left * (at - to) for at, to in zip(self._followed, self._last, strict=True)]

    def _check_move(self, time: float, index: int, before: float, now: float, dt: float) -> bool:
        """Check one joint's move, and return whether it was continuous."""
        low, high = self._ranges[index]
        if not low - self._slack <= now <= high + self._slack:
            self._check_limit(time, index, before, now)
        at, extreme, rising = self._followed[index], self._extremes[index], self._rising[index]
        if (at > extreme) == rising or math.isnan(extreme):
            self._extremes[index] = at
        elif abs(at - extreme) > self._swing:
            self._extremes[index], self._rising[index] = at, not rising
            self._check_reversal(time, index, abs(at - extreme))
        jump = abs(now - before)
        if jump < 0.015:
            return True
        if math.isnan(jump) or not dt >= 0.0:
            return False
        if self._wraps[index] and not self._commands and abs(jump - math.tau) < 1.0:
            return False  # An encoder that counts within one turn.
        top = self._top_speeds[index] if self._top_speeds[index] < math.inf else _ANY_SPEED
        if jump > top * dt and self._is_reseed(index):
            return False
        if jump <= _STEP or jump <= top * (2 * dt + _JITTER):
            return True
        failure = f"jumps {jump:.3g} {self._units[index]} in {dt * 1e3:.0f} ms"
        seen = "the arm jerks at full torque" if self._commands else "its readers see it teleport"
        self._report_joint("joint-step", time, index, f"{failure}, so {seen}", jump)
        return False

    def _check_limit(self, time: float, index: int, before: float, now: float) -> None:
        low, high = self._ranges[index]
        excess = max(low - now, now - high)
        # A controller that finds a joint beyond its limit may hold it there, or move it back.
        if excess < max(low - before, before - high) or not math.isfinite(excess):
            return
        if self._commands and excess < 0.05 and self._is_reseed(index):
            return
        unit = self._units[index]
        failure = (
            f"reaches {now:.4g} {unit}, {excess:.3g} beyond its range of {low:.4g} to {high:.4g}"
        )
        if unit == "rad" and excess > math.tau and low <= math.radians(now) <= high:
            failure += ", as it would in degrees"
        seen = "the model or its calibration is off"
        if self._commands:
            seen = "it is driven into its stop"
        self._report_joint("joint-limit", time, index, f"{failure}, so {seen}", excess)

    def _check_reversal(self, time: float, index: int, swing: float) -> None:
        (times := self._reversals[index]).append(self._stamp)
        if len(times) == _REVERSALS and 0.0 < (span := times[-1] - times[0]) < _CHATTER_SPAN:
            failure = (
                f"swings back and forth at {(_REVERSALS - 1) / 2 / span:.0f} Hz, by {swing:.2g} "
                f"{self._units[index]} or more, so the arm buzzes and its drives wear"
            )
            self._report_joint("chatter", time, index, failure, swing)

    def _check_window(self, time: float, mark: tuple[float, Sequence[float]]) -> None:
        """Check the speeds and accelerations from the sample `mark` to the latest one."""
        self._read_limits()
        (start, first), stamp = mark, self._stamp
        speeds = [(b - a) / (stamp - start) for a, b in zip(first, self._followed, strict=True)]
        earlier = self._speeds[0] if len(self._speeds) == 2 else None
        self._speeds.append(((start + stamp) / 2, speeds))
        # A state is often stamped when it is published, a sample later than it was measured.
        margin = _SPEED_MARGIN if self._commands else 1.5
        for index, speed in enumerate(speeds):
            unit, top = self._units[index], self._top_speeds[index]
            if math.inf > abs(speed) > top * margin:
                failure = f"moves at {abs(speed):.3g} {unit}/s where its limit is {top:g}"
                seen = "the drive lags or trips"
                self._report_joint(
                    "joint-speed", time, index, f"{failure}, so {seen}", abs(speed) / top
                )
            if earlier and self._commands:
                change = abs(speed - earlier[1][index]) / ((start + stamp) / 2 - earlier[0])
                if math.inf > change > self._top_accelerations[index] * _ACCELERATION_MARGIN:
                    self._report_acceleration(time, index, change)
        if self._context.plots:
            chart = self._context.chart("Joint speeds", self._topic, "rad/s or m/s")
            for name, speed in zip(self._names, speeds, strict=True):
                chart.add(name, time, speed)

    def _report_acceleration(self, time: float, index: int, change: float) -> None:
        stated = self._acceleration_is_stated
        failure = (
            f"{self._names[index]} accelerates at {change:.0f} {self._units[index]}/s^2 where "
            f"{'its limit' if stated else 'a usual limit'} is {self._top_accelerations[index]:g}, "
            "so the arm jolts and overshoots."
        )
        severity = None if stated else SUGGESTION
        self._report("joint-acceleration", time, failure, change, "", severity)

    def _report_joint(self, rule: str, time: float, index: int, failure: str, size: float) -> None:
        name = self._names[index]
        subject = name if rule == "joint-limit" else ""
        self._report(rule, time, f"{name} {failure}.", size, subject, self._severity)
