"""Checks one stream's timing for a low rate, stalls, bursts, and stamps that go backward."""

import heapq
import math
from collections import Counter

from aim_teleop_ros.link.terms import NO_ROBOT
from aim_teleop_ros.review.bag.context import TIMEOUT, Context, TopicCheck
from aim_teleop_ros.review.rules import SUGGESTION

COMMAND_RATE = 100.0  # Hz that /joint_command promises
_WINDOW = 1.0  # s over which a rate is taken
_STALL = 0.2  # s; the shortest silence that is reported
_FROZEN = 25  # messages with one stamp and one time of arrival; a coarse clock gives fewer


class StampOrder(TopicCheck):
    """Detects stamps that go backward within one `part`, which is a frame or a set of joints."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._latest: dict[object, float] = {}

    def add(self, time: float, stamp: float, part: object = None) -> None:
        if not stamp:
            return
        back = self._latest.get(part, 0.0) - stamp
        if len(self._latest) > 4096:
            self._latest.clear()
        self._latest[part] = stamp
        if back > 1e-6:
            of = f" of {part}" if isinstance(part, str) and part else ""
            failure = (
                f"The stamp{of} goes back by {back * 1e3:.4g} ms, so old data replaces newer, "
                "and speeds worked out from it have the wrong sign."
            )
            self._report("stamp-backwards", time, failure, back)


class Pauses(TopicCheck):
    """Finds the periods in which a stream's clock stood still, as a paused simulator's does.

    A pause is not a fault of the stream, so it gets a note and is left out of the rate.
    """

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._messages = self._frozen = 0
        self._began = self._ended = math.nan  # of a pause that a late recorder may yet explain
        self._lost = 0.0  # s by which the stamps have fallen behind since then
        self._count, self._first = 0, 0.0

    def add(self, time: float, waited: float, interval: float, usual: float) -> bool:
        """Return whether this message is in a pause. `waited` is by arrival, and `interval` by stamp."""
        self._messages += 1
        self._frozen = self._frozen + 1 if not (waited or interval) else 0
        if self._frozen == _FROZEN:  # The bag's clock is the simulator's too.
            self._count_one(time)
        paused = interval >= 0.0 and waited - interval >= _STALL and not waited < 5 * usual
        if paused or time - self._ended > _WINDOW:
            self._settle()
        if paused:
            self._began, self._ended, self._lost = time - waited, time, 0.0
        self._lost += waited - interval
        return paused or self._frozen >= _FROZEN

    def _settle(self) -> None:
        if not math.isnan(self._began) and self._lost >= _STALL:
            self._count_one(self._began)
        self._began = self._ended = math.nan

    def _count_one(self, time: float) -> None:
        self._first = self._first if self._count else time
        self._count += 1

    def finish(self) -> None:
        self._settle()
        if not self._count or "low-rate" in self._context.collector.withdrawn:
            return
        cause = "a simulator is paused"
        if 2 * self._count > self._messages:
            cause = "the recorder falls ever further behind, or a simulator is very slow"
        self._context.note(
            f"the clock of {self._topic} stands still {self._count} time(s), first at "
            f"{self._first:.2f} s, as when {cause}; its rate was not judged there"
        )


class Cadence(TopicCheck):
    """Checks a stream's rate. The findings are dropped at the end if the stream is not periodic."""

    def __init__(self, context: Context, topic: str, is_command: bool = False) -> None:
        super().__init__(context, topic)
        self._promised = is_command and topic.endswith("/joint_command")
        self._time = self._stamp = self._window_start = math.nan
        self._in_window = 0
        self._windows: Counter[int] = Counter()  # how many windows held each number of messages
        self._first_window: dict[int, float] = {}
        # The last window's start, length and count. It waits for the ticks of its time.
        self._closed: tuple[float, float, int] | None = None
        self._silences: list[tuple[float, float]] = []  # the longest, with their starts
        self._usual = math.nan  # s between messages, over the last window
        self._stall = (0.0, 0.0)  # its start and length
        self._rushed = 0
        self._pauses = Pauses(context, topic)

    def add(self, time: float, stamp: float) -> None:
        before, self._time = self._time, time
        # The publisher's own stamps are free of the recorder's delays.
        interval = stamp - self._stamp if stamp and self._stamp else time - before
        self._stamp = stamp
        if math.isnan(before) or time < before - _WINDOW or not time:
            self._window_start, self._in_window = time, 1
            return
        if self._context.plots:
            chart = self._context.chart("Timing", "Time between messages", "ms")
            chart.add(self._topic, time, max(0.0, interval) * 1e3)
        self._watch_for_burst(time, *sorted((interval, time - before)))
        silence = time - before if interval <= 0.0 else min(interval, time - before)
        paused = silence >= _STALL and self._was_paused(before, time)
        if silence >= _STALL and not paused:
            heapq.heappush(self._silences, (silence, before))
            if len(self._silences) > 64:
                heapq.heappop(self._silences)
        clock_stood = self._pauses.add(time, time - before, interval, self._usual)
        if clock_stood or paused or silence >= TIMEOUT:  # That is a gap, and not a low rate too.
            self._window_start, self._in_window = time, 0
        elif (length := time - self._window_start) >= _WINDOW:
            self._count_window()
            self._closed = (self._window_start, length, self._in_window)
            self._usual = length / self._in_window
            self._window_start, self._in_window = time, 0
        elif not self._closed and self._in_window == 10:
            self._usual = length / 10
        self._in_window += 1

    def _recorded_time(self, start: float, length: float) -> float:
        """Return `length`, less the time after `start` for which the recorder lost the ticks."""
        return length - (self._stack.witness.lost_time(start, start + length) if self._stack else 0)

    def _count_window(self) -> None:
        if self._closed:
            start, length, count = self._closed
            if self._recorded_time(start, length) > 0.9 * length:
                rate = round(count / length)
                self._windows[rate] += 1
                self._first_window.setdefault(rate, start)

    def _was_paused(self, start: float, end: float) -> bool:
        """Return whether the stack had no robot at that time, so that commands stopped by design."""
        teleop = self._stack
        return self._promised and teleop is not None and teleop.was_in(NO_ROBOT, start, end)

    def _watch_for_burst(self, time: float, shorter: float, longer: float) -> None:
        """Detect a burst after a stall. It must show in both the stamps and the arrival times."""
        start, length = self._stall
        if shorter > max(0.04, 5 * self._usual) and self._usual > 0.0:
            self._stall, self._rushed = (time - shorter, shorter), 0
        elif length and shorter >= 0.0 and longer < self._usual / 4:
            self._rushed += 1
            if self._rushed >= 4:
                failure = (
                    f"After {length * 1e3:.0f} ms of silence, {self._rushed + 1} messages come back "
                    "to back, so the robot stops and then lurches."
                )
                self._report("burst-after-stall", start, failure, self._rushed)
        elif length:
            self._stall = (0.0, 0.0)

    def finish(self) -> None:
        self._pauses.finish()
        self._count_window()
        rates = sorted(self._windows.elements())
        if not rates:
            return
        usual = rates[len(rates) // 2]
        if self._promised and self._stack:
            # A timer at exactly that rate loses a tick to every hiccup of the machine.
            floor, owed = 0.8 * COMMAND_RATE, f"{COMMAND_RATE:.0f} Hz is promised"
        elif usual >= 10 and 2 * sum(abs(r - usual) <= usual / 4 for r in rates) > len(rates):
            floor, owed = usual / 2, f"it usually runs at {usual} Hz"
        else:
            return  # Not periodic, so its pauses mean nothing.
        if slow := sum(rate < floor for rate in rates):
            failure = (
                f"The rate falls to {rates[0]} Hz where {owed}, and is low for {slow} s of "
                f"{len(rates)}, so motion is coarse and late."
            )
            self._report("low-rate", self._first_window[rates[0]], failure)
        for length, start in sorted(self._silences, key=lambda each: each[1]):
            if length * usual >= 5 and self._recorded_time(start, length) > length / 2:
                failure = (
                    f"Nothing comes for {length:.2f} s where {owed}, so its readers run blind."
                )
                severity = None if length >= TIMEOUT else SUGGESTION
                self._report("gap", start, failure, length, severity=severity)
