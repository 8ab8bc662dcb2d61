"""A publisher that builds no messages while nobody listens."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node


class LazyPublisher:
    """Keeps the last few messages only, so that a stalled subscriber cannot block the publisher."""

    def __init__(
        self, node: Node, kind: Any, topic: str, qos: Any = 10, period: float = 0.0
    ) -> None:
        self._publisher = node.create_publisher(kind, topic, qos)
        self._period, self._next = period, 0.0

    def offer(self, now: float, build: Callable[[], Any], urgent: bool = False) -> None:
        """Publish `build()` if somebody listens, and its period is up or it is `urgent`."""
        if urgent or now >= self._next:
            self._next = now + self._period
            if self._publisher.get_subscription_count():
                self._publisher.publish(build())
