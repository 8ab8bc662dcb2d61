"""Every use of what rclpy does not promise to keep. Look here first on moving to another ROS 2."""

from collections.abc import Mapping
from typing import Any

from rclpy.experimental import EventsExecutor
from rclpy.node import Node


def events_executor() -> Any:
    """The usual executors rebuild their wait set for each callback, in Python."""
    return EventsExecutor()


def take_unread(subscription: Any) -> tuple[bytes, Mapping[str, int]] | None:
    """The oldest message that DDS holds, still serialised, and its time stamps. No executor runs."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, True)


def parameters_given(node: Node) -> dict[str, Any]:
    """The values that the node was started with, whether or not it declares them."""
    return {name: given.value for name, given in node._parameter_overrides.items()}
