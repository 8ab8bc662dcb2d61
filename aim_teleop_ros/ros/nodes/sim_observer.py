"""Listening to a running simulator, for the doctor. It publishes nothing."""

import time

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from aim_teleop_ros.geometry.messages import in_seconds, stamp_of
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.sim.checks import Observation

_DISCOVERY = 1.5  # s
_WATCH = 2.0  # s
_NOT_SIMULATORS = ("iot_twin", "recorder", "rosbag2_recorder")


class SimObserver(Node):
    def __init__(self, namespace: str) -> None:
        spinning.init()
        super().__init__("doctor", namespace=namespace or None)
        self._seen = Observation(_WATCH)
        self.create_subscription(
            JointState, "joint_states", self._on_state, spinning.any_reliability(100)
        )
        self.create_subscription(Clock, "clock", self._on_clock, spinning.any_reliability(10))

    def _on_state(self, state: JointState) -> None:
        now, seen = time.monotonic(), self._seen
        seen.stamp = stamp_of(state)
        for name, position in zip(state.name, state.position, strict=False):
            seen.positions[name] = position
            seen.arrivals.setdefault(name, []).append(now)

    def _on_clock(self, message: Clock) -> None:
        self._seen.clock.append((time.monotonic(), in_seconds(message.clock)))

    def _listen(self, seconds: float, until_heard: bool = False) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not (until_heard and self._seen.positions):
            rclpy.spin_once(self, timeout_sec=0.05)

    def _count_sources(self) -> int:
        publishers = self.get_publishers_info_by_topic(self.resolve_topic_name("joint_states"))
        return sum(each.node_name not in _NOT_SIMULATORS for each in publishers)

    def finds_a_simulator(self) -> bool:
        self._listen(_DISCOVERY, until_heard=True)
        return self._count_sources() > 0

    def observe(self, timeout: float) -> Observation:
        """Wait up to `timeout` seconds for joint states, and then watch them."""
        self._listen(timeout, until_heard=True)
        self._seen = seen = Observation(_WATCH if self._seen.positions else timeout)
        self._listen(_WATCH)
        seen.wall_time = self.get_clock().now().nanoseconds * 1e-9
        seen.state_publishers = self._count_sources()
        commands = self.resolve_topic_name("joint_command")
        for reader in self.get_subscriptions_info_by_topic(commands):
            if reader.node_name not in _NOT_SIMULATORS:
                qos = reader.qos_profile
                seen.command_readers.append(
                    (qos.durability == DurabilityPolicy.TRANSIENT_LOCAL, qos.depth)
                )
        return seen
