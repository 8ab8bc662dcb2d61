"""Detects packets that wait in a queue, which makes the arms follow outdated targets."""

import math
from typing import Any

from aim_teleop_ros.review.bag.context import Context, TopicCheck
from aim_teleop_ros.review.bag.losses import sender_of
from aim_teleop_ros.review.rules import WARNING, Severity

_LATE = 0.5  # s
_IN_A_ROW = 5  # packets; the first of a burst after a drop-out is late too
_JUST_READ = 0.002  # s
_ONE_BY_ONE = 2.0  # s; a sender and a slow loop cannot stay in step this long by chance


class Delay(TopicCheck):
    """Measures a packet's delay from its `t`, relative to the least seen, so clocks need not agree."""

    def __init__(
        self, context: Context, topic: str, severity: Severity | None = None, unless: str = ""
    ) -> None:
        super().__init__(context, topic)
        self._severity, self._unless = severity, unless
        self._run: tuple[str, float] = ("", math.inf)  # the sender, and its last `t`
        self._best = self._latest = math.inf
        self._late = 0

    def caught_up(self) -> None:
        """Reset the baseline. No packet is waiting, so any current delay has another cause."""
        self._best, self._late = self._latest, 0

    def add(self, time: float, acted: float, targets: Any) -> None:
        """Check one packet. Replayed packets are skipped, because a replay sets its own pace."""
        if not targets.has_t or not math.isfinite(targets.t) or targets.sender == "replay":
            return
        (before, t), owner = self._run, sender_of(targets)
        self._run, self._latest = (owner, targets.t), acted - targets.t
        if owner != before or targets.t <= t or self._latest < self._best:
            self.caught_up()
        delay = self._latest - self._best
        self._late = self._late + 1 if delay > _LATE else 0
        if self._late >= _IN_A_ROW:
            failure = (
                f"Packets wait in a backlog, and are acted on up to {delay:.1f} s late"
                f"{self._unless}, so the arms move on after the hand has stopped, and a stop "
                "waits its turn."
            )
            self._report("backlog", time, failure, delay, "", self._severity)


class TickBacklog(TopicCheck):
    """Detects a backlog on the ticks' own steady clock, which the recorder's delays cannot affect."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._delay = Delay(context, topic)
        self._packet = ("", -1)
        self._in_step_since = math.inf

    def add(self, time: float, tick: Any) -> None:
        if not tick.has_targets:
            return
        targets, before = tick.targets, self._packet
        self._packet = owner, seq = (sender_of(targets), targets.seq)
        if self._packet == before:
            self._delay.caught_up()
        else:
            self._delay.add(time, tick.time, targets)
        # Without `t`, a queue shows as slow ticks that each read only the next `seq`.
        is_next = not targets.has_t and before == (owner, seq - 1)
        is_slow = tick.duration > tick.budget > 0.0
        if not (is_next and is_slow and tick.time - tick.targets_received < _JUST_READ):
            self._in_step_since = tick.time
        elif (length := tick.time - self._in_step_since) > _ONE_BY_ONE:
            failure = (
                f"For {length:.1f} s every tick is slow and yet takes only the next packet, so "
                "packets wait in a backlog, and a stop waits its turn. The sender gives no `t`, "
                "which would show how long."
            )
            self._report("backlog", time, failure, length, "", WARNING)
