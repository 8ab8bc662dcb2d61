"""Measures how long a set of joints has stood still."""

from collections.abc import Sequence
from operator import sub

STILL = 0.02  # rad that a joint may wander, as by noise, and count as still


class Stillness:
    def __init__(self) -> None:
        self._at: Sequence[float] = ()
        self._since = 0.0
        self.seconds = 0.0  # up to the last update

    def update(self, positions: Sequence[float], now: float) -> None:
        if len(positions) != len(self._at) or max(map(abs, map(sub, positions, self._at))) > STILL:
            self._at, self._since = positions, now
        self.seconds = now - self._since
