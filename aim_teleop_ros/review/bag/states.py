"""Checks for a teleoperation state that sticks or flaps, and for arms or a torso that are off target."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.geometry.messages import from_pose_message, stamp_of
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import NO_ROBOT, State, TorsoState
from aim_teleop_ros.review.bag.context import Context, Spell, TopicCheck
from aim_teleop_ros.review.rules import WARNING
from aim_teleop_ros.review.series import TRACKING

STATES, TORSO_STATES = tuple(State), tuple(TorsoState)
_STUCK = 2.0  # s for which a state must contradict its inputs
_UNHEARD = 1.5  # s with no report; a recorder that was suspended has missed the inputs too
_FRESH = 0.25  # s
_CHANGES, _CHANGES_SPAN = 8, 1.0  # no operator makes this many changes in this many seconds
_FAULTS, _FAULTS_SPAN = 4, 5.0
_LONG_CLAMP = 3.0  # s
_SETTLING = 1.5  # s that a tool may stay off its target without coming nearer
_MISS = (0.02, 0.2)  # m and rad


class States(TopicCheck):
    """Tracks the teleoperation state, from the ticks if the bag has them, or else from the status."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._teleop = context.teleop(topic)
        # Both the stamp and the arrival time are kept, because either clock may bunch messages.
        self._changes: deque[tuple[float, float]] = deque(maxlen=_CHANGES)
        self._faults: deque[tuple[float, float]] = deque(maxlen=_FAULTS)

    def add(self, time: float, stamp: float, state: str) -> None:
        spells = self._teleop.spells
        if spells and time - spells[-1].ended > _UNHEARD:
            self._teleop.justified = time
        if spells and spells[-1].state == state and stamp >= spells[-1].last - 1.0:
            spells[-1].last, spells[-1].ended = max(stamp, spells[-1].last), time
        else:
            if spells:
                spells[-1].ended = time
            if spells and spells[-1].state != state:
                self._check_change(time, stamp, spells[-1].state, state)
            spells.append(Spell(state, stamp, stamp, time, time))
            self._teleop.justified = time
        self._teleop.awaits_clutch |= state == State.ESTOPPED
        if not (contradiction := self._contradiction(time, state)):
            self._teleop.justified = time
        elif (length := time - self._teleop.justified) > _STUCK:
            failure = f"The state stays {state} for {length:.1f} s although {contradiction}."
            severity = None if state == State.TRACKING else WARNING
            self._report("stuck-state", time, failure, length, state, severity)
        if self._context.plots and state in STATES:
            chart = self._context.chart("State", f"State of {self._namespace}teleop")
            chart.levels = list(STATES)
            chart.add("state", time, STATES.index(state))

    def _check_change(self, time: float, stamp: float, before: str, state: str) -> None:
        self._changes.append((stamp, time))
        watched = [(self._changes, _CHANGES_SPAN, f"switches between {before} and {state}")]
        if state in (State.TIMED_OUT, State.ROBOT_STALE):
            self._faults.append((stamp, time))
            watched.append((self._faults, _FAULTS_SPAN, "drops into timed_out or robot_stale"))
        for times, span, what in watched:
            took = max(stamp - times[0][0], time - times[0][1])
            if len(times) == times.maxlen and took < span:
                failure = (
                    f"The state {what} {len(times)} times in {took:.2f} s, so the arms stutter."
                )
                self._report("flapping-state", time, failure)

    def _contradiction(self, time: float, state: str) -> str:
        teleop = self._teleop
        silence = time - teleop.heard
        if state == State.TRACKING and teleop.timeout < silence < math.inf:
            return "no packet comes, so the deadman has failed"
        if state == State.TRACKING and silence < _FRESH and not teleop.clutch:
            return "the clutch is released, so the deadman has failed"
        if state in (State.IDLE, State.RELEASED, State.TIMED_OUT):
            engaged = silence < _FRESH and teleop.clutch and not teleop.awaits_clutch
            return "packets come with the clutch engaged, so the arms ignore them" * engaged
        if state in NO_ROBOT:
            measured = self._context.measured.get(self._namespace)
            needed = teleop.needed or self._context.commanded.get(self._namespace, [])
            heard = measured.heard if measured else {}
            if measured and all(time - heard.get(n, -math.inf) < _FRESH for n in needed or heard):
                return f"{measured.topic} is fresh, so the arms never start"
        return ""


@dataclass(slots=True)
class _Arm:
    seed_count: int
    unclamped: float  # when the arm was last not clamped
    settled: float  # when it was last on target, approaching it, or reporting why not
    target: Pose = IDENTITY
    error: float = 0.0  # as a multiple of what counts as a miss


def _aim(status: Any) -> tuple[Any, float, float]:
    """Return where the tool should be now, and its errors from there in metres and radians."""
    if status.mode != Mode.TRAVEL:
        return status.target, status.position_error, status.orientation_error
    # A planned motion's target is the end of its path, so the current command is used instead.
    commanded, measured = from_pose_message(status.commanded), from_pose_message(status.measured)
    return status.commanded, measured.distance_to(commanded), measured.angle_to(commanded)


class StatusTopic(TopicCheck):
    """Checks each arm in the status for long clamping, and for a miss that is not reported."""

    def __init__(self, context: Context, topic: str) -> None:
        super().__init__(context, topic)
        self._teleop = context.teleop(topic)
        self._states = States(context, topic)
        self._arms: dict[str, _Arm] = {}
        self._origins: dict[str, Any] = {}
        self._torso_state = ""
        self._has_driven_torso = False

    def add(self, time: float, message: Any) -> None:
        if not self._teleop.has_ticks:
            self._states.add(time, stamp_of(message) or time, message.state)
        self._teleop.lags.add_status(time, message)
        for status in message.arms[:2]:
            arm = self._arms.setdefault(status.id[:1], _Arm(status.seed_count, time, time))
            if status.seed_count != arm.seed_count:
                arm.seed_count = status.seed_count
                self._teleop.seeds.append(time)
            self._check_clamping(time, status, arm)
            self._check_miss(time, status, arm, message.state == State.TRACKING)
            if self._context.plots and message.state != State.WAITING_FOR_ROBOT:
                self._plot(time, status)
        self._check_torso(time, message.torso_state)
        if self._context.plots and message.linked:
            chart = self._context.chart(TRACKING, "Squeeze between linked hands", "N")
            chart.add(self._topic, time, message.squeeze)
        if self._context.plots and message.latency > 0.0:
            chart = self._context.chart("Timing", "From a packet to its command", "ms")
            chart.add(self._topic, time, message.latency * 1e3)

    def _check_torso(self, time: float, state: str) -> None:
        was, self._torso_state = self._torso_state, state
        if state == TorsoState.NOT_FOLLOWING and was != state:
            failure = "The torso does not follow its commands, so the arms go on without its help."
            self._report("torso-not-following", time, failure)
        self._has_driven_torso |= state not in ("", TorsoState.NOT_DRIVEN)
        if self._context.plots and self._has_driven_torso and state in TORSO_STATES:
            chart = self._context.chart("State", f"Torso of {self._namespace}teleop")
            chart.levels = list(TORSO_STATES)
            chart.add("torso", time, TORSO_STATES.index(state))

    def _check_clamping(self, time: float, status: Any, arm: _Arm) -> None:
        if not status.clamped:
            arm.unclamped = time
        elif (length := time - arm.unclamped) > _LONG_CLAMP:
            failure = (
                f"Arm {status.id} is clamped ({', '.join(status.clamped)}) for {length:.1f} s, "
                f"{status.position_error * 1e3:.0f} mm from its target."
            )
            self._report("long-clamping", arm.unclamped, failure, length, status.id)

    def _check_miss(self, time: float, status: Any, arm: _Arm, tracking: bool) -> None:
        target, distance, angle = _aim(status)
        error = max(distance / _MISS[0], angle / _MISS[1])
        if not (tracking and status.following and not status.clamped and error > 1.0):
            arm.settled, arm.error = time, math.inf
            return
        aim = from_pose_message(target)
        has_moved = aim.distance_to(arm.target) > 0.01 or aim.angle_to(arm.target) > 0.1
        if has_moved or error < arm.error - 0.1:
            arm.settled, arm.error, arm.target = time, error, aim
        elif time - arm.settled > _SETTLING:
            failure = (
                f"Arm {status.id} rests {distance * 1e3:.0f} mm and {angle:.2f} rad from its "
                "target with `clamped` empty, so the operator believes that it is there."
            )
            self._report("unreported-miss", time, failure, error, status.id)

    def _plot(self, time: float, status: Any) -> None:
        name = f"{self._namespace[1:]}{status.id}"
        chart = self._context.chart(TRACKING, f"Tool {name}, from where it began", "mm")
        origin = self._origins.setdefault(status.id[:1], status.measured.position)
        target, distance, _ = _aim(status)
        for axis in "xyz":
            for pose, wanted in ((status.measured, False), (target, True)):
                shift = getattr(pose.position, axis) - getattr(origin, axis)
                chart.add(axis, time, shift * 1e3, wanted)
        chart = self._context.chart(TRACKING, "From tool to target", "mm")
        chart.add(name, time, distance * 1e3)
        chart = self._context.chart("State", "Clamping")
        chart.levels = chart.levels or ["not clamped"]
        cause = status.clamped[0][:20] if status.clamped else "not clamped"
        if cause not in chart.levels and len(chart.levels) < 10:
            chart.levels.append(cause)
        if cause in chart.levels:
            chart.add(name, time, chart.levels.index(cause))
