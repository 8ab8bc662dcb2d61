"""The share of full speed that a driver allows, such as the setting of a UR's speed slider."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from control_msgs.msg import JointTrajectoryControllerState
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64

from aim_teleop_ros.ros.middleware import spinning


class Source(NamedTuple):
    """A controller's topic that carries the scaling, and how to read a factor from its messages."""

    topic: str
    kind: Any
    factor: Callable[[Any], float]


BROADCASTER_TYPE = "/SpeedScalingStateBroadcaster"  # UR's, and other makers' copies of it
BROADCASTER = Source("speed_scaling", Float64, lambda percent: percent.data / 100.0)
TRAJECTORY_CONTROLLER = Source(
    "controller_state", JointTrajectoryControllerState, lambda state: state.speed_scaling_factor
)


class SpeedScaling:
    """These topics may run at 500 Hz, so a message is decoded only when `factor` is called."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._latest: dict[str, bytes] = {}  # by topic; empty until a message has come

    def factor(self, sources: Mapping[str, Source]) -> float:
        """Return the lowest factor of `sources`, which are by controller, from 0 to 1 in hundredths."""
        factors = [1.0]
        for controller, source in sources.items():
            topic = f"{controller}/{source.topic}"
            if topic not in self._latest:
                self._subscribe(topic, source.kind)
            if data := self._latest[topic]:
                factors.append(source.factor(deserialize_message(data, source.kind)))
        return round(max(0.0, min(filter(math.isfinite, factors))), 2)

    def _subscribe(self, topic: str, kind: Any) -> None:
        def keep(data: bytes) -> None:
            self._latest[topic] = data

        keep(b"")
        self._node.create_subscription(kind, topic, keep, spinning.any_reliability(1), raw=True)
