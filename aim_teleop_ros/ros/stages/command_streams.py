"""Subscribes to the command topics, and serves `teleop/resume_ros_input`."""

import concurrent.futures
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from aim_teleop_ros.control.streams import Streams
from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.stages.control_loop import ControlLoop

SIDES = {"L": "left", "R": "right"}
_PATIENCE = 1.0  # s


def _xyz(message: Any) -> Vector:
    return message.x, message.y, message.z


class CommandStreams:
    """Passes the command topics to the control thread. Only the newest message of each topic waits."""

    def __init__(self, node: Node, streams: Streams, loop: ControlLoop) -> None:
        self._streams, self._loop, self._prefix = streams, loop, spinning.frame_prefix(node)
        self._waiting: dict[str, Callable[[], object]] = {}
        kinds = (
            ("pose_cmd", PoseStamped, self._pose),
            ("twist_cmd", TwistStamped, self._twist),
            ("grip_cmd", Float64, self._grip),
        )
        for arm_id, side in SIDES.items():
            for name, kind, act in kinds:
                topic = f"teleop/{side}/{name}"
                hear = partial(self._hear, topic, partial(act, arm_id))
                node.create_subscription(kind, topic, hear, spinning.any_reliability(1))
        node.create_service(Trigger, "teleop/resume_ros_input", self._on_resume)

    def _hear(self, topic: str, act: Callable[[Any, float], object], message: Any) -> None:
        is_posted = self._waiting.pop(topic, None)
        self._waiting[topic] = partial(act, message, time.monotonic())
        if not is_posted:
            self._loop.post(self._take)

    def _take(self) -> None:
        for topic in list(self._waiting):
            if act := self._waiting.pop(topic, None):
                act()

    def step(self, now: float) -> None:
        """Hand the waiting messages to `Streams`. Call this before each tick."""
        if self._waiting:
            self._take()
        self._streams.step(now)

    def _frame(self, message: Any) -> str:
        return str(message.header.frame_id).removeprefix(self._prefix)

    def _pose(self, arm_id: str, message: PoseStamped, now: float) -> None:
        turn = message.pose.orientation
        pose = Pose(_xyz(message.pose.position), (turn.w, *_xyz(turn)))
        self._streams.pose(arm_id, self._frame(message), pose, now)

    def _twist(self, arm_id: str, message: TwistStamped, now: float) -> None:
        linear, angular = _xyz(message.twist.linear), _xyz(message.twist.angular)
        self._streams.twist(arm_id, self._frame(message), linear, angular, now)

    def _grip(self, arm_id: str, message: Float64, now: float) -> None:
        self._streams.grip(arm_id, message.data, now)

    def _on_resume(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        future: concurrent.futures.Future[bool] = concurrent.futures.Future()

        def resume() -> None:
            if future.set_running_or_notify_cancel():
                future.set_result(self._streams.resume(time.monotonic()))

        self._loop.post(resume)
        concurrent.futures.wait([future], _PATIENCE)
        if future.cancel():
            response.message = "not resumed: control did not answer within 1 s; call this again"
        elif future.result():
            response.success, response.message = True, "the command topics drive again"
        else:
            response.message = "the emergency stop is latched; clear it first"
        return response
