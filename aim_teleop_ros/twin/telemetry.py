"""Parses the arm's telemetry payloads into servo readings."""

import json
import math
from typing import Any, NamedTuple

from aim_teleop_ros.errors import TeleopError

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
MAX_BYTES = 128 * 1024  # AWS IoT Core's own limit
_SIGN_OF_WORD = 1 << 15
_SIGN_OF_LOAD = 1 << 10
TICKS_PER_TURN = 4096
# A register beyond these is a failed read, such as 65535. No joint of the arm gets there.
_POSITIONS = (-TICKS_PER_TURN, 2 * TICKS_PER_TURN)  # the encoder's turn, and one on each side
_FASTEST = 4 * TICKS_PER_TURN  # ticks/s; the servo's top speed is about one turn a second


class PayloadError(TeleopError):
    """A payload is refused. `kind` names the counter that records the fault."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        self.kind = kind


class Reading(NamedTuple):
    """One servo's values. A field is None if the payload lacks it, or if it is not a usable number."""

    position: float  # ticks or degrees
    velocity: float | None  # ticks/s or degrees/s
    load: float | None  # as sent, with its sign
    temperature: float | None  # degrees Celsius
    current: float | None  # as sent


class Sample(NamedTuple):
    timestamp: float | None  # ms, on the device's wall clock
    joints: dict[str, Reading]  # in the order of JOINTS; never empty
    unusable: tuple[str, ...]  # joints that are named but have no usable position


def parse_telemetry(payload: bytes) -> Sample:
    """Parse one payload, skipping faulty joints. Raises PayloadError if no joint is usable."""
    if len(payload) > MAX_BYTES:
        raise PayloadError("too_large", "over the limit of 128 KB")
    try:
        data = json.loads(payload)
    except (ValueError, RecursionError):
        raise PayloadError("not_json", f"not JSON: {payload[:40]!r}") from None
    named = data.get("joints") if isinstance(data, dict) else None
    if not isinstance(named, dict):
        example = '{"joints": {"shoulder_pan": {"position": 2048}}}'
        raise PayloadError("wrong_shape", f"wrong shape; expected {example}")
    joints = {name: reading for name in JOINTS if (reading := _reading(named.get(name)))}
    unusable = tuple(name for name in JOINTS if name in named and name not in joints)
    if not joints and any(_has_a_number(named[name]) for name in unusable):
        problem = "no position is within a servo's range; check the servos' bus"
        raise PayloadError("unusable_joints", problem)
    if not joints:
        problem = f"no joint has a position; expected a number for any of {', '.join(JOINTS)}"
        raise PayloadError("wrong_shape", problem)
    return Sample(_number(data.get("timestamp")), joints, unusable)


def signed(register: float, sign_bit: int = _SIGN_OF_WORD) -> float:
    """Decode a Feetech sign-and-magnitude register. A value that is already decoded is unchanged."""
    return sign_bit - register if register >= sign_bit else register


def _has_a_number(fields: Any) -> bool:
    return isinstance(fields, dict) and _number(fields.get("position")) is not None


def _reading(fields: Any) -> Reading | None:
    if not isinstance(fields, dict):
        return None
    position = _register(fields.get("position"), _SIGN_OF_WORD)
    if position is None or not _POSITIONS[0] <= position <= _POSITIONS[1]:
        return None
    velocity = _register(fields.get("velocity"), _SIGN_OF_WORD)
    return Reading(
        position,
        velocity if velocity is None or abs(velocity) <= _FASTEST else None,
        _register(fields.get("load"), _SIGN_OF_LOAD),
        _number(fields.get("temp")),
        _number(fields.get("current")),
    )


def _register(value: Any, sign_bit: int) -> float | None:
    number = _number(value)
    if number is None or not -sign_bit < number < 2 * sign_bit:
        return None
    return signed(number, sign_bit)


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None
