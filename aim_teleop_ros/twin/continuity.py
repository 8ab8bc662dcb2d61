"""Keeps telemetry continuous, by dropping out-of-order samples and unwrapping encoder positions."""

import math

STALE_AFTER = 1.0  # s
_STEP_SECONDS = 1.0
_STEP_SAMPLES = 3
_STEP_PAUSE = 5.0  # s
_REACH = 1 / 4  # of a turn
_REACH_AFTER_GAP = 1 / 16  # Less than the arc between a joint's two stops.


class Ordering:
    """Refuses samples that are not newer than the last, but follows a clock that was set back.

    Late samples arrive mixed with live ones. After a clock step, every timestamp is old and they
    advance.
    """

    def __init__(self) -> None:
        self.clock_steps = 0
        self._newest = -math.inf  # ms
        self._behind = 0  # advancing samples in a row that are older than the newest
        self._first = self._last = (0.0, 0.0)  # those samples' timestamps and arrival times

    def refusal(self, timestamp: float | None, now: float) -> str | None:
        """Return None for a live sample, or else "repeated" or "older". `timestamp` is in ms."""
        if timestamp is None:
            return None
        if timestamp <= self._newest:
            if timestamp >= self._newest:
                return "repeated"
            if not self._is_clock_step(timestamp, now):
                return "older"
            self.clock_steps += 1
        self._newest, self._behind = timestamp, 0
        return None

    def _is_clock_step(self, timestamp: float, now: float) -> bool:
        if not self._behind or timestamp < self._first[0] or now - self._last[1] > _STEP_PAUSE:
            self._behind, self._first, self._last = 1, (timestamp, now), (timestamp, now)
        elif timestamp > self._last[0]:
            self._behind, self._last = self._behind + 1, (timestamp, now)
            return self._behind >= _STEP_SAMPLES and now - self._first[1] >= _STEP_SECONDS
        return False


class Unwrapper:
    """Unwraps one joint's position, so that ticks 4094, 4095, 0, 1 become 4094 to 4097."""

    def __init__(self, turn: float) -> None:
        self._turn = turn  # in the positions' unit
        self._last: tuple[float, float] | None = None  # the position, and when

    def unwrap(self, position: float, now: float) -> float:
        if self._last is not None:
            last, then = self._last
            nearest = position + self._turn * round((last - position) / self._turn)
            # After a large jump the direction is unknown, and a wrong guess would never be corrected.
            reach = _REACH if now - then <= STALE_AFTER else _REACH_AFTER_GAP
            if abs(nearest - last) <= reach * self._turn:
                position = nearest
        self._last = (position, now)
        return position
