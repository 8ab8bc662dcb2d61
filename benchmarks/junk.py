"""Junk datagrams to a loopback port of ours: `junk.py PORT RATE SECONDS mixed|nested`."""

import json
import random
import socket
import sys
import time

# Well-formed, so it must be built before it can be refused.
NESTED = b'{"type":' + b"[" * 590 + b"]" * 590 + b"}"


def main(port, rate, seconds, mix):
    chance = random.Random(0)
    arm = {"id": "L", "p": [0.5, 0.3, 0.3], "q": [1, 0, 0, 0]}
    packet = {"v": 1, "type": "ee_targets", "seq": 1, "clutch": 1, "arms": [arm]}
    kinds = [
        lambda n: chance.randbytes(200),
        lambda n: b'{"a":' + b"[" * 1100,
        lambda n: NESTED,
        lambda n: b'{"type":"ee_state_request"}',
        lambda n: json.dumps(packet | {"session_id": n}).encode(),
        lambda n: json.dumps(packet | {"frame": f"frame_{n}"}).encode(),
    ]
    sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(400)]
    datagrams = [kinds[n % len(kinds)](n) if mix == "mixed" else NESTED for n in range(10_000)]
    began, sent = time.monotonic(), 0
    while sent < rate * seconds:
        while sent < rate * min(seconds, time.monotonic() - began):
            chance.choice(sockets).sendto(datagrams[sent % len(datagrams)], ("127.0.0.1", port))
            sent += 1
        time.sleep(0.0005)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:4]), sys.argv[4])
