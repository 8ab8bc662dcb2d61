"""Converting streams of poses, twists and grips into packets, as if from one more sender."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from aim_teleop_ros.control.reporting.view import View
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.link import Receiver, wire
from aim_teleop_ros.link.engagement import EXPLANATIONS
from aim_teleop_ros.link.fields import Message, Refusal, wrong
from aim_teleop_ros.link.outage import LONG_OUTAGE
from aim_teleop_ros.link.terms import NO_ROBOT, Anchoring, Refused
from aim_teleop_ros.robot.model import WORLD

NAME = "ROS topics"
TWIST_LASTS = 0.1  # s
MAX_TWIST = (3.0, 10.0)  # m/s and rad/s; more is taken for a mistake of units
_PERIOD = 1 / 60  # s between the packets of a twist
# the furthest that a twist's target may be from the tool: m and rad, plus s at its speed
_MAX_OFFSET, _OFFSET_TIME = (0.005, 0.05), 0.2
_HELD_WITHIN = (0.02, 0.2)  # m and rad from the tool, within which a twist keeps an earlier target
_RESUME = "call the service teleop/resume_ros_input"


class _Twist(NamedTuple):
    linear: Vector  # in the world
    angular: Vector


@dataclass(slots=True)
class _Arm:
    pose: Pose  # in the world
    pose_until: float = -math.inf  # when the pose or the twist times out
    twist: _Twist | None = None
    grip: float | None = None
    grip_until: float = -math.inf


def _clamped_step(offset: Vector, speed: Vector, least: float, dt: float) -> Vector:
    """Return the step at `speed` for `dt`, or zero if it would put the target too far from the tool."""
    step, limit = vector.scale(speed, dt), least + _OFFSET_TIME * vector.norm(speed)
    is_too_long = vector.norm(vector.add(offset, step)) > max(limit, vector.norm(offset))
    return vector.ZERO if is_too_long else step


class Streams:
    """Turns the command topics into packets. The deadman is the flow of messages itself.

    A stream engages when it begins, and ends at any interruption. A node cannot show that a person
    is present, so after a stop only `resume` lets a stream engage.

    Call it from the control thread, with each message's time of arrival, and `step` in each tick.
    """

    def __init__(self, receiver: Receiver, view: View, timeout: float) -> None:
        self._receiver, self._view, self._timeout = receiver, view, timeout
        self._arms: dict[str, _Arm] = {}  # those that are driven, since it engaged
        self._after_twist: dict[str, _Arm] = {}  # each arm as it was when its twist timed out
        self._epoch = ""  # in which the stream began; empty until a new stream engages
        self._stops, self._seq = 0, 0  # the stops that `resume` has acknowledged
        self._heard, self._interval = -math.inf, 0.0  # the last message, and the gap before it
        self._is_engaged, self._sent = False, -math.inf

    def resume(self, now: float) -> bool:
        """Let the next message engage. Return False, and do nothing, while the stop is latched."""
        if self._view.is_stopped():
            return False
        self._release(now)
        self._receiver.engagement.poll()
        self._epoch, self._stops = "", self._receiver.engagement.stops_by_others(NAME)
        return True

    def pose(self, arm_id: str, frame: str, pose: Pose, now: float) -> None:
        try:
            checked = wire.parse_arm({"id": arm_id, "p": [*pose.p], "q": [*pose.wxyz]}).pose
            in_world = self._world_from(self._view.frame(self._named(frame)), now) @ checked
            arm = self._arm(arm_id, now)
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        self._after_twist.pop(arm_id, None)
        arm.pose, arm.twist, arm.pose_until = in_world, None, now + self._timeout
        return self._send(now)

    def twist(self, arm_id: str, frame: str, linear: Vector, angular: Vector, now: float) -> None:
        try:
            if not (vector.norm(linear) <= MAX_TWIST[0] and vector.norm(angular) <= MAX_TWIST[1]):
                wanted = f"at most {MAX_TWIST[0]:g} m/s and {MAX_TWIST[1]:g} rad/s"
                raise Refusal(
                    Refused.OUT_OF_RANGE, f"the twist is too fast, or NaN; expected {wanted}"
                )
            axes = self._world_from(self._named(frame), now).wxyz
            arm = self._arm(arm_id, now)
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        if arm.twist is None:
            arm.pose = self._start_of_twist(arm_id, self._tools()[0].get(arm_id, arm.pose))
        self._advance(now)
        arm.twist = _Twist(quaternion.rotate(axes, linear), quaternion.rotate(axes, angular))
        arm.pose_until = now + TWIST_LASTS
        return self._send(now)

    def grip(self, arm_id: str, opening: float, now: float) -> None:
        try:
            if not math.isfinite(opening):
                raise Refusal(Refused.NOT_FINITE, f"the grip is {opening}; expected 0 to 1")
            arm = self._arm(arm_id, now)
        except Refusal as refusal:
            return self._receiver.refuse_local(refusal, NAME, now)
        arm.grip, arm.grip_until = opening, now + self._timeout
        return self._send(now)

    def step(self, now: float) -> None:
        if not self._arms:
            return
        has_twist = any(arm.twist for arm in self._arms.values())
        if self._forget_lapsed(now) or (has_twist and now - self._sent >= _PERIOD):
            self._send(now)

    def _world_from(self, frame: str, now: float) -> Pose:
        """Return the pose of `frame`. A target must not run ahead of a torso that carries its frame."""
        return self._view.world_from(frame, self._is_engaged and self._receiver.owner(now) == NAME)

    def _start_of_twist(self, arm_id: str, tool: Pose) -> Pose:
        """Return the tool's pose, but with the earlier target for what the last twist held still.

        At a limit, IK gives up a little position for orientation, or the reverse. If each twist
        started from the tool, those errors would add up.
        """
        last = self._after_twist.pop(arm_id, None)
        if last is None or last.twist is None:
            return tool
        keeps_point = not any(last.twist.linear) and tool.distance_to(last.pose) < _HELD_WITHIN[0]
        keeps_turn = not any(last.twist.angular) and tool.angle_to(last.pose) < _HELD_WITHIN[1]
        return Pose(
            (last.pose if keeps_point else tool).p, (last.pose if keeps_turn else tool).wxyz
        )

    @staticmethod
    def _named(frame: str) -> str:
        if not frame:
            raise Refusal(
                Refused.MISSING_FIELD, "header.frame_id is empty; expected a frame such as world"
            )
        if not frame.isprintable():
            raise wrong("header.frame_id", frame, "a name")
        return frame

    def _tools(self) -> tuple[dict[str, Pose], str]:
        """Return each tool's commanded pose in the world, and the receiver's state."""
        told = self._view.describe(WORLD)
        return {arm.id: arm.pose for arm in told.arms}, told.state

    def _arm(self, arm_id: str, now: float) -> _Arm:
        """Record a message for `arm_id`, and return its state. Raises `Refusal` if it may not be driven."""
        self._view.ee_frame(arm_id, "")
        if self._forget_lapsed(now):
            self._send(now)
        epoch, engagement = self._receiver.epoch(NAME), self._receiver.engagement
        if epoch != self._epoch or self._receiver.last_owner != NAME:
            self._after_twist.clear()
        if self._begins_stream(now):
            self._epoch = ""
        if self._view.is_stopped():
            self._stops = -1  # A latched stop needs a `resume`, whenever it was counted.
        if self._stops != engagement.stops_by_others(NAME):
            self._release(now)
            raise Refusal(Refused.AWAITS_RESUME, f"there was a stop; once it is cleared, {_RESUME}")
        if self._epoch and self._epoch != epoch and engagement.reason:
            self._release(now)
            cure = f"stop publishing for 2 s, or {_RESUME}"
            raise Refusal(Refused.AWAITS_RESUME, f"{EXPLANATIONS[engagement.reason]}; {cure}")
        if arm_id not in self._arms:
            tools, state = self._tools()
            if state in NO_ROBOT:
                raise Refusal(Refused.NO_ROBOT, f"the state is {state}; see teleop/status")
            self._arms[arm_id], self._epoch = _Arm(tools[arm_id]), epoch
        return self._arms[arm_id]

    def _begins_stream(self, now: float) -> bool:
        """Return whether a message ends a silence, as opposed to the usual gap of a slow stream."""
        gap = now - self._heard
        is_new = gap > max(self._timeout, min(LONG_OUTAGE, 1.5 * self._interval))
        self._heard = max(self._heard, now)
        # Several topics may be published together, and so the shortest gaps say nothing.
        self._interval = 0.0 if gap > LONG_OUTAGE else gap if gap > _PERIOD / 2 else self._interval
        return is_new

    def _release(self, now: float) -> None:
        self._arms.clear()
        self._send(now)

    def _forget_lapsed(self, now: float) -> bool:
        """Time out each topic separately, stopping its arm, and return whether any timed out."""
        has_lapsed = False
        for arm_id, arm in self._arms.items():
            if -math.inf < arm.grip_until < now:
                arm.grip, arm.grip_until, has_lapsed = None, -math.inf, True
            if -math.inf < arm.pose_until < now:
                self._after_twist[arm_id] = replace(arm)
                arm.pose = self._tools()[0].get(arm_id, arm.pose)
                arm.twist, arm.pose_until, has_lapsed = None, -math.inf, True
        if has_lapsed and all(max(a.pose_until, a.grip_until) < now for a in self._arms.values()):
            self._arms.clear()
        return has_lapsed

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
            dt = max(0.0, min(now, arm.pose_until) - self._sent)
            by = _clamped_step(
                vector.subtract(arm.pose.p, tool.p), arm.twist.linear, _MAX_OFFSET[0], dt
            )
            turn = _clamped_step(
                turn_between(tool, arm.pose), arm.twist.angular, _MAX_OFFSET[1], dt
            )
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
            self._packet({"clutch": 1, "epoch": self._epoch, "arms": arms}, now)
        self._sent = max(self._sent, now)

    def _packet(self, fields: Message, now: float) -> None:
        self._seq += 1
        header = {"v": 1, "type": "ee_targets", "seq": self._seq, "session_id": NAME}
        packet = header | {"frame": WORLD, "anchor": Anchoring.ABSOLUTE.value} | fields
        self._receiver.handle_local(packet, NAME, now)
