"""Converts payloads to the arm's state, and counts the payloads that it refuses."""

import logging
import math
from dataclasses import dataclass

from aim_teleop_ros.twin.calibration import Calibration
from aim_teleop_ros.twin.continuity import Ordering, Unwrapper
from aim_teleop_ros.twin.telemetry import JOINTS, PayloadError, Reading, Sample, parse_telemetry
from aim_teleop_ros.twin.units import AUTO, DEGREES, MAX_DEGREES, TICKS, TURN, StreamUnit

log = logging.getLogger("aim_teleop_ros.twin")

REFUSALS = ("not_json", "wrong_shape", "too_large", "older", "repeated", "retained", "wrong_unit")
_LOG_PERIOD = 10.0  # s, for each kind of fault


@dataclass(frozen=True, slots=True)
class ArmState:
    """One live sample, keyed by published joint name. Joints that the sample lacked are omitted."""

    positions: dict[str, float]  # rad
    velocities: dict[str, float]  # rad/s
    device_timestamp: float | None  # ms, on the device's wall clock


class Intake:
    """Parses and checks payloads. One thread calls `receive`, and any thread may read the attributes."""

    def __init__(self, calibration: Calibration, units: str = AUTO) -> None:
        self.calibration, self.unit = calibration, StreamUnit(units)
        self.shifts_degrees = False  # whether to add the calibration's offset to degrees
        self.counts = dict.fromkeys(("accepted", *REFUSALS, "overtaken", "unusable_joints"), 0)
        self.accepted_at = -math.inf
        self.last_refusal = ("", -math.inf)  # why, and when
        # Each joint's last reading, its published angle, and when it came.
        self.servos: dict[str, tuple[Reading, float, float] | None] = dict.fromkeys(JOINTS)
        self._ordering = Ordering()
        self._unwrappers = {(u, joint): Unwrapper(TURN[u]) for u in TURN for joint in JOINTS}
        self._logged: dict[str, float] = {}

    def receive(self, payload: bytes, now: float, retained: bool = False) -> ArmState | None:
        """Return the state in `payload`, or None if it is refused. `now` is in monotonic seconds."""
        try:
            sample = self._checked(payload, now, retained)
        except PayloadError as error:
            self.last_refusal = (str(error), now)
            self._count(error.kind, f"dropped a message: {error}", now)
            return None
        positions, velocities, unusable = {}, {}, list(sample.unusable)
        for joint, reading in sample.joints.items():
            if self.unit.name == DEGREES and abs(reading.position) > MAX_DEGREES:
                unusable.append(joint)
                continue
            name = self.calibration.joints[joint].name
            positions[name], per_unit = self._angle(joint, reading.position, now)
            if reading.velocity is not None:
                velocities[name] = reading.velocity * per_unit
            self.servos[joint] = (reading, positions[name], now)
        if unusable:
            self._count("unusable_joints", f"no usable position for {', '.join(unusable)}", now)
        self.counts["accepted"] += 1
        self.accepted_at = now
        return ArmState(positions, velocities, sample.timestamp)

    def _checked(self, payload: bytes, now: float, retained: bool) -> Sample:
        """Parse `payload`. Raises PayloadError unless it is live and in the stream's unit."""
        if retained:
            raise PayloadError("retained", "it is a retained message, which may be days old")
        sample, steps = parse_telemetry(payload), self._ordering.clock_steps
        if kind := self._ordering.refusal(sample.timestamp, now):
            relation = "older than" if kind == "older" else "the same as"
            raise PayloadError(kind, f"its timestamp is {relation} the last sample's")
        if self._ordering.clock_steps > steps:
            log.warning("the device's clock was set back; following it from here")
        if reason := self.unit.refusal(each.position for each in sample.joints.values()):
            raise PayloadError("wrong_unit", reason)
        return sample

    def _angle(self, joint: str, position: float, now: float) -> tuple[float, float]:
        """Return the published angle, and the number of radians in one of the stream's units."""
        scale = self.calibration.joints[joint]
        position = self._unwrappers[self.unit.name, joint].unwrap(position, now)
        if self.unit.name == TICKS:
            return scale.radians(position), scale.per_tick
        return math.radians(position) + scale.shift * self.shifts_degrees, math.radians(1.0)

    def _count(self, kind: str, text: str, now: float) -> None:
        self.counts[kind] += 1
        if now - self._logged.get(kind, -math.inf) >= _LOG_PERIOD:
            self._logged[kind] = now
            log.warning("%s (%s: %d so far)", text, kind, self.counts[kind])
