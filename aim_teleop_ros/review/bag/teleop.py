"""Checks this package's own topics, which are the operator's targets and the control ticks."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.review.bag.backlog import Delay, TickBacklog
from aim_teleop_ros.review.bag.context import Context, TopicCheck
from aim_teleop_ros.review.bag.frames import GeometryCheck, Tree
from aim_teleop_ros.review.bag.losses import WAIT, sender_of
from aim_teleop_ros.review.bag.recording import Recording
from aim_teleop_ros.review.bag.states import States
from aim_teleop_ros.review.rules import SUGGESTION, WARNING

_BUSY = 0.8  # of a tick's budget
_UNRECORDED = 0.1  # s after which a packet that only a tick holds counts as heard
_OFTEN = 0.05  # faults in fewer than this share of ticks or packets are normal


@dataclass(slots=True)
class _Lost:
    count: int = 0
    longest: int = 0  # the most packets in a row
    time: float = 0.0  # when that run was

    def add(self, count: int, time: float) -> None:
        self.count += count
        self.longest, self.time = max((self.longest, self.time), (count, time))


class TargetsTopic(GeometryCheck):
    def __init__(self, context: Context, topic: str, tree: Tree) -> None:
        super().__init__(context, topic, tree)
        self._incoming = topic.endswith("/targets")
        self._teleop = context.teleop(topic)
        self._delay = Delay(context, topic, WARNING, " (unless the sender's `t` runs slow)")
        self._last: Any = None
        self._time = 0.0
        self._steps = self._single_steps = 0
        self._gaps: deque[tuple[float, str, int, int]] = deque()  # They wait for their ticks.
        self._on_link, self._by_recorder = _Lost(), _Lost()

    def add(self, time: float, message: Any) -> None:
        for arm in message.arms:
            self._check_quaternion(time, f"arm {arm.id}", arm.pose.orientation)
            grip = arm.grip if arm.has_grip else 0.0
            self._check_vector(time, f"The target of arm {arm.id}", arm.pose.position, grip)
        if message.arms:
            self._tree.use(self._topic, time, message.header.frame_id)
        last, self._last = self._last, message
        same_run = (
            last is not None
            and sender_of(last) == sender_of(message)
            and last.engage_count == message.engage_count
            and time - self._time < self._teleop.timeout
        )
        self._time = time
        if same_run and message.seq == last.seq:
            return  # A stop or a timer tick publishes the last packet again.
        self._order.add(time, stamp_of(message))
        if self._incoming:
            self._teleop.lags.hands.add(time, message)
            if message.age < self._teleop.timeout:
                self._teleop.heard, self._teleop.clutch = time, message.clutch
            if last is not None and message.clutch_count != last.clutch_count:
                self._teleop.awaits_clutch = False
            if not self._teleop.has_ticks:  # Ticks give a better test, if there are any.
                self._delay.add(time, time, message)
            if same_run:
                self._check_seq(time, last.seq, message.seq)

    def _check_seq(self, time: float, before: int, seq: int) -> None:
        if seq < before:
            failure = f"seq goes from {before} to {seq}, so the arms step back to an older target."
            self._report("seq-backwards", time, failure, before - seq)
            return
        self._steps += 1
        self._single_steps += seq == before + 1
        if seq > before + 1:
            self._gaps.append((time, sender_of(self._last), before, seq))
        self._attribute_gaps(time - WAIT)

    def _attribute_gaps(self, until: float) -> None:
        while self._gaps and self._gaps[0][0] <= until:
            time, _, before, seq = gap = self._gaps.popleft()
            on_link = self._teleop.witness.lost_on_link(*gap)
            self._on_link.add(on_link, time)
            self._by_recorder.add(seq - before - 1 - on_link, time)

    def finish(self) -> None:
        self._attribute_gaps(math.inf)
        # A sender may count in any steps, so gaps mean loss only if it mostly counts in ones.
        if 2 * self._single_steps <= self._steps:
            return
        sent = self._steps + self._on_link.count + self._by_recorder.count
        result = "the target moves in jumps"
        if not self._teleop.has_ticks:
            result += ", unless the recorder lost them; /teleop/tick would tell"
        for rule, lost, what in (
            ("gap", self._on_link, f"are missing, up to {{}} in a row, so {result}"),
            ("recorder-drops", self._by_recorder, "were lost by the recorder, up to {} in a row"),
        ):
            if lost.count > _OFTEN * sent or lost.longest >= 10:
                failure = f"{lost.count} of {sent} packets {what.format(lost.longest)}."
                severity = None if lost.count > 2 * _OFTEN * sent else SUGGESTION
                self._report(rule, lost.time, failure, severity=severity)


class TickTopic(TopicCheck):
    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._teleop = context.teleop(topic)
        self._teleop.has_ticks = True
        self._states = States(context, topic)
        self._backlog, self._recording = TickBacklog(context, topic), Recording(context, topic)
        self._number: int | None = None
        self._ticks = self._overruns = 0
        self._worst = (0.0, 0.0, 0.0)  # share of the budget, duration, and when

    def add(self, time: float, tick: Any) -> None:
        before, self._number = self._number, tick.number
        if before is not None and tick.number > before + 1:
            lost = tick.number - before - 1
            failure = f"The recorder lost {lost} tick(s) after number {before}, so replay cannot be exact."
            self._report("gap", time, failure, lost)
        elif before is not None and 0 < tick.number <= before:
            failure = f"Tick {tick.number} follows {before}, as if two controllers were running."
            self._report("seq-backwards", time, failure, before - tick.number)
        self._backlog.add(time, tick)
        self._recording.add(time, tick)
        self._teleop.ledger.add_tick(time, tick)
        self._teleop.witness.add(time, tick)
        self._hear(time, tick)
        self._states.add(time, stamp_of(tick) or time, tick.state)
        self._teleop.pace = min(1.0, tick.time_scale) if tick.time_scale > 0.01 else 1.0
        if tick.restart:
            self._teleop.seeds.append(time)
        self._ticks += 1
        if tick.duration > _BUSY * tick.budget > 0.0:
            self._overruns += 1
            self._worst = max(self._worst, (tick.duration / tick.budget, tick.duration, time))
        if self._context.plots:
            chart = self._context.chart("Timing", "Duration of a tick", "ms")
            chart.add(self._topic, time, tick.duration * 1e3)
            chart.add_bound(f"80% of the budget of {self._topic}", time, _BUSY * tick.budget * 1e3)

    def _hear(self, time: float, tick: Any) -> None:
        """Note the tick's packet, which the recorder may have lost on its own topic."""
        heard = time - (tick.time - tick.targets_received)
        if tick.has_targets and not tick.filtered and self._teleop.heard < heard - _UNRECORDED:
            self._teleop.heard, self._teleop.clutch = heard, tick.targets.clutch

    def finish(self) -> None:
        self._recording.finish()
        if self._overruns:
            share, duration, time = self._worst
            failure = (
                f"{self._overruns} of {self._ticks} ticks use over {_BUSY:.0%} of their budget; the "
                f"longest takes {duration * 1e3:.1f} ms ({share:.0%}), so commands come late."
            )
            severity = None if self._overruns > _OFTEN * self._ticks else SUGGESTION
            self._report("tick-overrun", time, failure, severity=severity)
