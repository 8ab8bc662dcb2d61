"""Publishes the status, the tick, the diagnostics and the log once each tick's command is out."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from aim_teleop.msg import Reference, TeleopStatus, Tick
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.link.terms import Remark, State
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.ros.backends.stop_hold import StopHoldPublisher
from aim_teleop_ros.ros.conversions import reference_message, status_message, tick_message
from aim_teleop_ros.ros.middleware import diagnostics, spinning
from aim_teleop_ros.ros.middleware.lazy_publisher import LazyPublisher
from aim_teleop_ros.ros.stages.stage_topics import SentStatus, StagePublisher

STATUS_PERIOD = 0.04  # s; a change of state is published at once
_REFERENCE_PERIOD = 0.015  # s
_TICKS_KEPT = 4000  # for a recorder that joins late: half a minute or so
_LOG_GAP = 0.5  # s between logged states, for a link that flaps
_REMINDER = 10.0  # s


class ArmReports:
    def __init__(self, node: Node, converter: Converter) -> None:
        self._converter, self._log = converter, node.get_logger()
        self._trust = converter.ik.supervisor.trust
        self._prefix = spinning.frame_prefix(node)
        self._status = LazyPublisher(node, TeleopStatus, "teleop/status", period=STATUS_PERIOD)
        self._to_stages = StagePublisher(node, "teleop/status", 1)
        self._stop_hold = StopHoldPublisher(node)
        self._reference = LazyPublisher(node, Reference, "teleop/reference", 100, _REFERENCE_PERIOD)
        self._keeps_ticks = converter.parameters.record_ticks
        kept = QoSProfile(depth=_TICKS_KEPT, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        qos = kept if self._keeps_ticks else 100
        self._ticks = node.create_publisher(Tick, "teleop/tick", qos)
        self._diagnostics = diagnostics.Diagnostics(node, converter.robot.urdf.name)
        self._number = self._listeners = self._tell_again = 0
        self._told: Parameters | None = None  # the parameters that the ticks' listeners know
        self._summary: object = None
        self._conflict_told: Remark | None = None
        self._logged = ("", 0.0)
        self._packet: tuple[str, int] | None = None
        self._latency = self._longest = 0.0
        self._window = (0.0, 0)  # when the diagnostics' period began, and at which tick
        self._overruns = self._overruns_told = self._not_finite_told = self._disputes_told = 0
        self._remarks_told: tuple[Remark, ...] = ()

    def after(
        self,
        tick: TickInput,
        output: TickOutput,
        stamp: Any,
        command: Any,
        done: float,
        gives_way: bool,
    ) -> None:
        """Report a tick, which published the JointState `command`, if any, at the time `done`.

        While this stack `gives_way` to an earlier one, it publishes no status and no ticks.
        """
        targets, now = tick.targets, tick.time
        if targets and command and (targets.owner, targets.seq) != self._packet:
            self._packet, self._latency = (targets.owner, targets.seq), done - targets.received
        self._longest = max(self._longest, done - now)
        self._overruns += done - now > 0.8 * PERIOD
        if not gives_way:
            self._publish(tick, output, stamp, command, done)
        (state, at), trust = self._logged, self._trust
        if (state != output.state and now - at > _LOG_GAP) or (
            not self._converter.ik.seeded and now - at > _REMINDER
        ):
            self._logged = (output.state, now)
            self._log.info(f"{output.state}: {self._converter.status().message}")
        conflict = tick.context.conflict if tick.context else None  # It may change in one dispute.
        is_new = conflict not in (None, self._conflict_told)
        if trust.doubt and (is_new or trust.disputes != self._disputes_told):
            self._disputes_told, self._conflict_told = trust.disputes, conflict
            self._log.warning(f"not commanding: {trust.doubt.text}")
        if now - self._window[0] >= diagnostics.PERIOD:
            self._diagnose(now)
        self._number += 1

    def _publish(
        self, tick: TickInput, output: TickOutput, stamp: Any, command: Any, done: float
    ) -> None:
        now, converter = tick.time, self._converter
        self._stop_hold.publish(output.state == State.ESTOPPED, command)
        if tick.filtered:  # The filter in the other process steers by the status of each tick.
            interruptions, drives = converter.view.supervision.interruptions, converter.view.drives
            self._to_stages.offer(
                now, lambda: SentStatus(converter.status(), interruptions, drives())
            )
        self._publish_tick(tick, output, stamp, command, done - now)

        if command:
            self._reference.offer(now, lambda: reference_message(converter.reference(), stamp))

        summary, before = (output.state, output.reset_count), self._summary
        self._summary = summary
        self._status.offer(
            now,
            lambda: status_message(self._converter.status(), self._latency, stamp, self._prefix),
            urgent=summary != before,
        )

    def _publish_tick(
        self, tick: TickInput, output: TickOutput, stamp: Any, command: Any, duration: float
    ) -> None:
        listeners, before = self._ticks.get_subscription_count(), self._listeners
        self._listeners = listeners
        if not (listeners or self._keeps_ticks):
            return
        converter = self._converter
        message = tick_message(tick, output, self._trust.restarted == tick.time, stamp)
        message.number, message.duration, message.budget = self._number, duration, PERIOD
        if command:
            message.command = command
        if listeners > before:
            # A new listener may be matched here a moment before it can hear, so it is told twice.
            self._told, self._tell_again = None, self._number + 100
        if converter.parameters is not self._told or self._number == self._tell_again:
            self._told, message.parameters = converter.parameters, converter.setup.to_json()
        self._ticks.publish(message)

    def _diagnose(self, now: float) -> None:
        since, first = self._window
        status, trust, feed = self._converter.status(), self._trust, self._trust.feed
        remarks = self._converter.remarks
        problems = [f"{arm.id}: {arm.message}" for arm in status.arms.values() if arm.message]
        if self._overruns > self._overruns_told:
            problems.append(f"a tick took {1e3 * self._longest:.1f} ms of its {1e3 * PERIOD:.0f}")
        if feed.not_finite > self._not_finite_told:
            problems.append(f"ignored a NaN or infinite position of {feed.last_not_finite}")
            self._log.warning(problems[-1], throttle_duration_sec=_REMINDER)
        if remarks and remarks != self._remarks_told:
            self._log.warning(
                ". ".join(each.text for each in remarks), throttle_duration_sec=_REMINDER
            )
        self._remarks_told = remarks
        level = diagnostics.OK
        if status.state in (State.ESTOPPED, State.ROBOT_STALE):
            level = diagnostics.ERROR
        elif problems or remarks or status.state in (State.WAITING_FOR_ROBOT, State.TIMED_OUT):
            level = diagnostics.WARN
        values = {
            "state": status.state,
            "tick_rate_hz": (self._number - first) / (now - since),
            "longest_tick_ms": 1e3 * self._longest,
            "ticks_over_budget": self._overruns,
            "latency_ms": 1e3 * self._latency,
            "non_finite_joint_values": feed.not_finite,
            "disputes": trust.disputes,
        }
        message = "; ".join([status.message, *problems])
        self._diagnostics.publish(diagnostics.Entry(level, message, values))
        self._window, self._longest = (now, self._number), 0.0
        self._overruns_told, self._not_finite_told = self._overruns, feed.not_finite
