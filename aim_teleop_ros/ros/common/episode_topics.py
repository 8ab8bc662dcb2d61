"""The ingress's side of the `episodes` node: it passes on senders' requests, and hears how things stand."""

import time
from typing import Any

import msgspec
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from aim_teleop_ros.control.view import View
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.fresh_scene import EPISODE, Reset
from aim_teleop_ros.link.terms import EpisodeAction
from aim_teleop_ros.ros.common import spinning

STATE_TOPIC = "episodes/state"
_PATIENCE = 30.0  # s, for a slow disk and then a slow reset


def episodes_in(message: String) -> Episodes | None:
    try:
        return msgspec.json.decode(message.data, type=Episodes)
    except ValueError:
        return None


class EpisodeClient:
    """It makes its clients only once that node has been heard, as each one slows discovery."""

    def __init__(self, node: Node, view: View) -> None:
        self._node, self._view = node, view
        self._clients: dict[str | None, Any] = {}
        self._pending: tuple[Reset, float] | None = None
        self._state = node.create_subscription(String, STATE_TOPIC, self._hear, spinning.LATCHED)

    def _hear(self, message: String) -> None:
        if not self._clients:
            self._clients = {
                a: self._node.create_client(Trigger, f"episodes/{a}") for a in EpisodeAction
            }
            spinning.steady_timer(self._node, 1.0, self._look)
        self._view.episodes = msgspec.to_builtins(episodes_in(message))

    def _look(self) -> None:
        is_gone, pending = not self._state.get_publisher_count(), self._pending
        if is_gone:
            self._view.episodes = None
        if pending and (is_gone or time.monotonic() > pending[1]):
            self._pending = None
            pending[0].fail("their recorder has not answered; see the launch's output")

    def start(self, request: Reset) -> None:
        def end(future: Any) -> None:
            self._pending = None
            (request.finish if future.result().success else request.fail)(future.result().message)

        client = self._clients.get(request.action)
        if client and client.service_is_ready():
            self._pending = request, time.monotonic() + _PATIENCE
            client.call_async(Trigger.Request()).add_done_callback(end)
        else:
            request.fail(EPISODE.not_served)
