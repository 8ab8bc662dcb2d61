"""Hands circling: as datagrams, on a pose topic, or as a headset's frames."""

import contextlib
import json
import math
import socket
import time

from geometry_msgs.msg import PoseStamped

from support.headset import Visitor, newest_code


def _circled(p, now):
    return [p[0], p[1] + 0.04 * math.sin(2 * now), p[2] + 0.04 * (1 - math.cos(2 * now))]


class CirclingOperator:
    def __init__(self, arms):
        """`arms` are the entries of an ee_state in `torso`."""
        self._arms, self._seq = arms, 0
        self._socket = socket.socket(type=socket.SOCK_DGRAM)

    def datagram(self):
        self._seq += 1
        now = time.monotonic()
        arms = [
            {
                "id": arm["id"],
                "p": _circled(arm["p"], now),
                "q": arm["q"],
                "grip": 1,
            }
            for arm in self._arms
        ]
        packet = {
            "v": 1,
            "type": "ee_targets",
            "seq": self._seq,
            "t": now,
            "clutch": 1,
            "arms": arms,
        }
        return json.dumps(packet).encode()

    def send(self, port):
        """The wall-clock nanoseconds at which it was sent, which is what DDS stamps arrivals with."""
        datagram = self.datagram()
        sent = time.time_ns()
        self._socket.sendto(datagram, ("127.0.0.1", port))
        return sent


class CirclingTopic:
    def __init__(self, node, arm):
        self._arm, self._message = arm, PoseStamped()
        self._publisher = node.create_publisher(PoseStamped, "/teleop/left/pose_cmd", 1)
        self._message.header.frame_id, turn = "torso", self._message.pose.orientation
        turn.w, turn.x, turn.y, turn.z = arm["q"]

    def send(self, _):
        at = self._message.pose.position
        at.x, at.y, at.z = _circled(self._arm["p"], time.monotonic())
        sent = time.time_ns()
        self._publisher.publish(self._message)
        return sent


class _CirclingPage:
    def __init__(self, live):
        self._live, self._frames = live, 0

    def send(self, _):
        self._frames, now = self._frames + 1, time.monotonic()
        hand = {"p": _circled((0, 0, 1), now), "q": [1, 0, 0, 0], "grip": 1}
        text = json.dumps({"t": now, "hands": {"L": hand | {"clutch": self._frames > 40}}})
        sent = time.time_ns()
        self._live.send(text)
        return sent


@contextlib.contextmanager
def circling_page(stack, port):
    """It also takes all that the server sends, as a page does."""
    visitor = Visitor(port)
    cookie = visitor.ask("/pair", newest_code(stack), origin=visitor.origin)[2].partition(";")[0]
    with visitor.connect(visitor.origin, cookie) as live:
        yield _CirclingPage(live)
