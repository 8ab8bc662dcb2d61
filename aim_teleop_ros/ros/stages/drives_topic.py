"""Passing the latest drive sample from `arm_ik` to an ingress that runs in another process."""

from collections import deque
from collections.abc import Callable
from typing import Any, cast

from rclpy.node import Node

from aim_teleop_ros.link.answers import Drives
from aim_teleop_ros.ros.stages import stage_topics

_TOPIC = "teleop/drives"
_PERIOD = 0.015  # s


def drives_publisher(node: Node, sample: Callable[[], Drives | None]) -> Callable[[float], None]:
    """Return a function to call after each tick, with the tick's time."""
    publisher = stage_topics.StagePublisher(node, _TOPIC, 1, _PERIOD)
    return lambda now: publisher.offer(now, sample)


def drives_listener(node: Node) -> Callable[[], Drives | None]:
    """Return a function that gives the latest sample."""
    latest: deque[Drives | None] = deque([None], maxlen=1)
    stage_topics.subscribe(node, _TOPIC, cast(Any, Drives | None), latest.append, 1)
    return lambda: latest[0]
