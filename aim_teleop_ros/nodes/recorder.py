"""Writes topics to a bag, in a process of its own. It needs no `ros2 bag`."""

import json
import os
import signal
import time
from collections.abc import Iterator

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from aim_teleop_ros.episodes import topics
from aim_teleop_ros.episodes.topics import Topic
from aim_teleop_ros.episodes.writing import FLUSH_PERIOD, BagWriter
from aim_teleop_ros.nodes.parts import spinning

DEPTH = 5000  # messages of a topic that may wait for the disk: 20 s at the highest tick rate
_LONGEST_WAIT = 60 * 10**9  # ns; a message that seems older has seen the clock being set


class Recorder(Node):
    """No executor wakes it for each message: DDS holds them, and they are fetched in batches."""

    def __init__(self) -> None:
        super().__init__("recorder", start_parameter_services=False)
        folder = self.declare_parameter("folder", "").value
        details = json.loads(self.declare_parameter("details", "{}").value)
        wanted = [*topics.ROBOT, *topics.FRAMES]
        if self.declare_parameter("teleop", True).value:
            wanted += topics.TELEOP + topics.TWIN_BESIDE_TELEOP
        # Times count on from here, so that setting the clock neither folds nor stretches the bag.
        self._wall_from_steady = time.time_ns() - time.monotonic_ns()
        self._sources = {}
        for topic in wanted:
            qos = QoSProfile(
                depth=DEPTH,
                reliability=ReliabilityPolicy["RELIABLE" if topic.reliable else "BEST_EFFORT"],
                durability=DurabilityPolicy["TRANSIENT_LOCAL" if topic.latched else "VOLATILE"],
            )
            kind = get_message(topic.type)
            source = self.create_subscription(kind, topic.name, lambda _: None, qos, raw=True)
            self._sources[topic._replace(name=source.topic_name)] = source
        self.bag = BagWriter(folder, details)

    def _take(self, until: int) -> Iterator[tuple[int, Topic, bytes]]:
        """What has arrived, and when by the wall clock. A topic that floods cannot hold it past `until`."""
        for topic, source in self._sources.items():
            with source.handle:
                while taken := source.handle.take_message(source.msg_type, True):
                    data, info = taken
                    arrived = info["received_timestamp"] or time.time_ns()
                    yield arrived, topic, data
                    if arrived > until:
                        break

    def store(self) -> None:
        """Write all that has arrived, in the order that it did."""
        wall, now = time.time_ns(), self._wall_from_steady + time.monotonic_ns()
        for arrived, topic, data in sorted(self._take(wall), key=lambda each: each[0]):
            waited = wall - arrived
            self.bag.write(topic, now - waited * (abs(waited) < _LONGEST_WAIT), data)
        self.bag.flush()


def main() -> None:
    spinning.init()
    # The usual handler leaves at once, which could be in the middle of a write.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    recorder = Recorder()
    os.nice(5)  # From here on, control comes first.
    recorder.get_logger().info(f"recording to {recorder.bag.folder}")
    while not signals:
        time.sleep(FLUSH_PERIOD)
        recorder.store()
    recorder.bag.close()
    print(f"recorded {recorder.bag.counts.total()} messages in {recorder.bag.folder}")
