"""Collects the messages of several topics, still serialised, in their order of arrival."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.ros.middleware import rclpy_internals, socket_buffers, spinning

DEPTH = 5000  # messages of a topic that may wait for the disk: 20 s at the highest tick rate


def arrival(info: Mapping[str, int], since: int, asked: int, taken: int) -> int:
    """Return when a message arrived, in ns on the wall clock, from the `info` that it was taken with.

    It was not there at `since`, and was fetched between `asked` and `taken`. Fast DDS notes the arrival,
    but other middleware may not. Then the time of sending is used, clamped to that span, because the
    sender's clock may differ from ours.
    """
    received = info["received_timestamp"]
    best = received if 0 < received < asked else info["source_timestamp"] or taken
    return min(max(best, since), taken)


class Tap:
    """Fetches the `wanted` topics in batches. No executor may spin `node`, since DDS holds the messages."""

    def __init__(self, node: Node, wanted: Iterable[Topic]) -> None:
        # Times count on from here, so that setting the clock neither folds nor stretches the bag.
        self._wall_from_steady = time.time_ns() - time.monotonic_ns()
        self._fetched = time.monotonic_ns()
        self._held: list[tuple[int, Topic, bytes]] = []
        self._node = node
        self._sources: dict[Topic, Any] = {}
        self.shared_cameras: list[str] = []  # those whose topics have several publishers
        for topic in wanted:
            self._subscribe(topic, topic.reliable and topic.type != topics.JPEG)
        if any(topic.type == topics.JPEG for topic in self._sources):
            socket_buffers.enlarge()

    def _subscribe(self, topic: Topic, reliable: bool) -> None:
        qos = QoSProfile(
            depth=DEPTH,
            reliability=ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"],
            durability=DurabilityPolicy["TRANSIENT_LOCAL" if topic.latched else "VOLATILE"],
        )
        kind = get_message(topic.type)
        source = self._node.create_subscription(kind, topic.name, lambda _: None, qos, raw=True)
        self._sources[topic._replace(name=source.topic_name)] = source

    def _match_cameras(self) -> None:
        """Match each camera's subscription to its driver, which may start late and be reliable or not."""
        self.shared_cameras = []
        for topic in [each for each in self._sources if each.type == topics.JPEG]:
            publishers = self._node.get_publishers_info_by_topic(topic.name)
            self.shared_cameras += [topics.camera_of(topic.name)] * (len(publishers) > 1)
            is_reliable = self._sources[topic].qos_profile.reliability == ReliabilityPolicy.RELIABLE
            if publishers and spinning.are_reliable(publishers) != is_reliable:
                self._node.destroy_subscription(self._sources.pop(topic))
                self._subscribe(topic, not is_reliable)

    def _take(self, since: int) -> Iterator[tuple[int, Topic, bytes]]:
        """Yield the messages that arrived after `since`, with their times on the steady clock."""
        offset = time.time_ns() - time.monotonic_ns()
        for topic, source in self._sources.items():
            for _ in range(DEPTH):  # all that was waiting, but no more of a topic that floods
                asked = time.time_ns()
                if not (taken := rclpy_internals.take_unread(source)):
                    break
                data, info = taken
                yield arrival(info, since + offset, asked, time.time_ns()) - offset, topic, data

    @property
    def fetched_at(self) -> int:
        """The time of the last `fetch`, on the clock that `fetch` uses."""
        return self._wall_from_steady + self._fetched

    def fetch(self, last: bool = False) -> Iterator[tuple[Topic, int, bytes]]:
        """Yield what has arrived since the last call, each message with its time in ns on the wall clock."""
        since, self._fetched = self._fetched, time.monotonic_ns()
        batch, self._held = sorted([*self._held, *self._take(since)], key=lambda each: each[0]), []
        self._match_cameras()
        for arrived, topic, data in batch:
            if last or arrived <= self._fetched:
                yield topic, self._wall_from_steady + arrived, data
            else:  # A topic that was fetched sooner may have had an earlier message since.
                self._held.append((arrived, topic, data))
