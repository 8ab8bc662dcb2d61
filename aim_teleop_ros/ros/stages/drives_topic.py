"""The drives' latest sample, from `arm_ik` to an ingress in another process, which tells `tune`."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.ros.stages import stage_topics

_TOPIC = "teleop/drives"
_PERIOD = 0.015  # s


def drives_publisher(node: Node, sample: Callable[[], Message | None]) -> Callable[[float], None]:
    """Return a function to call after each tick, with the tick's time."""
    publisher = stage_topics.StagePublisher(node, _TOPIC, 1, _PERIOD)
    return lambda now: publisher.offer(now, sample)


def drives_listener(node: Node) -> Callable[[], Message | None]:
    """Return a function that gives the latest sample."""
    latest: dict[str, Any] = {"sample": None}
    stage_topics.subscribe(node, _TOPIC, object, lambda sample: latest.update(sample=sample), 1)
    return lambda: latest["sample"]
