"""Coverage-guided fuzzing of the packet parser, and of the receiver around it.

With atheris, msgspec and pyyaml installed, from the checkout:

    PYTHONPATH=.:test python test/fuzz/fuzz_packets.py -max_total_time=600 -max_len=2500
"""

import json
import math
import sys
import tempfile
from pathlib import Path

import atheris

from support.any_robot import AnyRobot

with atheris.instrument_imports(include=["aim_teleop_ros.link"]):
    from aim_teleop_ros.link import Receiver

ARM = {
    "id": "L",
    "ee_frame": "tcp",
    "p": [0.5, 0.3, 1],
    "q": [1, 0, 0.5, 0],
    "grip": 1.0,
    "mode": "insert",
}
PACKET = {
    "v": 1,
    "type": "ee_targets",
    "seq": 8,
    "t": 4.7,
    "frame": "torso",
    "clutch": 1,
    "arms": [ARM],
}
RUNS = [
    [
        PACKET,
        PACKET | {"seq": 9, "reset": True, "arms": [ARM | {"id": "r"}], "inputs": {"a": [1e9]}},
    ],
    [
        PACKET | {"session_id": 7, "anchor": "on_engage", "precision": 0},
        {"type": "ee_state_request", "frame": "w"},
    ],
    [
        {"estop": 1, "t": math.nan},
        PACKET | {"clutch": 0, "clear_estop": 1, "session_id": "s", "nonce": "n"},
    ],
]


def one_input(data):
    """Each line is a datagram, so that ordering and ownership are reached too."""
    receiver = Receiver(AnyRobot())
    for index, datagram in enumerate(data.split(b"\n")[:6]):
        now = 0.3 * index
        if answer := receiver.handle(datagram, ("host", len(datagram) % 2), now):
            assert json.loads(answer)["type"] == "ee_state"
        assert all(value is None or math.isfinite(value) for value in receiver.quality(now))
        if targets := receiver.latest(now):
            # Anything else would break a ROS message.
            assert b"\0" not in (targets.session_id + targets.frame + targets.inputs).encode()
            for arm in targets.arms:
                assert max(map(abs, arm.pose.p)) <= 100
                assert abs(math.hypot(*arm.pose.wxyz) - 1) < 1e-9
                assert arm.grip is None or 0 <= arm.grip <= 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, run in enumerate(RUNS):
            Path(corpus, str(number)).write_text("\n".join(map(json.dumps, run)))
        atheris.Setup([*sys.argv, corpus], one_input)
        atheris.Fuzz()
