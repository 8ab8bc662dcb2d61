"""Detects that more than one node is commanding the robot."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.review.bag.collector import FindingCollector

_FLIP = 0.05  # rad
_FLIPS, _FLIPS_SPAN = 10, 1.0  # this many flips within this many seconds is a fault
_WAIT = 1.0  # s by which a tick may be recorded after its command
_SAME_CLOCK = 60.0  # s; a stamp farther than this from the ticks' is from another clock
_REMEMBERED = 8192  # ticks, or commands
_MIN_UNMATCHED = 3
_HARM = "so the robot obeys each in turn, and a stop of one does not end the motion"


class Flips:
    """Detects commands that repeatedly jump away and straight back. This needs no ticks."""

    def __init__(self, collector: FindingCollector, topic: str, names: Sequence[str]) -> None:
        self._collector, self._topic, self._names = collector, topic, names
        self._recent: deque[Sequence[float]] = deque(maxlen=3)
        self._times: deque[float] = deque(maxlen=_FLIPS)

    def add(self, time: float, positions: Sequence[float]) -> None:
        self._recent.append(positions[: len(self._names)])  # A message may name a joint twice.
        if len(self._recent) < 3:
            return
        first, middle, last = self._recent
        leap = math.dist(middle, last)
        if not (_FLIP < leap < math.inf and math.dist(first, last) < leap / 10):
            return
        self._times.append(time)
        if len(self._times) == _FLIPS and time - self._times[0] < _FLIPS_SPAN:
            sizes = (abs(a - b) for a, b in zip(middle, last, strict=True))
            size, name = max(zip(sizes, self._names, strict=False))
            failure = (
                f"{name} flips between two commands {size:.2g} rad apart, as from two publishers, "
                f"{_HARM}."
            )
            self._collector.add(self._topic, "two-commanders", time, failure, size)


class CommandLedger:
    """Matches each /joint_command against the stack's ticks, which record what it published."""

    def __init__(self, collector: FindingCollector) -> None:
        self._collector, self.topic = collector, ""
        self.published = self.recorded = 0  # since the first command was recorded
        self._unclaimed: Counter[float] = Counter()  # by stamp, which a simulator's clock repeats
        self._stamps: deque[float] = deque()
        self._waiting: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)
        self._joints: frozenset[str] = frozenset()
        self._number = -2
        self._first = (math.inf, 0.0)  # the time and stamp since which no tick is missing
        self._stamp = 0.0
        self._unmatched = 0

    def add_command(self, topic: str, time: float, stamp: float, names: Sequence[str]) -> None:
        if not self._joints.isdisjoint(names):  # Another node may well command other joints.
            self.topic = topic
            self.recorded += 1
            self._waiting.append((time, stamp))

    def add_tick(self, time: float, tick: Any) -> None:
        stamp = stamp_of(tick)
        if tick.number != self._number + 1 or stamp < self._stamp:
            self._first = (time, stamp)
        self._number, self._stamp = tick.number, stamp
        if tick.command.name:
            self._joints = frozenset(
                tick.command.name
            )  # They include the torso's while it is driven.
            self.published += bool(self.topic)
            self._remember(stamp_of(tick.command))
        while self._waiting and self._waiting[0][0] < time - _WAIT:
            self._judge(*self._waiting.popleft())

    def _remember(self, stamp: float) -> None:
        self._unclaimed[stamp] += 1
        if not self._stamps or self._stamps[-1] != stamp:
            self._stamps.append(stamp)
        if len(self._stamps) > _REMEMBERED:
            del self._unclaimed[self._stamps.popleft()]

    def _judge(self, time: float, stamp: float) -> None:
        if self._unclaimed[stamp]:
            self._unclaimed[stamp] -= 1
            return
        began, first = self._first
        near = first - _SAME_CLOCK < stamp < self._stamp + _SAME_CLOCK
        if time < began or (stamp and near and not first < stamp < self._stamp):
            return  # Its tick may be one that the bag lacks.
        self._unmatched += 1
        if self._unmatched >= _MIN_UNMATCHED:
            failure = (
                f"{self._unmatched} commands come from no tick of this stack: two publishers "
                f"command the same joints, {_HARM}."
            )
            size = self._unmatched
            self._collector.add(self.topic, "two-commanders", time, failure, size, "ticks")
