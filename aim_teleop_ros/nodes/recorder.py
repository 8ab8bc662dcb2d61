"""Writes topics to a bag, in a process of its own. It needs no `ros2 bag`."""

import json
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from aim_teleop_ros.episodes import topics
from aim_teleop_ros.episodes.message_types import known_types
from aim_teleop_ros.episodes.topics import Topic
from aim_teleop_ros.episodes.writing import FLUSH_PERIOD, BagWriter
from aim_teleop_ros.nodes import process, spinning

DEPTH = 5000  # messages of a topic that may wait for the disk: 20 s at the highest tick rate


class Recorder(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        folder = self.declare_parameter("folder", "").value
        details = json.loads(self.declare_parameter("details", "{}").value)
        wanted = topics.ROBOT + topics.FRAMES
        if self.declare_parameter("teleop", True).value:
            wanted += topics.TELEOP + topics.TWIN_BESIDE_TELEOP
        self._bag = BagWriter(folder, details)
        # Times count on from here, so that setting the clock neither folds nor stretches the bag.
        self._epoch = time.time_ns(), time.monotonic_ns()
        self._ending = threading.Event()
        for topic in wanted:
            qos = QoSProfile(
                depth=DEPTH,
                reliability=ReliabilityPolicy["RELIABLE" if topic.reliable else "BEST_EFFORT"],
                durability=DurabilityPolicy["TRANSIENT_LOCAL" if topic.latched else "VOLATILE"],
            )
            keep = self._keeper(topic._replace(name=self.resolve_topic_name(topic.name)))
            self.create_subscription(get_message(topic.type), topic.name, keep, qos, raw=True)
        known_types()  # Slow the first time; meanwhile DDS holds what arrives.
        spinning.steady_timer(self, FLUSH_PERIOD, self._flush)
        # The usual handler leaves at once, which could be in the middle of a write.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._ending.set())
        self.get_logger().info(f"recording to {self._bag.folder}")

    def _keeper(self, topic: Topic) -> Callable[[bytes, Any], None]:
        def keep(data: bytes, info: Any) -> None:
            # DDS notes when a message arrived, however late this callback is.
            now = time.time_ns()
            waited = min(max(0, now - (info["received_timestamp"] or now)), 30 * 10**9)
            wall, steady = self._epoch
            self._bag.write(topic, wall + time.monotonic_ns() - steady - waited, data)

        return keep

    def _flush(self) -> None:
        if not self._ending.is_set():
            self._bag.flush()
            return
        self._bag.close()
        print(f"recorded {self._bag.counts.total()} messages in {self._bag.folder}")
        process.leave(0)


def main() -> None:
    os.nice(5)  # Control comes first.
    spinning.init()
    spinning.spin(Recorder())
