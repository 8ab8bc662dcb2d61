"""Decides when ticks are due, and measures the loop's rate and the speed of simulated time."""

import math

from aim_teleop_ros.link.terms import Reason, Remark

PERIOD = 0.009  # s between ticks with no packet; a little under 10 ms, so that 100 Hz is the floor
PACKET_GAP = 0.004  # s between two ticks that packets trigger


class Schedule:
    """Each tick is timed from the one before, so missed ticks are skipped and never made up."""

    def __init__(self) -> None:
        self._last = self._last_triggered = -math.inf
        self.triggered = False  # set it when a packet waits for a tick
        self.was_triggered = False  # whether the latest tick had one

    def due(self) -> float:
        timer = self._last + PERIOD
        return min(timer, self._last_triggered + PACKET_GAP) if self.triggered else timer

    def ticked(self, now: float) -> None:
        self._last, self.was_triggered = now, self.triggered
        if self.triggered:
            self._last_triggered, self.triggered = now, False


class Pace:
    """Checks twice a second whether a loop keeps up."""

    SLOW = 60.0  # ticks a second
    _WINDOW = 0.5  # s

    def __init__(self) -> None:
        self._since: float | None = None
        self._ticks = 0
        self.complaint: Remark | None = None

    def ticked(self, now: float) -> None:
        self._ticks += 1
        if self._since is None or now - self._since >= self._WINDOW:
            rate = math.inf if self._since is None else self._ticks / (now - self._since)
            self._since, self._ticks = now, 0
            words = f"The control loop is slow ({rate:.0f} of 100 ticks a second); free the CPU"
            self.complaint = Remark(Reason.SLOW_LOOP, words) if rate < self.SLOW else None


class RealTimeFactor:
    """Measures simulated seconds per real second, over about the last half second."""

    SLOWEST = 0.05  # The arms must still be able to brake when the simulator is paused.
    _WINDOW = 0.25  # s

    def __init__(self) -> None:
        self._since: tuple[float, float] | None = None
        self._factor = 1.0

    def update(self, simulated: float, now: float) -> float:
        if self._since is None or simulated < self._since[0] or self._since[0] <= 0.0:
            self._since = (simulated, now)
        elif now - self._since[1] >= self._WINDOW:
            seen = (simulated - self._since[0]) / (now - self._since[1])
            self._factor += (seen - self._factor) / 2.0
            self._since = (simulated, now)
        # A simulator that runs fast does not make the operator's hand any faster.
        return min(1.0, max(self.SLOWEST, self._factor))
