"""Hidden topics between the stages of a stack that runs as several processes.

The public topics only report. A stage acts on these alone, so a bag that is played beside the
stack can neither drive the arms nor clear a stop.
"""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from rclpy.node import Node
from std_msgs.msg import String

from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.link.answers import Drives
from aim_teleop_ros.link.engagement import Interruptions
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.ros.middleware.lazy_publisher import LazyPublisher

T = TypeVar("T")


class SentTargets(msgspec.Struct, frozen=True):
    targets: Targets
    age: float  # s from the packet's arrival to `sent`
    sent: float  # s, on the ROS clock


class SentStatus(msgspec.Struct, frozen=True):
    status: Status
    interruptions: Interruptions
    drives: Drives | None


def _hidden(topic: str) -> str:
    folder, _, name = topic.rpartition("/")
    return f"{folder}/_{name}"


class StagePublisher:
    """Publishes values as JSON on the hidden twin of `topic`, if a stage listens there."""

    def __init__(self, node: Node, topic: str, depth: int) -> None:
        self._publisher = LazyPublisher(node, String, _hidden(topic), depth)
        self._clock = node.get_clock()

    def offer(self, now: float, build: Callable[[], object]) -> None:
        self._publisher.offer(now, lambda: String(data=msgspec.json.encode(build()).decode()))

    def offer_targets(self, now: float, build: Callable[[], Targets]) -> None:
        def stamped() -> SentTargets:
            targets, sent = build(), self._clock.now().nanoseconds * 1e-9
            return SentTargets(targets, max(0.0, now - targets.received), sent)

        self.offer(now, stamped)


def subscribe(
    node: Node, topic: str, kind: type[T], receive: Callable[[T], object], depth: int
) -> None:
    """Call `receive` with each value that a `StagePublisher` of `topic` offers."""
    decode = msgspec.json.Decoder(kind).decode
    node.create_subscription(String, _hidden(topic), lambda text: receive(decode(text.data)), depth)
