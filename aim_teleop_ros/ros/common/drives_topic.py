"""How the drives stand, from `arm_ik` to an ingress in another process, which tells `tune`."""

import json
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from aim_teleop_ros.link.wire import Message
from aim_teleop_ros.ros.common.lazy_publisher import LazyPublisher

_TOPIC = "teleop/_drives"
_PERIOD = 0.015  # s


def drives_publisher(node: Node, sample: Callable[[], Message | None]) -> Callable[[float], None]:
    """Call the result after each tick, with its time."""
    publisher = LazyPublisher(node, String, _TOPIC, 1, _PERIOD)
    return lambda now: publisher.offer(now, lambda: String(data=json.dumps(sample())))


def drives_listener(node: Node) -> Callable[[], Message | None]:
    """The result gives the latest."""
    latest = String(data="null")
    node.create_subscription(String, _TOPIC, lambda heard: setattr(latest, "data", heard.data), 1)
    return lambda: json.loads(latest.data)
