"""The lags of a whole bag, as data and in words."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

TOO_STILL = "the hand moved too little to tell"
UNLIKE = "it did not repeat the hand's motion, as at a speed limit"
NEVER_LED = "the hand never led it, unclamped, for long enough to tell"


@dataclass(frozen=True, slots=True)
class Lag:
    """A lag in seconds, with its spread. If there is no `median`, `unknown` says why."""

    median: float | None = None
    low: float | None = None  # a tenth of the motion had less, and a tenth more than `high`
    high: float | None = None
    motion: float = 0.0  # how much the figures rest on
    unknown: str = ""

    def __str__(self) -> str:
        if self.median is None or self.low is None or self.high is None:
            return f"not known: {self.unknown}"
        median, low, high = (round(1e3 * each) for each in (self.median, self.low, self.high))
        spread = f"{low} to {high}, " if low != high else ""
        return f"{median} ms ({spread}over {self.motion:.1f} s of motion)"


@dataclass(frozen=True, slots=True)
class ArmLag:
    arm: str
    to_command: Lag  # to the tool of the reference, which is the command less any compensation
    to_tool: Lag  # the measured one


class Delays:
    """A histogram of one follower's delays, in milliseconds, so that any number of them fit in memory."""

    def __init__(self) -> None:
        self._seconds: Counter[int] = Counter()  # ms of motion, by ms of delay
        self.unknown = NEVER_LED

    def add(self, delay: float, seconds: float) -> None:
        self._seconds[round(1e3 * delay)] += round(1e3 * seconds)

    def lag(self) -> Lag:
        if not self._seconds:
            return Lag(unknown=self.unknown)
        delays = sorted(self._seconds)
        sums = list(accumulate(self._seconds[each] for each in delays))
        median, low, high = (
            next(d for d, below in zip(delays, sums, strict=True) if below >= share * sums[-1])
            / 1e3
            for share in (0.5, 0.1, 0.9)
        )
        return Lag(median, low, high, sums[-1] / 1e3)
