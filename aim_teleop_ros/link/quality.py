"""Link quality statistics for the owner's packets. They are only reported, and control nothing."""

import math
from collections import deque
from typing import NamedTuple

WINDOW = 2.0  # s over which rate and loss are taken
BASELINE = 30.0  # s; the quickest packet of the last one to two of these has no added delay


class Figures(NamedTuple):
    rate: float = 0.0  # Hz, of accepted packets
    loss: float = 0.0  # share of sequence numbers that never came, or came too late
    jitter: float | None = None  # s, as in RFC 3550; None if the sender gives no `t`
    added_delay: float | None = None  # s


class Quality:
    """The statistics of one run of one sender."""

    def __init__(self) -> None:
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=512)
        self._transit: float | None = None
        self._jitter = self._delay = 0.0
        self._quickest = [math.inf, math.inf]
        self._baseline_from = -math.inf

    def add(self, seq: int, t: float | None, now: float) -> None:
        self._arrivals.append((now, seq))
        if t is None or abs(t) > 1e15:
            return
        transit = now - t
        if now - self._baseline_from > BASELINE:
            self._quickest, self._baseline_from = [self._quickest[1], transit], now
        self._quickest[1] = min(self._quickest[1], transit)
        if self._transit is not None:
            self._jitter += (abs(transit - self._transit) - self._jitter) / 16.0
        self._delay += (transit - min(self._quickest) - self._delay) / 16.0
        self._transit = transit

    def figures(self, now: float) -> Figures:
        recent = [arrival for arrival in self._arrivals if now - arrival[0] <= WINDOW]
        if len(recent) < 2 or now <= recent[0][0]:
            return Figures()
        rate = (len(recent) - 1) / (now - recent[0][0])
        loss = 1.0 - len(recent) / (recent[-1][1] - recent[0][1] + 1)
        if self._transit is None:
            return Figures(rate, loss)
        return Figures(rate, loss, self._jitter, self._delay)
