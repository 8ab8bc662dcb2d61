"""Coverage-guided fuzzing of the telemetry parser, and of all that takes its result.

With atheris, msgspec and pyyaml installed, from the checkout:

    PYTHONPATH=. python test/fuzz/fuzz_telemetry.py -max_total_time=600
"""

import json
import logging
import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["aim_teleop_ros.twin"]):
    from aim_teleop_ros.twin.calibration import load_calibration
    from aim_teleop_ros.twin.health import Health
    from aim_teleop_ros.twin.intake import Intake
    from aim_teleop_ros.twin.link import LinkStatus
    from aim_teleop_ros.twin.telemetry import JOINTS, PayloadError, parse_telemetry

CALIBRATION = load_calibration("raw")
SERVO = {"position": 2048, "velocity": 32770, "load": 1030, "temp": 51, "current": "120"}
SEEDS = [
    json.dumps({"timestamp": 1767225600123, "joints": dict.fromkeys(JOINTS, SERVO)}),
    "\n".join(
        json.dumps({"timestamp": t, "joints": {"gripper": {"position": p}, "wrist_roll": None}})
        for t, p in [(9, 4095), (1, 0), (2, "1e3"), (3, math.nan), (4, -1.5), (5, True), (6, 1e308)]
    ),
]


def one_input(data):
    """Each line is a message, so that ordering and unwrapping are reached too."""
    intake = Intake(CALIBRATION)
    for index, payload in enumerate(data.split(b"\n")[:8]):
        try:
            parse_telemetry(payload)
        except PayloadError as error:
            assert "\n" not in str(error)
        if state := intake.receive(payload, 0.4 * index):
            assert state.positions
            assert all(map(math.isfinite, [*state.positions.values(), *state.velocities.values()]))
    if intake.counts["accepted"]:
        Health(intake, "topic", 0.0).report(LinkStatus(), intake.accepted_at)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([*sys.argv, corpus], one_input)
        atheris.Fuzz()
