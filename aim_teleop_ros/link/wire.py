"""The ee_targets v1 wire format: bytes to a checked packet, or a refusal that says why."""

import codecs
import json
import math
import reprlib
from typing import Any, NamedTuple

import msgspec

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import ANCHORINGS, JOINTS, Mode

MAX_BYTES = 1200
MAX_COORDINATE = 100.0  # m
Message = dict[str, Any]

_MANY_CONTAINERS = 32
_FREE, _MODES = Mode.FREE.value, (*Mode, JOINTS)

_decode = msgspec.json.Decoder().decode
_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxstring = 2, 40
encode = msgspec.json.Encoder().encode


class Refusal(TeleopError):
    """A packet that changes nothing. `reason` is one of a few words, by which they are counted."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


class Packet(NamedTuple):
    seq: int
    t: float | None
    session_id: str
    frame: str
    clutch: bool | None  # None if absent
    precision: bool
    reset: bool
    clear_estop: bool
    anchor: str | None
    inputs: str
    arms: tuple[ArmTarget, ...]
    epoch: str  # empty if absent


def _is_object(data: bytes) -> bool:
    return data.removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"{"


def is_intricate(data: bytes) -> bool:
    """Whether it has so many lists or objects that decoding it could take as long as a tick."""
    return _is_object(data) and data.count(b"[") + data.count(b"{") > _MANY_CONTAINERS


def decode(data: bytes, limit: int = MAX_BYTES) -> Message:
    """The JSON object in a datagram."""
    if len(data) > limit:
        raise Refusal("too_long", f"{len(data)} bytes; expected at most {limit}")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        message = _decode(data) if _is_object(data) else None
    except (ValueError, RecursionError) as error:
        if b"NaN" in data or b"Infinity" in data or "out of range" in str(error):
            return _stop_among_non_finite(data)
        message = None
    if type(message) is not dict:
        raise Refusal("not_json", "expected one JSON object, in UTF-8")
    return message


def _stop_among_non_finite(data: bytes) -> Message:
    # A sender whose maths has blown up can still stop the robot.
    try:
        message = json.loads(data) if b"estop" in data else None
    except (ValueError, RecursionError):
        message = None
    if type(message) is dict and asks_stop(message):
        return {"estop": 1}
    raise Refusal("not_finite", "a number is NaN or infinite; expected finite numbers")


def asks_stop(message: Message) -> bool:
    return bool(message.get("estop") == 1)


def _wrong(field: str, value: object, wanted: str, reason: str = "bad_field") -> Refusal:
    if value is None:
        return Refusal("missing_field", f"{field} is missing; expected {wanted}")
    shown = "an object" if type(value) is dict else _brief.repr(value)[:40]
    shown = shown.encode("ascii", "backslashreplace").decode()
    return Refusal(reason, f"{field} is {shown}; expected {wanted}")


def _flag(message: Message, field: str) -> bool | None:
    value = message.get(field)
    if value is None:
        return None
    if value != 0 and value != 1:
        raise _wrong(field, value, "0 or 1")
    return bool(value)


def _real(field: str, value: Any) -> float | None:
    if value is None:
        return None
    if (type(value) is not float and type(value) is not int) or not -1e308 <= value <= 1e308:
        raise _wrong(field, value, "a finite number")
    return float(value)


def _whole(value: Any) -> int | None:
    return (
        int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None
    )


def name(message: Message, field: str, default: str) -> str:
    value = message.get(field)
    if value is None:
        return default
    if type(value) is not str or not value.isprintable():
        raise _wrong(field, value, "a name")
    return value


def session_of(message: Message) -> str:
    number = _whole(message.get("session_id"))
    return name(message, "session_id", "") if number is None else str(number)


def page_of(message: Message) -> int:
    page = 0 if message.get("page") is None else _whole(message["page"])
    if page is None or page < 0:
        raise _wrong("page", message["page"], "an integer from 0")
    return page


def _reals(field: str, value: Any, count: int, bound: float, wanted: str) -> list[float]:
    if type(value) is not list or len(value) != count:
        raise _wrong(field, value, wanted)
    for number in value:
        if type(number) is not float and type(number) is not int:
            raise _wrong(field, value, wanted)
        if not -bound <= number <= bound:
            raise _wrong(field, value, wanted, "out_of_range")
    return value


def parse_arm(entry: Any) -> ArmTarget:
    if type(entry) is not dict:
        raise _wrong("arms[]", entry, "an object with id, p and q")
    arm_id, mode = entry.get("id"), entry.get("mode")
    if arm_id not in ("L", "R", "l", "r"):
        raise _wrong("arms[].id", arm_id, "L or R", "unknown_arm")
    if mode is not None and (type(mode) is not str or mode.lower() not in _MODES):
        raise _wrong("arms[].mode", mode, "free, insert, rotate, travel or joints", "unknown_mode")
    if (grip := _real("arms[].grip", entry.get("grip"))) is not None:
        grip = min(1.0, max(0.0, grip))
    mode = _FREE if mode is None else mode.lower()
    if mode == JOINTS:
        given, wanted = entry.get(JOINTS), "a position for each joint, from base to tool"
        count = len(given) if type(given) is list and given else 1
        joints = tuple(map(float, _reals("arms[].joints", given, count, MAX_COORDINATE, wanted)))
        return ArmTarget(arm_id.upper(), IDENTITY, grip=grip, mode=mode, joints=joints)
    x, y, z = _reals("arms[].p", entry.get("p"), 3, MAX_COORDINATE, "[x,y,z] in metres, within 100")
    wanted = "[w,x,y,z] with a norm from 0.5 to 2"
    q = _reals("arms[].q", entry.get("q"), 4, 2.0, wanted)
    norm = math.hypot(*q)
    if not 0.5 <= norm <= 2.0:
        raise _wrong("arms[].q", q, wanted, "out_of_range")
    return ArmTarget(
        arm_id.upper(),
        Pose((float(x), float(y), float(z)), (q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm)),
        name(entry, "ee_frame", ""),
        grip,
        mode,
        goal_id=_goal_id(entry.get("goal_id")),
    )


def _goal_id(value: Any) -> int | None:
    number = _whole(value)
    if value is not None and (number is None or not 0 <= number < 1 << 32):
        raise _wrong("arms[].goal_id", value, "an integer from 0 to 2^32-1")
    return number


def _inputs(value: Any) -> str:
    if value is None:
        return ""
    if type(value) is not dict:
        raise _wrong("inputs", value, "an object")
    return encode(value).decode()


def parse(message: Message) -> Packet:
    """Check every field that can be checked without knowing the robot."""
    if message.get("type") != "ee_targets":
        raise _wrong("type", message.get("type"), "ee_targets or ee_state_request")
    if _whole(message.get("v")) != 1:
        raise _wrong("v", message.get("v"), "1")
    seq = _whole(message.get("seq"))
    if seq is None or not 0 <= seq < 1 << 63:
        raise _wrong("seq", message.get("seq"), "an integer from 0 to 2^63-1")
    anchor, entries = message.get("anchor"), message.get("arms")
    if anchor is not None and anchor not in ANCHORINGS:
        raise _wrong("anchor", anchor, "absolute, on_reset or on_engage")
    if entries is not None and type(entries) is not list:
        raise _wrong("arms", entries, "a list")
    arms = tuple([parse_arm(entry) for entry in entries or ()])
    if len({arm.id for arm in arms}) < len(arms):
        raise Refusal("repeated_arm", "an arm is listed twice; expected each at most once")
    _flag(message, "estop")
    return Packet(
        seq,
        _real("t", message.get("t")),
        session_of(message),
        name(message, "frame", "torso"),
        _flag(message, "clutch"),
        bool(_flag(message, "precision")),
        bool(_flag(message, "reset")),
        bool(_flag(message, "clear_estop")),
        anchor,
        _inputs(message.get("inputs")),
        arms,
        name(message, "epoch", ""),
    )


def pose_fields(pose: Pose, digits: int = 9) -> Message:
    """`p` and `q`, rounded to keep a two-arm packet well inside its size limit."""
    return {"p": [round(x, digits) for x in pose.p], "q": [round(x, digits) for x in pose.wxyz]}


def arm_entry(arm: ArmTarget) -> Message:
    place = {JOINTS: [round(x, 9) for x in arm.joints]} if arm.joints else pose_fields(arm.pose)
    entry = {"id": arm.id, **place, "mode": arm.mode}
    if arm.ee_frame:
        entry["ee_frame"] = arm.ee_frame
    if arm.grip is not None:
        entry["grip"] = round(arm.grip, 6)
    if arm.goal_id is not None:
        entry["goal_id"] = arm.goal_id
    return entry
