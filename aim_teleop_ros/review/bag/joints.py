"""Checks topics that carry joint states, joint commands or trajectories."""

import math
import re
from collections import deque
from typing import Any

from aim_teleop_ros.geometry.messages import in_seconds, stamp_of
from aim_teleop_ros.review.bag.commanders import Flips
from aim_teleop_ros.review.bag.context import Context, Measured, TopicCheck, namespace_of, nearest
from aim_teleop_ros.review.bag.following import Following
from aim_teleop_ros.review.bag.frames import SPREADS
from aim_teleop_ros.review.bag.motion import Motion
from aim_teleop_ros.review.bag.timing import Cadence, StampOrder
from aim_teleop_ros.review.series import TRACKING

_COMMAND = re.compile(r"command|cmd|target|desired|setpoint|reference|goal", re.IGNORECASE)
_MAX_PARTS = 32  # different sets of joints on one topic
_DELAY = 0.5  # s that a command waits to be judged, so that the state after it is known too
_SNAPSHOT_PERIOD = 0.05  # s


def is_command(topic: str) -> bool:
    return _COMMAND.search(topic) is not None


class _JointCheck(TopicCheck):
    def _check_finite(self, time: float, what: str, names: list[str], values: list[float]) -> bool:
        if math.isfinite(sum(values)):
            return True
        for name, value in zip(names, values, strict=False):
            if not math.isfinite(value):
                failure = f"The {what} of {name} is {value}, {SPREADS}."
                self._report("not-finite", time, failure, subject=name)
        return False


class _Part:
    """Tracks the messages on a topic that name the same set of joints, in any order."""

    def __init__(self, context: Context, topic: str, names: list[str], commands: bool) -> None:
        self.names = names
        self.following = Following(context, topic, names)
        is_reseed = self.following.is_reseed if commands else None
        self.motion = Motion(context, topic, names, commands, is_reseed)
        self.cadence = Cadence(context, topic, commands)
        self.flips = Flips(context.collector, topic, names)
        self.last: list[float] = []
        self.stamp = 0.0
        self.time = -math.inf  # when it was last plotted
        self.stamp_moved = 0.0  # when the stamp last changed


class JointTopic(_JointCheck):
    """Checks a JointState topic, whose name shows whether it holds commands or measurements."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._commands = is_command(topic)
        self._order = StampOrder(context, topic)
        self._parts: dict[frozenset[str], _Part] = {}
        self._part: _Part | None = None
        self._constant: list[str] = []  # the first joints of commands whose last joints come and go
        self._extra = frozenset[str]()  # the joints after those, in the latest such command
        self._waiting: deque[tuple[_Part, float, float, list[float]]] = deque(maxlen=10_000)
        self._measured = Measured(topic)
        known = context.measured.get(self._namespace)
        if not self._commands and (known is None or topic.endswith("/joint_states")):
            context.measured[self._namespace] = self._measured

    def add(self, time: float, message: Any) -> None:
        names, positions = message.name, message.position.tolist()
        if self._commands:  # In a state, NaN is how ros2_control says "not measured".
            for what in ("velocity", "effort"):
                values = getattr(message, what).tolist()
                if not all(map(math.isnan, values)):
                    self._check_finite(time, what, names, values)
        if len(positions) != len(names) or not names:
            return
        stamp, count = stamp_of(message), len(names)
        if self._commands:
            if self._stack and self._topic.endswith("/joint_command"):
                self._stack.ledger.add_command(self._topic, time, stamp, names)
            count = self._count_constant_joints(time, names)
        self._add_part(time, stamp, names[:count], positions[:count])
        if count < len(names):
            self._add_part(time, stamp, names[count:], positions[count:], is_extra=True)

    def _count_constant_joints(self, time: float, names: list[str]) -> int:
        """Return how many of `names` precede any joints that come and go, as a driven torso's do.

        Those are judged apart, so that the arms' commands stay one unbroken stream.
        """
        if not self._constant and frozenset(names) not in self._parts:
            for other in list(self._parts.values()):
                shorter, longer = sorted((names, other.names), key=len)
                if longer[: len(shorter)] == shorter:
                    self._constant = shorter
                    if shorter is names and (part := self._part_for(names)):  # to see a step here
                        self._waiting.append((part, time, other.stamp, other.last[: len(names)]))
        count = len(self._constant)
        if not count or names[:count] != self._constant:
            return len(names)
        if (extra := frozenset(names[count:])) != self._extra:
            self._parts.pop(extra or self._extra, None)  # Something else may move them in between.
            self._extra, self._part = extra, None
        return count

    def _add_part(
        self,
        time: float,
        stamp: float,
        names: list[str],
        positions: list[float],
        is_extra: bool = False,
    ) -> None:
        part = self._part
        if part is None or part.names != names:
            if (part := self._part_for(names)) is None:
                return
            by_name = dict(zip(names, positions, strict=True))
            positions = [by_name[name] for name in part.names]
        finite = self._check_finite(time, "position", part.names, positions)
        if stamp != part.stamp or not stamp:
            part.stamp, part.stamp_moved = stamp, time
        stuck = time - part.stamp_moved > 0.1
        if not is_extra:
            self._order.add(time, stamp, part)
            part.cadence.add(time, 0.0 if stuck else stamp)
        clock = time if stuck else stamp or time
        if self._commands:
            part.flips.add(time, positions)
            part.following.check_inputs(time, positions)
            self._waiting.append((part, time, clock, positions))
            self._judge_until(time - _DELAY)
        else:
            self._remember(part, time, positions, finite)
            part.motion.add(time, clock, positions)
        part.last = positions
        if self._context.plots:
            self._plot(part, time, positions)

    def _part_for(self, names: list[str]) -> _Part | None:
        key = frozenset(names)
        if key not in self._parts and len(self._parts) < _MAX_PARTS:
            unique = list(dict.fromkeys(names))
            self._parts[key] = _Part(self._context, self._topic, unique, self._commands)
            if self._commands and key != self._extra:
                self._context.commanded[self._namespace] = names
        self._part = self._parts.get(key)
        return self._part

    def _remember(self, part: _Part, time: float, positions: list[float], finite: bool) -> None:
        measured, names = self._measured, part.names
        if positions != part.last:
            measured.changed = time
        if not finite:
            names = [n for n, value in zip(names, positions, strict=True) if math.isfinite(value)]
            positions = list(filter(math.isfinite, positions))
        measured.positions.update(zip(names, positions, strict=True))
        measured.heard.update(dict.fromkeys(names, time))
        if not measured.earlier or time - measured.earlier[-1][0] >= _SNAPSHOT_PERIOD:
            measured.earlier.append((time, dict(measured.positions)))

    def _judge_until(self, limit: float) -> None:
        while self._waiting and self._waiting[0][1] <= limit:
            part, time, clock, positions = self._waiting.popleft()
            part.following.judge(time, clock, positions)
            part.motion.add(time, clock, positions)

    def _plot(self, part: _Part, time: float, positions: list[float]) -> None:
        if time - part.time < 0.02:
            return
        part.time = time
        state = nearest(self._namespace, self._context.measured)
        # Commands are plotted with the matching state, even if that topic starts later.
        shared = self._commands or state is self._measured
        where = namespace_of(state.topic if state else self._topic) if shared else self._topic
        title = "Joints" if where == "/" else f"Joints of {where}"
        chart = self._context.chart(TRACKING, title, "rad or m")
        for name, position in zip(part.names, positions, strict=True):
            chart.add(name, time, position, wanted=self._commands)

    def finish(self) -> None:
        self._judge_until(math.inf)
        for part in self._parts.values():
            part.cadence.finish()
        urdf = nearest(self._namespace, self._context.urdfs)
        names = {name for part in self._parts.values() for name in part.names}
        if names and not (urdf and names & urdf.joints.keys()):
            self._context.note(
                f"no robot description has the joints of {self._topic}, so their limits were not "
                "checked; pass --urdf FILE"
            )


class TrajectoryTopic(_JointCheck):
    """Checks a JointTrajectory topic. Each message is checked as a separate plan."""

    def add(self, time: float, message: Any) -> None:
        names = message.joint_names
        motion = Motion(self._context, self._topic, names, commands=True)
        for point in message.points:
            positions, after = point.positions.tolist(), point.time_from_start
            self._check_finite(time, "position", names, positions)
            if len(positions) == len(names):
                motion.add(time, in_seconds(after), positions)
