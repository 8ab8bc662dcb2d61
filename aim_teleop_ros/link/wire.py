"""The ee_targets v1 wire format: from bytes to a checked packet, and back."""

import codecs
import contextlib
import json
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.fields import (
    Flag,
    Integer32,
    Integer63,
    Message,
    Name,
    One,
    Real,
    Refusal,
    SessionId,
    checked,
    expects,
    session_name,
    wrong,
)
from aim_teleop_ros.link.modes import RULES, Input, Mode
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Anchoring, Filter, Refused

MAX_BYTES = 1200
MAX_COORDINATE = 100.0  # m

_MANY_CONTAINERS = 32
_decode = msgspec.json.Decoder().decode
encode = msgspec.json.Encoder().encode


def _either(choices: Sequence[str]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}"


_Number = int | float
_POSITION = "[x,y,z] in metres, within 100"
_ORIENTATION = "[w,x,y,z] with a norm from 0.5 to 2"
_JOINTS = "a position for each joint, from base to tool"
_Share = Annotated[float, Meta(ge=-1, le=1), expects("a number from -1 to 1")]


class Packet(Struct):
    """An ee_targets packet, as docs/protocol.md describes it.

    The receiver passes on any flag or text that `Targets` also has, and a replay sends it again.
    """

    type: Annotated[Literal["ee_targets"], expects("ee_targets or ee_state_request")]
    v: Annotated[One, expects("1")]
    seq: Annotated[Integer63, expects("an integer from 0 to 2^63-1")]
    t: Annotated[Real | None, expects("a finite number")] = None
    session_id: SessionId = ""
    epoch: Name = ""
    frame: Name = "torso"
    clutch: Annotated[Flag | None, expects("0 or 1")] = None
    precision: Flag = False
    reset: Flag = False
    estop: Flag = False
    clear_estop: Flag = False
    anchor: Annotated[Anchoring | None, expects(_either(list(Anchoring)))] = None
    filter: Annotated[Filter | None, expects(_either(list(Filter)))] = None
    linked: Flag = False
    torso_lift: _Share = 0.0
    torso_turn: _Share = 0.0
    torso_joints: Annotated[
        tuple[Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)], ...],
        expects("a position for each joint of the torso, from base to arms"),
    ] = ()
    inputs: Annotated[dict[str, Any] | None, expects("an object")] = None
    arms: Annotated[tuple[Any, ...], expects("a list")] = ()  # `parse` makes them `ArmTarget`s.


class _Entry(Struct, kw_only=True):
    id: Annotated[Literal["L", "R", "l", "r"], expects("L or R", Refused.UNKNOWN_ARM)]
    grip: Annotated[Real | None, expects("a finite number")] = None


class _PoseEntry(_Entry):
    p: Annotated[tuple[_Number, _Number, _Number], expects(_POSITION)]
    q: Annotated[tuple[_Number, _Number, _Number, _Number], expects(_ORIENTATION)]
    ee_frame: Name = ""
    goal_id: Annotated[Integer32 | None, expects("an integer from 0 to 2^32-1")] = None


class _JointsEntry(_Entry):
    joints: Annotated[tuple[_Number, ...], Meta(min_length=1), expects(_JOINTS)]


# The packet's flags and texts that reach `Targets` as they were sent, each with its type there.
OPTIONS = {
    field.name: field.type
    for field in msgspec.structs.fields(Targets)
    if field.name in Packet.__struct_fields__
    and field.type in (bool, str)
    and field.name not in ("clutch", "estop", "inputs")
}
TORSO_FIELDS = ("torso_lift", "torso_turn", "torso_joints")


def _is_object(data: bytes) -> bool:
    return data.removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"{"


def is_intricate(data: bytes) -> bool:
    """Return whether `data` has so many lists or objects that decoding could take a whole tick."""
    return data.count(b"[") + data.count(b"{") > _MANY_CONTAINERS and _is_object(data)


def decode(data: bytes, limit: int = MAX_BYTES) -> Message:
    """Return the JSON object in `data`. Raises `Refusal` if there is none within `limit` bytes."""
    if len(data) > limit:
        raise Refusal(Refused.TOO_LONG, f"{len(data)} bytes; expected at most {limit}")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        if _is_object(data):
            return _decode(data)
    except (ValueError, RecursionError) as error:
        # With no schema, the only validation that can fail is that of a number such as 1e999.
        if isinstance(error, msgspec.ValidationError) or b"NaN" in data or b"Infinity" in data:
            return _stop_among_non_finite(data)
    raise Refusal(Refused.NOT_JSON, "expected one JSON object, in UTF-8")


def _stop_among_non_finite(data: bytes) -> Message:
    """Read only the stop, so that a sender whose arithmetic has failed can still stop the robot."""
    with contextlib.suppress(ValueError, RecursionError):
        if b"estop" in data and asks_stop(json.loads(data)):
            return {"estop": 1}
    raise Refusal(Refused.NOT_FINITE, "a number is NaN or infinite; expected finite numbers")


def asks_stop(message: Message) -> bool:
    """Return whether `message` asserts the emergency stop, whatever else is wrong with it."""
    return bool(message.get("estop") == 1)


def _check_range(field: str, values: Sequence[float], bound: float, expected: str) -> None:
    for value in values:
        if not -bound <= value <= bound:
            raise wrong(f"arms[].{field}", list(values), expected, Refused.OUT_OF_RANGE)


def parse_arm(entry: Any) -> ArmTarget:
    """Return one `entry` of a packet's `arms`. Raises `Refusal` if it has a fault."""
    if type(entry) is not dict:
        raise wrong("arms[]", entry, "an object with id, p and q")
    given = entry.get("mode")
    mode = "free" if given is None else given.lower() if type(given) is str else ""
    if mode not in RULES:
        raise wrong("arms[].mode", given, _either(list(Mode)), Refused.UNKNOWN_MODE)
    has_joints = RULES[mode].input is Input.JOINT_POSITIONS
    arm: Any = checked(entry, _JointsEntry if has_joints else _PoseEntry, "arms[].")
    grip = None if arm.grip is None else min(1.0, max(0.0, arm.grip))
    if has_joints:
        _check_range("joints", arm.joints, MAX_COORDINATE, _JOINTS)
        joints = tuple(map(float, arm.joints))
        return ArmTarget(arm.id.upper(), IDENTITY, "", grip, mode, joints=joints)
    _check_range("p", arm.p, MAX_COORDINATE, _POSITION)
    _check_range("q", arm.q, 2.0, _ORIENTATION)
    (x, y, z), (w, i, j, k), norm = arm.p, arm.q, math.hypot(*arm.q)
    if not 0.5 <= norm <= 2.0:
        raise wrong("arms[].q", list(arm.q), _ORIENTATION, Refused.OUT_OF_RANGE)
    pose = Pose((float(x), float(y), float(z)), (w / norm, i / norm, j / norm, k / norm))
    goal_id = None if arm.goal_id is None else int(arm.goal_id)
    return ArmTarget(arm.id.upper(), pose, arm.ee_frame, grip, mode, goal_id=goal_id)


def parse(message: Message) -> Packet:
    """Check all of `message` that can be checked without the robot. Raises `Refusal` at a fault."""
    packet = checked(message, Packet)
    packet.seq, packet.session_id = int(packet.seq), session_name(packet.session_id)
    packet.arms = tuple([parse_arm(entry) for entry in packet.arms])
    if len({arm.id for arm in packet.arms}) < len(packet.arms):
        raise Refusal(Refused.REPEATED_ARM, "an arm is listed twice; expected each at most once")
    if packet.linked and any(arm.joints for arm in packet.arms):
        raise Refusal(Refused.BAD_FIELD, "linked hands follow poses; leave out linked or joints")
    return packet


def pose_fields(pose: Pose, digits: int = 9) -> Message:
    """Return `pose` as `p` and `q`, rounded to `digits` so that a packet stays within its size."""
    return {"p": [round(x, digits) for x in pose.p], "q": [round(x, digits) for x in pose.wxyz]}


def torso_fields(targets: Targets) -> Message:
    """Return what `targets` ask of the torso, as the fields of a packet."""
    return {name: value for name in TORSO_FIELDS if (value := getattr(targets, name))}


def arm_entry(arm: ArmTarget) -> Message:
    """Return `arm` as an entry of a packet's `arms`."""
    place = {"joints": [round(x, 9) for x in arm.joints]} if arm.joints else pose_fields(arm.pose)
    grip = None if arm.grip is None else round(arm.grip, 6)
    optional = {"mode": arm.mode, "ee_frame": arm.ee_frame, "grip": grip, "goal_id": arm.goal_id}
    return {"id": arm.id, **place} | {k: v for k, v in optional.items() if v not in (None, "")}
