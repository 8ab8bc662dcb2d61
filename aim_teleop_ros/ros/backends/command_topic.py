"""A publisher of commands that notices other nodes' commands on its topic."""

import math
import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from rclpy.node import Node

from aim_teleop_ros.ros.middleware import claim, spinning

CONFLICT_LAPSES_AFTER = 1.0  # s


class WatchedPublisher:
    """A publisher of commands that notices when another node publishes commands on its topic.

    Args:
        identity: Gives a value by which our own messages are recognised when they come back, or
            None for a message that does not concern our joints.
        always_listens: Whether to subscribe at once, so that even a single message is noticed.
            Otherwise it saves CPU by subscribing only when the graph shows another publisher.
    """

    def __init__(
        self,
        node: Node,
        kind: Any,
        topic: str,
        depth: int,
        identity: Callable[[Any], Hashable],
        always_listens: bool,
    ) -> None:
        self._node, self._kind, self._identity = node, kind, identity
        self._publisher = node.create_publisher(kind, topic, depth)
        self.topic = self._publisher.topic_name
        self._subscription: Any = self._subscribe() if always_listens else None
        self._own: deque[Hashable] = deque(maxlen=500)
        self._conflict = ("", -math.inf)  # the nodes that may have sent it, and when it was heard
        self.others = ""  # the names of the other publishers' nodes
        spinning.steady_timer(node, claim.PERIOD / 2, self._look)

    def publish(self, message: Any, identity: Hashable = None) -> None:
        """Publish `message`. If it is serialized already, its `identity` must be given."""
        self._own.appendleft(identity or self._identity(message))
        self._publisher.publish(message)

    def listeners(self) -> int:
        """Return the number of subscriptions, apart from our own."""
        return max(0, int(self._publisher.get_subscription_count()) - bool(self._subscription))

    def conflict(self, now: float) -> str:
        """Describe the node that has lately sent a command of its own; empty if none has."""
        names, heard = self._conflict
        if now - heard >= CONFLICT_LAPSES_AFTER:
            return ""
        names = self.others or names  # The graph may learn a node's name after its first message.
        source = f"{names}, on {self.topic}" if names else f"on {self.topic}"
        return f"another node commands these joints ({source}); end it"

    def _subscribe(self) -> Any:
        qos = spinning.any_reliability(10)
        return self._node.create_subscription(self._kind, self.topic, self._hear, qos)

    def _look(self) -> None:
        node, names = self._node, []
        if node.count_publishers(self.topic) > 1:
            names = [each.node_name for each in node.get_publishers_info_by_topic(self.topic)]
            if node.get_name() in names:
                names.remove(node.get_name())
            self._subscription = self._subscription or self._subscribe()
        self.others = ", ".join(sorted(set(names)))

    def _hear(self, message: Any) -> None:
        if (identity := self._identity(message)) is None or identity in self._own.copy():
            return
        if not self.others:
            self._look()
        now, (names, heard) = time.monotonic(), self._conflict
        # A node's last messages may arrive after it has left the graph.
        self._conflict = (
            self.others or (names if now - heard < CONFLICT_LAPSES_AFTER else ""),
            now,
        )
