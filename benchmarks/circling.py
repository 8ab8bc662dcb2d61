"""Both hands circling, as datagrams."""

import json
import math
import socket
import time


class CirclingOperator:
    def __init__(self, arms):
        """`arms` are the entries of an ee_state in `torso`."""
        self._arms, self._seq = arms, 0
        self._socket = socket.socket(type=socket.SOCK_DGRAM)

    def datagram(self):
        self._seq += 1
        now = time.monotonic()
        by = (0.0, 0.04 * math.sin(2 * now), 0.04 * (1 - math.cos(2 * now)))
        arms = [
            {
                "id": arm["id"],
                "p": [a + b for a, b in zip(arm["p"], by, strict=True)],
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
