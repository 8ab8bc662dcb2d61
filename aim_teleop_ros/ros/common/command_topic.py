"""`/joint_command`, and who else publishes on it."""

import array
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.ros.common import claim, spinning

_RIVAL_LAPSES_AFTER = 1.0  # s


class CommandTopic:
    """It listens to itself only from when the graph shows another publisher, as that costs CPU."""

    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        self._node, self._joints = node, frozenset(joints)
        self.message = JointState(name=list(joints))
        self.stamp = self.message.header.stamp
        self._publisher = node.create_publisher(JointState, "joint_command", 10)
        self._topic = self._publisher.topic_name
        self.claim = claim.Claim(node, "teleop/_claim")
        self._subscription: Any = None
        self._own: deque[tuple[int, array.array[float]]] = deque(maxlen=500)
        self._rival_heard = -math.inf
        self.others = ""  # in words; empty if there is no other publisher
        spinning.steady_timer(node, claim.PERIOD / 2, self._look)

    def publish(self, positions: list[float], nanoseconds: int) -> None:
        self.message.position = values = array.array("d", positions)
        self._own.append((nanoseconds, values))
        self._publisher.publish(self.message)

    def listeners(self) -> int:
        return max(0, int(self._publisher.get_subscription_count()) - bool(self._subscription))

    def rival(self, now: float) -> str:
        """Why the robot is not ours alone to command; empty if it is."""
        if stack := self.claim.earlier(now):
            return claim.why_giving_way(stack)
        if now - self._rival_heard < _RIVAL_LAPSES_AFTER:
            return f"another node commands these joints on {self._topic}; end it"
        return ""

    def _look(self) -> None:
        node = self._node
        if node.count_publishers(self._topic) > 1:
            names = [each.node_name for each in node.get_publishers_info_by_topic(self._topic)]
            if node.get_name() in names:
                names.remove(node.get_name())
            self.others = f"{self._topic} has another publisher ({', '.join(sorted(names))})"
            self._subscription = self._subscription or node.create_subscription(
                JointState, self._topic, self._hear, spinning.any_reliability(10)
            )
        else:
            self.others = ""

    def _hear(self, command: JointState) -> None:
        # A node may well command the joints that we leave alone, such as the torso's.
        if not self._joints.isdisjoint(command.name) and _identity(command) not in self._own.copy():
            self._rival_heard = time.monotonic()


def _identity(command: JointState) -> tuple[int, "array.array[float]"]:
    return command.header.stamp.sec * 1_000_000_000 + command.header.stamp.nanosec, command.position
