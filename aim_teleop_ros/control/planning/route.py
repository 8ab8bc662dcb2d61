"""Following a path at a calm pace, as one joint goal after another."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT
from aim_teleop_ros.control.planning.planner import Plan
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.kinematics_kernel import Array

TOOL_SPEED = (0.35, 1.5)  # m/s and rad/s
BACKING_SPEED = 0.08  # m/s
JOINT_SPEED = 1.2  # rad/s
ACCELERATION = 3.0  # rad/s^2, or a quarter of the robot's limit
SPACING = 0.05  # rad, at most, between the rows of a route
_SLIP = 0.4  # rad/s by which the pace may run ahead of an arm that something has slowed
_RETURN_TIME = 0.05  # s in which an arm that is off the path is drawn back


class Route:
    """A timed path. A place on it is in radians along the path, and so is a speed."""

    def __init__(self, plan: Plan, acceleration: float) -> None:
        steps = np.linalg.norm(np.diff(plan.path, axis=0), axis=1)
        along = np.concatenate([[0.0], np.cumsum(steps)])
        counts = np.where(steps > 1e-9, np.ceil(steps / SPACING), 0).astype(int)
        rows = np.repeat(np.arange(len(steps)), counts)
        shares = (np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]) / counts[rows]
        starts = plan.path[rows] + (plan.path[rows + 1] - plan.path[rows]) * shares[:, None]
        self.path = np.concatenate([starts, plan.path[-1:]])
        self._along = np.append(along[rows] + steps[rows] * shares, along[-1])
        self.places: list[float] = self._along.tolist()
        self._steps = np.diff(self._along)
        self._headings = np.diff(self.path, axis=0) / self._steps[:, None]
        self.backed, self.length = float(along[plan.backed]), float(along[-1])
        self.place = self.speed = 0.0
        self._acceleration = min(ACCELERATION, acceleration / 4.0)
        self._tool_rates = np.zeros((len(self._steps), 2))  # m and rad, for each radian
        self._joint_caps = np.zeros(len(self._steps))
        self._limits = (0.0, 0.0)
        self._caps: list[float] = []  # on each step
        self._exits: list[float] = []  # at its end

    def measure(
        self, frames: Callable[[Array], Sequence[Pose]], speeds: Array, strictness: Array = 1.0
    ) -> Work[None]:
        """Measure how some frames move along the path. This must be done before the route is followed.

        Args:
            frames: Returns the poses of the tools, and of any other frame with a speed limit, at a row.
            speeds: The joints' top speeds.
            strictness: For each frame, how many times lower its two speed limits are than a tool's.
        """
        yield 10 * CALL
        poses = []
        for row in self.path:
            poses.append(frames(row))
            yield 10.0 * len(poses[-1])
        for i, (before, after) in enumerate(itertools.pairwise(poses)):
            rates = [(a.distance_to(b), a.angle_to(b)) for a, b in zip(before, after, strict=True)]
            self._tool_rates[i] = np.multiply(rates, strictness).max(axis=0)
            yield 6.0
        self._tool_rates = np.maximum(self._tool_rates / self._steps[:, None], 1e-9)
        tops = np.minimum(JOINT_SPEED, 0.8 * speeds)
        self._joint_caps = 1.0 / (np.abs(self._headings) / tops).max(axis=1)

    def _set_pace(self, limits: tuple[float, float]) -> None:
        self._limits, a = limits, self._acceleration
        tops = np.minimum(TOOL_SPEED, np.multiply(limits, 0.9))
        caps = np.minimum(self._joint_caps, (tops / self._tool_rates).min(axis=1))
        backing = self._along[:-1] < self.backed - 1e-9
        caps[backing] = np.minimum(caps, BACKING_SPEED / self._tool_rates[:, 0])[backing]
        bends = np.linalg.norm(np.diff(self._headings, axis=0), axis=1) + 1e-9
        corners = np.sqrt(a * np.minimum(self._steps[1:], self._steps[:-1]) / bends)
        corners = np.minimum(corners, a * 0.04 / bends)  # Its heading changes within one tick.
        exits = np.append(np.minimum(corners, caps[1:]), 0.0) ** 2 + 2.0 * a * self._along[1:]
        exits = np.minimum.accumulate(exits[::-1])[::-1] - 2.0 * a * self._along[1:]
        self._caps, self._exits = caps.tolist(), np.sqrt(np.maximum(exits, 0.0)).tolist()

    def _step_at(self, place: float) -> int:
        return max(0, min(bisect.bisect_right(self.places, place), len(self._steps)) - 1)

    def row_at(self, place: float) -> float:
        return float(np.interp(place, self._along, np.arange(len(self._along))))

    def place_at(self, row: float) -> float:
        return float(np.interp(row, np.arange(len(self._along)), self._along))

    def at(self, place: float) -> Array:
        if place >= self.length:
            return self.path[-1]
        step = self._step_at(place)
        return self.path[step] + self._headings[step] * (place - self.places[step])

    @property
    def stopping_place(self) -> float:
        """The nearest place at which the arm can come to rest at the route's deceleration."""
        return self.place + self.speed**2 / (2.0 * self._acceleration)

    def follow(
        self, q: Array, speeds: Array, until: float, limits: tuple[float, float], dt: float
    ) -> JointGoal:
        """Return the next goal of an arm at `q`, which must come to rest by the place `until`."""
        if self.length == 0.0:
            return JointGoal(self.path[-1], *limits)
        if limits != self._limits:
            self._set_pace(limits)
        # The limiter has the last word, so go on from where the arm really got to.
        ahead = float(((q - self.at(self.place)) * self._headings[self._step_at(self.place)]).sum())
        place = min(self.length, max(0.0, self.place + ahead))
        step, a, dt = self._step_at(place), self._acceleration, min(dt, MAX_DT)
        until = max(place, min(until, self.length))

        def able_to_slow(to: float, at: float) -> float:
            return max(to, math.sqrt((a * dt) ** 2 + to**2 + 2.0 * a * (at - place)) - a * dt)

        allowed = min(
            self._caps[step],
            able_to_slow(self._exits[step], self.places[step + 1]),
            able_to_slow(0.0, until),
        )
        fastest = min(self.speed + a * dt, math.hypot(*speeds.tolist()) + _SLIP)
        self.speed = min(fastest, max(allowed, self.speed - 2.0 * a * dt))
        self.place = min(self.length, place + self.speed * dt)
        if self.length - self.place < 1e-5:
            self.place, self.speed = self.length, 0.0
            return JointGoal(self.path[-1], *limits)
        off = (q - self.at(place)) * (1.0 - min(1.0, dt / _RETURN_TIME))
        return JointGoal(self.at(self.place) + off, *limits, passing=True)
