"""Checks whether the recorder kept up with the stack. If it did not, the bag's timing is unreliable."""

import math
from typing import Any

from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.review.bag.context import Context, TopicCheck

_BEHIND = 1.0  # s
_ENOUGH = 10  # ticks, to say that most are lost
_TIMED_BY_ARRIVAL = (
    *("low-rate", "burst-after-stall", "stale-state", "frozen-state", "long-clamping"),
    *("unreported-miss", "stuck-state"),
)


class Recording(TopicCheck):
    """Judges the recorder by the ticks, which are numbered and carry the steady clock's time."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._ledger = context.teleop(topic).ledger
        self._number, self._steps, self._skips = -1, 0, 0
        self._least = (math.inf, math.inf)  # from the steady clock and from the stamp, to arrival
        self._behind = self._in_step = 0.0  # s behind now, and when it was last not behind

    def add(self, time: float, tick: Any) -> None:
        if tick.number < self._number:  # Another run may be on another machine's clock.
            self._least = (math.inf, math.inf)
        elif self._number >= 0:
            self._steps += 1
            self._skips += tick.number > self._number + 1
        self._number = tick.number
        # Both lags must grow. If only one does, the stamps or the bag follow a simulator's clock.
        lags = (time - tick.time, time - stamp_of(tick))
        self._least = (min(self._least[0], lags[0]), min(self._least[1], lags[1]))
        self._behind = min(lags[0] - self._least[0], lags[1] - self._least[1])
        if not self._behind > _BEHIND / 10:
            self._in_step = time

    def finish(self) -> None:
        ledger, topic, time = self._ledger, self._topic, 0.0
        if self._behind > _BEHIND:
            what = (
                f"falls {self._behind:.1f} s behind, and drops what it has not fetched by the end"
            )
            time = self._in_step
        elif self._skips >= max(_ENOUGH, self._steps / 2):
            what = f"drops ticks in {self._skips} places, and keeps only {self._steps + 1}"
        elif ledger.published >= max(10 * _ENOUGH, 2 * ledger.recorded):
            what = (
                f"drops all but {ledger.recorded} of the {ledger.published} commands in the ticks"
            )
            topic = ledger.topic
        else:
            return
        failure = f"The recorder {what}, so the bag is not the run, and its timing was not judged."
        self._context.collector.add(topic, "recorder-drops", time, failure)
        self._context.collector.withdrawn.update(_TIMED_BY_ARRIVAL)
