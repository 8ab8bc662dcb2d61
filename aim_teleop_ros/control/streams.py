"""Streams of poses, twists and grips, turned into the packets of one more sender."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from aim_teleop_ros.control.view import View
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.link import Receiver, wire
from aim_teleop_ros.link.session import pose_of
from aim_teleop_ros.link.terms import NO_ROBOT, Anchoring, State
from aim_teleop_ros.link.wire import Message, Refusal
from aim_teleop_ros.robot.model import WORLD

NAME = "ROS topics"
TWIST_LASTS = 0.1  # s
MAX_TWIST = (3.0, 10.0)  # m/s and rad/s; more is taken for a mistake of units
_PERIOD = 1 / 60  # s between the packets of a twist
_LEAD, _LEAD_TIME = (0.005, 0.05), 0.2  # m and rad, and s at its speed, that a twist may be ahead
_AWAITS_RESUME = "there was a stop; once it is cleared, call the service teleop/resume_ros_input"


class _Twist(NamedTuple):
    linear: Vector  # in the world
    angular: Vector


@dataclass(slots=True)
class _Arm:
    pose: Pose  # in the world
    until: float = -math.inf  # when its streams lapse
    twist: _Twist | None = None
    twist_until: float = -math.inf
    grip: float | None = None


def _leashed(lead: Vector, speed: Vector, least: float, dt: float) -> Vector:
    """The step at that `speed`, unless it adds to a `lead` that is long enough: a limit stores none."""
    step, leash = vector.scale(speed, dt), least + _LEAD_TIME * vector.norm(speed)
    is_too_long = vector.norm(vector.add(lead, step)) > max(leash, vector.norm(lead))
    return vector.ZERO if is_too_long else step


class Streams:
    """Its deadman is the streams themselves. That shows no person, so after a stop it needs `resume`.

    Call it from the control thread, with each message's time of arrival, and `step` in each tick.
    """

    def __init__(self, receiver: Receiver, view: View, timeout: float) -> None:
        self._receiver, self._view, self._timeout = receiver, view, timeout
        self._arms: dict[str, _Arm] = {}  # those that are driven, since it engaged
        self._epoch, self._seq = receiver.epoch(NAME), 0
        self._is_engaged, self._sent = False, -math.inf

    def resume(self, now: float) -> bool:
        """The next message engages afresh. The result is False while the stop is latched."""
        if self._view.is_stopped():
            return False
        self._arms.clear()
        self._send(now)
        self._epoch = self._receiver.epoch(NAME)
        return True

    def pose(self, arm_id: str, frame: str, pose: Pose, now: float) -> None:
        try:
            checked = wire.parse_arm({"id": arm_id, "p": [*pose.p], "q": [*pose.wxyz]}).pose
            in_world = self._view.world_from(self._view.frame(self._named(frame))) @ checked
            arm = self._arm(arm_id, now)
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        arm.pose, arm.twist, arm.until = in_world, None, now + self._timeout
        return self._send(now)

    def twist(self, arm_id: str, frame: str, linear: Vector, angular: Vector, now: float) -> None:
        try:
            if not (vector.norm(linear) <= MAX_TWIST[0] and vector.norm(angular) <= MAX_TWIST[1]):
                wanted = f"at most {MAX_TWIST[0]:g} m/s and {MAX_TWIST[1]:g} rad/s"
                raise Refusal("out_of_range", f"the twist is too fast, or NaN; expected {wanted}")
            axes = self._view.world_from(self._named(frame)).wxyz
            arm = self._arm(arm_id, now)
            if (
                arm.twist is None
            ):  # It goes from the tool, and not from a pose that it was far from.
                arm.pose, arm.until = self._tools()[0].get(arm_id, arm.pose), now
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        self._advance(now)
        arm.twist = _Twist(quaternion.rotate(axes, linear), quaternion.rotate(axes, angular))
        arm.twist_until = now + TWIST_LASTS
        arm.until = max(arm.until, arm.twist_until)
        return self._send(now)

    def grip(self, arm_id: str, opening: float, now: float) -> None:
        try:
            if not math.isfinite(opening):
                raise Refusal("not_finite", f"the grip is {opening}; expected 0 to 1")
            arm = self._arm(arm_id, now)
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        arm.grip, arm.until = opening, now + self._timeout
        return self._send(now)

    def step(self, now: float) -> None:
        if not self._arms:
            return
        has_twist = any(arm.twist for arm in self._arms.values())
        if self._forget_lapsed(now) or (has_twist and now - self._sent >= _PERIOD):
            self._send(now)

    @staticmethod
    def _named(frame: str) -> str:
        if not frame:
            raise Refusal(
                "missing_field", "header.frame_id is empty; expected a frame such as world"
            )
        return wire.name({"frame_id": frame}, "frame_id", "")

    def _tools(self) -> tuple[dict[str, Pose], str]:
        """As they are commanded, and the state."""
        told = self._view.describe(WORLD)
        return {arm["id"]: pose_of(arm) for arm in told["arms"]}, told["state"]

    def _arm(self, arm_id: str, now: float) -> _Arm:
        """Raises `Refusal` unless it may be driven."""
        self._view.ee_frame(arm_id, "")
        if self._forget_lapsed(now):
            self._send(now)
        if self._epoch != self._receiver.epoch(NAME):
            self._arms.clear()
            self._send(now)
            raise Refusal("awaits_resume", _AWAITS_RESUME)
        if arm_id not in self._arms:
            tools, state = self._tools()
            if state == State.ESTOPPED:  # of which the epoch may tell too late, or too early
                self._epoch = ""
                raise Refusal("awaits_resume", _AWAITS_RESUME)
            if state in NO_ROBOT:
                raise Refusal("no_robot", f"the state is {state}; see teleop/status")
            self._arms[arm_id] = _Arm(tools[arm_id])
        return self._arms[arm_id]

    def _forget_lapsed(self, now: float) -> bool:
        """The result is whether there is news to send. An arm that lapses alone stops where it is."""
        lapsed = [arm_id for arm_id, arm in self._arms.items() if -math.inf < arm.until < now]
        if not lapsed:
            return False
        if len(lapsed) < len(self._arms):
            tools = self._tools()[0]
            for arm_id in lapsed:
                arm = self._arms[arm_id]
                self._arms[arm_id] = _Arm(tools.get(arm_id, arm.pose), grip=arm.grip)
        if not any(arm.until >= now for arm in self._arms.values()):
            self._arms.clear()
        return True

    def _advance(self, now: float) -> None:
        """Move each pose by its twist, for the time since the last packet."""
        if now <= self._sent or not any(arm.twist for arm in self._arms.values()):
            return
        tools, state = self._tools()
        for arm_id, arm in self._arms.items():
            if arm.twist is None or (tool := tools.get(arm_id)) is None:
                continue
            if state in NO_ROBOT or self._receiver.owner(now) != NAME:
                arm.pose = tool  # The tool may be anywhere by the time that it follows again.
                continue
            dt = max(0.0, min(now, arm.twist_until) - self._sent)
            by = _leashed(vector.subtract(arm.pose.p, tool.p), arm.twist.linear, _LEAD[0], dt)
            turn = _leashed(turn_between(tool, arm.pose), arm.twist.angular, _LEAD[1], dt)
            arm.pose = shifted(arm.pose, by, turn)
        self._sent = now

    def _send(self, now: float) -> None:
        self._advance(now)
        was_engaged, self._is_engaged = self._is_engaged, bool(self._arms)
        if was_engaged != self._is_engaged:
            self._packet({"clutch": 0}, now)
        if self._is_engaged:
            arms = [
                {"id": arm_id, "p": [*arm.pose.p], "q": [*arm.pose.wxyz], "grip": arm.grip}
                for arm_id, arm in self._arms.items()
            ]
            self._packet({"clutch": 1, "epoch": self._epoch or "none", "arms": arms}, now)
        self._sent = max(self._sent, now)

    def _packet(self, fields: Message, now: float) -> None:
        self._seq += 1
        header = {"v": 1, "type": "ee_targets", "seq": self._seq, "session_id": NAME}
        packet = header | {"frame": WORLD, "anchor": Anchoring.ABSOLUTE.value} | fields
        self._receiver.handle_local(packet, NAME, now)
