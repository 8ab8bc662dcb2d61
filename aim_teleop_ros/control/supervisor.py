"""Whether the arms may move at all: the stop, the watchdog, and trust in the robot's state.

It is in the last stage, so that the arms stop even if an earlier stage dies.
"""

import math
from collections.abc import Callable, Mapping

from aim_teleop_ros.control.status import AWAITS_ENGAGE, IN_WORDS
from aim_teleop_ros.control.stop import StopLatch
from aim_teleop_ros.control.tick_input import TickInput
from aim_teleop_ros.control.trust import Trust
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.robot import Robot

LONG_OVERDUE = 0.1  # s; after a longer wait for the robot's state, the arms catch up gently


class Supervisor:
    """Each tick is `hear`, then `judge`. It knows nothing of where the arms go, or how fast.

    `commanded` gives the command by joint; empty until there is one.
    """

    def __init__(self, robot: Robot, commanded: Callable[[], Mapping[str, float]]) -> None:
        self.trust, self.stop = Trust(robot, commanded), StopLatch()
        self.feed = self.trust.feed
        self.state = State.WAITING_FOR_ROBOT
        self.targets: Targets | None = None  # that it last judged
        self.overdue = -math.inf  # s by which the robot's state is late
        self._by_topic = self._disputed = False
        self._now = 0.0

    def hear(self, tick: TickInput) -> None:
        """Take in the tick's stops, and its news of the robot."""
        trust, feed, now = self.trust, self.feed, tick.time
        self._now, self._by_topic = now, tick.context is not None
        self.stop.update(tick.targets, tick.estop, tick.clear_estop)
        if tick.context:
            trust.listen(tick.context, now)
        else:
            after_gap = not feed.is_fresh(now) or feed.overdue(now) > LONG_OVERDUE
            trust.read(tick.measured, now, tick.restart, after_gap)
        if trust.wary and (not self._disputed or not trust.trusted):
            self.stop.awaits_engage = True
        self._disputed = trust.wary
        self.overdue = feed.overdue(now)

    def judge(self, targets: Targets | None, timeout: float, seeded: bool) -> State:
        """`seeded` is whether the command has ever started from the robot's joints."""
        if self.stop.latched:
            state = State.ESTOPPED
        elif not self.trust.trusted:
            state = State.ROBOT_STALE if seeded else State.WAITING_FOR_ROBOT
        elif targets is None or not targets.sender:
            state = State.IDLE
        elif self._now - targets.received > timeout:
            state = State.TIMED_OUT
        elif targets.clutch and not self.stop.awaits_engage:
            state = State.TRACKING
            self.trust.engaged()
        else:
            state = State.RELEASED
        self.state, self.targets = state, targets
        return state

    @property
    def allows_motion(self) -> bool:
        return self.trust.trusted and not self.stop.latched

    @property
    def waits_for_state(self) -> bool:
        """Whether the arms hold only for want of joint states, and will go on from where they are."""
        waits = self.overdue > LONG_OVERDUE or not self.trust.trusted
        return waits and not self.stop.latched

    @property
    def wants_silence(self) -> bool:
        """Whether arms that are at rest are better not commanded at all."""
        # Should the robot have been reset, it must not find an old command waiting for it.
        is_absent = self._by_topic and self.overdue > LONG_OVERDUE
        return is_absent or not self.trust.trusted or self.trust.holds_back(self._now)

    def in_words(self) -> str:
        state, trust = self.state, self.trust
        message = IN_WORDS[state]
        if trust.doubt:
            return (
                f"{message}. Also, " if state == State.ESTOPPED else "Not commanding: "
            ) + trust.doubt
        if not trust.trusted and state != State.ESTOPPED and self.feed.positions:
            return f"{message} (lacking {', '.join(self.feed.lacking(self._now))})"
        if state == State.RELEASED and self.targets and self.targets.clutch:
            return AWAITS_ENGAGE
        return message
