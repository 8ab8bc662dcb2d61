"""Simulates a moving arm without a broker. Its payloads are parsed in the same way as real ones."""

import json
import math
import threading
import time

from aim_teleop_ros.twin.calibration import Calibration
from aim_teleop_ros.twin.intake import log
from aim_teleop_ros.twin.link import LinkStatus, OnPayload
from aim_teleop_ros.twin.units import DEGREES, TICKS

RATE = 10.0  # Hz, as the real arm's
# Centre (rad), amplitude (rad) and period (s) in the maker's model: clear of the stops and the table.
_SWINGS = {
    "shoulder_pan": (0.0, 0.9, 11.0),
    "shoulder_lift": (-0.4, 0.45, 7.0),
    "elbow_flex": (0.1, 0.4, 5.0),
    "wrist_flex": (0.3, 0.5, 4.0),
    "wrist_roll": (0.0, 1.2, 9.0),
    "gripper": (0.6, 0.6, 3.0),
}


def synthetic_payload(
    calibration: Calibration, t: float, timestamp: int, units: str = TICKS
) -> bytes:
    """Return the payload that an arm with `calibration` sends `t` seconds into the motion."""
    joints = {}
    for joint, (centre, amplitude, period) in _SWINGS.items():
        scale, phase = calibration.joints[joint], math.tau * t / period
        angle = centre + amplitude * math.sin(phase)
        speed = amplitude * math.tau / period * math.cos(phase)
        if units == DEGREES:
            position, velocity = round(math.degrees(angle), 2), round(math.degrees(speed), 2)
        else:
            position = round(scale.zero + (angle + scale.shift) / scale.per_tick)
            velocity = round(speed / scale.per_tick)
        joints[joint] = {
            "position": position,
            "velocity": velocity,
            "load": round(80 * speed),
            "temp": round(33 + 2 * math.sin(t / 60)),
            "current": round(20 + 60 * abs(speed)),
        }
    return json.dumps({"device_id": "synthetic", "timestamp": timestamp, "joints": joints}).encode()


class SyntheticLink:
    def __init__(self, calibration: Calibration, on_payload: OnPayload, units: str) -> None:
        self.status = LinkStatus()
        self._calibration, self._on_payload, self._units = calibration, on_payload, units
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="synthetic arm", daemon=True)

    def start(self) -> None:
        self.status = LinkStatus("a synthetic arm; no broker is used", True, True)
        log.info("%s", self.status.text)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.status = LinkStatus("stopped")

    def _run(self) -> None:
        start, epoch = time.monotonic(), time.time()
        while not self._stopping.wait(1 / RATE - (time.monotonic() - start) % (1 / RATE)):
            t = time.monotonic() - start
            timestamp = int(1000 * (epoch + t))
            self._on_payload(synthetic_payload(self._calibration, t, timestamp, self._units), False)
