"""Of several nodes that would do one job in one namespace, the one that started first does it."""

import math
import os
import socket
import time

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Header

from aim_teleop_ros.link.terms import Reason, Remark
from aim_teleop_ros.ros.middleware import spinning

PERIOD = 0.2  # s
_LAPSES_AFTER = 2.5  # s. DDS itself takes 20 s to notice that a process was killed.
_LISTENS_FOR = 1.0  # s after its start, by which a node has heard of any earlier one


def why_giving_way(earlier: str) -> Remark:
    """Return the remark of a stack that started after the process named `earlier`."""
    words = f"an earlier stack ({earlier}) has this robot; end one, or give one a namespace:="
    return Remark(Reason.EARLIER_STACK, words)


class Claim:
    """Announces on the hidden `topic` when this node started, and listens for a node that started earlier."""

    def __init__(self, node: Node, topic: str) -> None:
        seconds, nanoseconds = divmod(time.time_ns(), 1_000_000_000)
        name = f"process {os.getpid()} on {socket.gethostname()}"
        self._own = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=name)
        self._earlier = ("", -math.inf)
        self._started = time.monotonic()
        publisher = node.create_publisher(Header, topic, spinning.any_reliability(1))
        node.create_subscription(Header, topic, self._hear, spinning.any_reliability(10))
        spinning.steady_timer(node, PERIOD, lambda: publisher.publish(self._own))

    def _hear(self, claim: Header) -> None:
        theirs, ours = ((c.stamp.sec, c.stamp.nanosec, c.frame_id) for c in (claim, self._own))
        if theirs < ours:
            self._earlier = (claim.frame_id, time.monotonic())

    def earlier(self, now: float) -> str:
        """Return the name of an earlier process that has the job, or an empty string. Any thread may ask."""
        name, heard = self._earlier
        return name if now - heard < _LAPSES_AFTER else ""

    def is_certain(self, now: float) -> bool:
        """Return whether this node has the job, and has listened for long enough to be sure."""
        return now - self._started > _LISTENS_FOR and not self.earlier(now)
