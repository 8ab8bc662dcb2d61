"""Whether the arms may move at all: the stop, the watchdog, and trust in the robot's state.

It is in the last stage, so that the arms stop even if an earlier stage dies. It reports the
interruptions that it detects to the receiver, and holds the arms until the receiver counts an engage.
"""

import math
from collections.abc import Callable, Mapping

from aim_teleop_ros.control.safety.stop import StopLatch
from aim_teleop_ros.control.state.trust import Trust
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.link.engagement import EXPLANATIONS, Interruptions
from aim_teleop_ros.link.outage import LONG_OUTAGE
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import Interruption, Reason, Remark, State
from aim_teleop_ros.robot import Robot

LONG_OVERDUE = 0.1  # s; after a longer wait for the robot's state, the arms catch up gently


class Supervisor:
    """Decides the `State`. Call `hear` and then `judge` in each tick.

    `commanded` returns the latest command by joint, which is empty before the first.
    """

    def __init__(self, robot: Robot, commanded: Callable[[], Mapping[str, float]]) -> None:
        self.trust, self.stop = Trust(robot, commanded, self._interrupt), StopLatch()
        self.feed = self.trust.feed
        self.state = State.WAITING_FOR_ROBOT
        self.targets: Targets | None = None  # that it last judged
        self.overdue = -math.inf  # s by which the robot's state is late
        self.interruptions = Interruptions()
        self.interrupted_by: Interruption | None = None  # since the last engage
        self._clutch_count = 0
        self._by_topic = False
        self._now = 0.0

    def hear(self, tick: TickInput) -> None:
        """Update the stop latch and the trust in the robot's state from `tick`."""
        trust, feed, now = self.trust, self.feed, tick.time
        self._now, self._by_topic = now, tick.context is not None
        if tick.targets and tick.targets.clutch_count != self._clutch_count:
            self._clutch_count, self.interrupted_by = tick.targets.clutch_count, None
            self.interruptions = Interruptions(self.interruptions.counts)
        was_latched = self.stop.latched
        self.stop.update(tick.targets, tick.estop, tick.clear_estop)
        if tick.estop or was_latched or self.stop.latched:
            # The receiver counts the stops that come in packets itself.
            self._interrupt(Interruption.STOP, is_counted=tick.estop)
        if tick.context:
            trust.listen(tick.context, now)
        else:
            after_gap = not feed.is_fresh(now) or feed.overdue(now) > LONG_OVERDUE
            trust.read(tick.measured, now, tick.restart, after_gap)
            if tick.restart and not tick.sent_instead:
                self._interrupt(Interruption.RESET)
        self.overdue = feed.overdue(now)

    def _interrupt(self, reason: Interruption, is_counted: bool = True) -> None:
        counts = self.interruptions.counts
        if is_counted:
            counts = counts | {reason: counts.get(reason, 0) + 1}
        is_strict = reason in (Interruption.STOP, Interruption.CONFLICT, Interruption.FAULT)
        self.interruptions = Interruptions(
            counts, is_strict or self.interruptions.needs_deliberate_engage
        )
        self.interrupted_by = reason

    def watch_earlier_stages(self, targets: Targets, timeout: float) -> None:
        """Interrupt if one engage goes on after a long gap in the targets from the receiver's process.

        A released target is no cause. The interruption would reach the receiver late, and could void
        an engage that was made meanwhile.
        """
        if (last := self.targets) and last.clutch and targets.clutch:
            is_long = targets.received - last.received > max(LONG_OUTAGE, timeout)
            if is_long and last.engage_count == targets.engage_count:
                self._interrupt(Interruption.OUTAGE)

    def judge(self, targets: Targets | None, timeout: float, seeded: bool) -> State:
        """Return the state. `seeded` says whether the command has ever started from the robot's joints."""
        if self.stop.latched:
            state = State.ESTOPPED
        elif not self.trust.trusted:
            state = State.ROBOT_STALE if seeded else State.WAITING_FOR_ROBOT
        elif targets is None or not targets.sender:
            state = State.IDLE
        elif self._now - targets.received > timeout:
            state = State.TIMED_OUT
        elif targets.clutch and not self.interrupted_by:
            state = State.TRACKING
            self.trust.probation.end()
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
        """Whether arms at rest should be sent no command at all."""
        # Should the robot have been reset, it must not find an old command waiting for it.
        is_absent = self._by_topic and self.overdue > LONG_OVERDUE
        return is_absent or not self.trust.trusted or self.trust.probation.holds_back(self._now)

    def remark(self) -> Remark | None:
        """Return why the arms do not follow, if the state alone does not say."""
        state, trust, targets = self.state, self.trust, self.targets
        if trust.doubt:
            return trust.doubt
        if not trust.trusted and state != State.ESTOPPED and self.feed.positions:
            missing = ", ".join(self.feed.lacking(self._now))
            return Remark(Reason.MISSING_JOINTS, f"lacking {missing}")
        if state != State.RELEASED or targets is None:
            return None
        is_held = targets.clutch and self.interrupted_by
        why = EXPLANATIONS[str(self.interrupted_by)] if is_held else targets.clutch_ignored
        return Remark(Reason.AWAITS_ENGAGE, why.capitalize()) if why else None
