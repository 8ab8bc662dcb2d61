"""Every use of what rclpy does not promise to keep. Look here first on moving to another ROS 2."""

from collections.abc import Mapping
from typing import Any

from rclpy.experimental import EventsExecutor
from rclpy.node import Node


def events_executor() -> Any:
    """Return an executor that does not rebuild its wait set in Python for each callback."""
    return EventsExecutor()


def take_unread(subscription: Any) -> tuple[bytes, Mapping[str, int]] | None:
    """Return the oldest message that DDS holds for `subscription`, still serialised, with its time stamps."""
    with subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, True)


def parameters_given(node: Node) -> dict[str, Any]:
    """Return the values that `node` was started with, whether or not it declares them."""
    return {name: given.value for name, given in node._parameter_overrides.items()}
