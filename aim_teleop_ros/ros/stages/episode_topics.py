"""The ingress's link to the `episodes` node: it forwards senders' commands, and relays the state."""

import time
from typing import Any

import msgspec
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from aim_teleop_ros.control.reporting.view import View
from aim_teleop_ros.link.commands import NO_RECORDER, Job
from aim_teleop_ros.link.episodes import Episodes, RecorderWatch
from aim_teleop_ros.link.requests import EpisodeCommand
from aim_teleop_ros.link.terms import EpisodeAction, Failure
from aim_teleop_ros.ros.middleware import spinning

STATE_TOPIC = "episodes/state"
_SEE_LOG = "see the launch's output"
_PATIENCE = 30.0  # s, for a slow disk and then a slow reset


def episodes_in(message: String) -> Episodes | None:
    try:
        return msgspec.json.decode(message.data, type=Episodes)
    except ValueError:
        return None


class EpisodeClient:
    """Creates its service clients only once the recorder is heard, since each slows discovery."""

    def __init__(self, node: Node, view: View) -> None:
        self._node, self._view = node, view
        self._clients: dict[str, Any] = {}
        self._watch, self._is_gone = RecorderWatch(), False
        self._pending: tuple[Job[EpisodeCommand], float] | None = None
        self._state = node.create_subscription(String, STATE_TOPIC, self._hear, spinning.LATCHED)

    def _hear(self, message: String) -> None:
        if not self._clients:
            self._clients = {
                a: self._node.create_client(Trigger, f"episodes/{a}") for a in EpisodeAction
            }
            spinning.steady_timer(self._node, 0.5, self._look)
        self._watch.hear(episodes_in(message), time.monotonic())
        self._look()

    def _look(self) -> None:
        now, pending = time.monotonic(), self._pending
        if (state := self._watch.state(now)) is None:
            return
        if state.is_gone and not self._is_gone:
            self._node.get_logger().error(state.alarm)
        self._is_gone = state.is_gone
        self._view.episodes = msgspec.structs.replace(state, task="")
        # A silent recorder may only be waiting for a slow disk, and may yet answer.
        if pending and (now > pending[1] or not self._state.get_publisher_count()):
            self._pending = None
            pending[0].fail(Failure.NO_ANSWER, f"the recorder has not answered; {_SEE_LOG}")

    def start(self, job: Job[EpisodeCommand]) -> None:
        def end(future: Any) -> None:
            self._pending, response = None, future.result()
            if response.success:
                job.finish(response.message)
            else:
                job.fail(Failure.REJECTED, response.message)

        client = self._clients.get(job.command.action)
        if self._is_gone:  # A frozen recorder would act on the command long after it was made.
            job.fail(Failure.NO_ANSWER, f"the recorder is gone or frozen; {_SEE_LOG}")
        elif client and client.service_is_ready():
            self._pending = job, time.monotonic() + _PATIENCE
            client.call_async(Trigger.Request()).add_done_callback(end)
        else:
            job.fail(Failure.NOT_SERVED, NO_RECORDER)
