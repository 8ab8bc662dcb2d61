"""Distinguishes messages that the recorder lost from messages that never reached the receiver.

Ticks are numbered without gaps, so only the recorder can lose one. Each tick also names the packet
that it used, so two consecutive ticks show which packets the receiver never got.
"""

import math
from collections import deque
from itertools import takewhile
from typing import Any

WAIT = 1.0  # s by which a tick may be recorded before or after the other messages of its moment
_REMEMBERED = 4096


def sender_of(targets: Any) -> str:
    return str(targets.session_id or targets.sender)


class TickWitness:
    """Uses one stack's ticks to explain gaps on other topics. Times are on the bag's clock."""

    def __init__(self) -> None:
        self._number, self._time = -2, 0.0
        self._packet = ("", 0)
        self._packets_since = math.inf
        self._lost_spans: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)
        self._skips: deque[tuple[float, str, int, int]] = deque(maxlen=_REMEMBERED)

    def add(self, time: float, tick: Any) -> None:
        if 0 <= self._number < tick.number - 1:
            self._lost_spans.append((self._time, time))
        if tick.has_targets:
            (sender, before), seq = self._packet, tick.targets.seq
            self._packet = (sender_of(tick.targets), seq)
            self._packets_since = min(self._packets_since, time)
            if tick.number == self._number + 1 and sender == self._packet[0] and seq > before + 1:
                self._skips.append((time, sender, before, seq))
        self._number, self._time = tick.number, time

    def lost_time(self, start: float, end: float) -> float:
        """Return the seconds between two times for which the recorder lost the ticks."""
        recent = takewhile(lambda span: span[1] > start, reversed(self._lost_spans))
        return sum(max(0.0, min(end, b) - max(start, a)) for a, b in recent)

    def lost_on_link(self, time: float, sender: str, before: int, after: int) -> int:
        """Return how many packets between two values of `seq` are not the recorder's losses."""
        if time < self._packets_since:
            return after - before - 1
        recent = takewhile(lambda skip: skip[0] > time - WAIT, reversed(self._skips))
        skips = ((a, b) for _, own, a, b in recent if own == sender)
        return sum(max(0, min(after, b) - max(before, a) - 1) for a, b in skips)
