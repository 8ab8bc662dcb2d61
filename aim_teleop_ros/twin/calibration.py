"""Converts servo ticks to the joint names and angles that the twin publishes."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.twin.telemetry import JOINTS, TICKS_PER_TURN, signed

MID_RANGE = 2048
USD_NAMES = ("Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw")
_RADIANS_PER_TICK = math.tau / TICKS_PER_TURN
_LEROBOT_RADIANS_PER_TICK = math.tau / (TICKS_PER_TURN - 1)
_OLD_KEYS = ("motor_names", "calib_mode", "start_pos", "end_pos")
_LIMIT_MARGIN = 0.1  # rad; a real arm can move a little past its model's limits


def ticks_to_radians(ticks: float) -> float:
    """Return the uncalibrated angle of a position register. 2048 `ticks` is pi; bit 15 is the sign."""
    return signed(ticks) * _RADIANS_PER_TICK


@dataclass(frozen=True, slots=True)
class JointScale:
    name: str  # as published
    zero: float  # ticks at which the published angle is 0
    per_tick: float  # rad
    shift: float  # rad; the published angle at the zero of the maker's model
    lower: float  # rad; the limits of the maker's model
    upper: float
    clamped: bool = False

    def radians(self, ticks: float) -> float:
        angle = (ticks - self.zero) * self.per_tick
        return min(self.upper, max(self.lower, angle)) if self.clamped else angle

    def ticks(self, radians: float) -> float:
        return self.zero + radians / self.per_tick

    def fits_makers_model(self, radians: float) -> bool:
        return self.lower - _LIMIT_MARGIN <= radians <= self.upper + _LIMIT_MARGIN


@dataclass(frozen=True, slots=True)
class Calibration:
    kind: str  # "raw", "centered" or "lerobot"
    joints: dict[str, JointScale]  # by the names in the telemetry


_Ticks = Annotated[int, Meta(ge=-32767, le=32767, description="a whole number of ticks")]


class Servo(msgspec.Struct):
    """One servo in a LeRobot file. The servo applies `homing_offset` itself, so angles leave it out."""

    range_min: _Ticks
    range_max: _Ticks
    drive_mode: Annotated[int, Meta(ge=0, le=1, description="0 or 1")] = 0
    homing_offset: _Ticks = 0


_A_SERVO = Meta(description="range_min and range_max, as lerobot-calibrate writes them")
_LeRobotFile = msgspec.defstruct(
    "_LeRobotFile", [(joint, Annotated[Servo, _A_SERVO]) for joint in JOINTS]
)


def load_calibration(calibration: str | Path = "raw", joint_names: str = "") -> Calibration:
    """Return each joint's published name and its conversion from ticks to radians.

    `calibration` is "raw", "centered" or the path of a LeRobot calibration file. `joint_names` is
    "", "usd", or renamings such as "gripper=Jaw". Raises TeleopError if either is invalid.
    """
    kind = str(calibration).lower()
    servos = None if kind in ("raw", "centered") else read_servos(calibration)
    return _calibration(kind, servos, joint_names)


def from_servos(servos: Mapping[str, Servo]) -> Calibration:
    """Return a calibration from each joint's range, as a LeRobot file or the servos store it."""
    return _calibration("lerobot", servos, "")


def _calibration(kind: str, servos: Mapping[str, Servo] | None, joint_names: str) -> Calibration:
    model = load_robot("so101").urdf.joints
    names = _published_names(joint_names, {name for name in model if name not in JOINTS})
    scales = {}
    for joint, name in names.items():
        limits = lower, upper = model[joint].lower, model[joint].upper
        if servos is None:
            zero, shift = (0.0, math.pi) if kind == "raw" else (MID_RANGE, 0.0)
            scales[joint] = JointScale(name, zero, _RADIANS_PER_TICK, shift, *limits)
            continue
        low, high = servos[joint].range_min, servos[joint].range_max
        if joint == "gripper":  # The only joint for which LeRobot heeds drive_mode.
            closed, opened = (high, low) if servos[joint].drive_mode else (low, high)
            per_tick = (upper - lower) / (opened - closed)
            zero = closed - lower / per_tick
            scales[joint] = JointScale(name, zero, per_tick, 0.0, *limits, clamped=True)
        else:
            middle = (low + high) / 2
            scales[joint] = JointScale(name, middle, _LEROBOT_RADIANS_PER_TICK, 0.0, *limits)
    return Calibration(kind if servos is None else "lerobot", scales)


def read_servos(path: str | Path) -> dict[str, Servo]:
    """Return each joint's entry in the LeRobot calibration file at `path`."""
    if not Path(path).expanduser().exists():
        raise TeleopError(
            f"calibration {path} is not found; expected raw, centered or a LeRobot calibration file"
        )
    data = files.read_data(path)
    if isinstance(data, dict) and data.keys() & _OLD_KEYS and not data.keys() & JOINTS:
        raise TeleopError(
            f"{path}: is in LeRobot's old calibration format, which gives no joint's range; run "
            "lerobot-calibrate from a current LeRobot to make a new file, or set calibration:=centered"
        )
    servos = msgspec.structs.asdict(files.convert(data, _LeRobotFile, str(path)))
    for joint, servo in servos.items():
        if servo.range_min >= servo.range_max:
            raise TeleopError(
                f"{path}: {joint}.range_min is not below range_max; run lerobot-calibrate again, "
                "and move that joint through its whole range"
            )
    return servos


def _published_names(text: str, reserved: set[str]) -> dict[str, str]:
    if text.strip().lower() == "usd":
        return dict(zip(JOINTS, USD_NAMES, strict=True))
    renamed: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        joint, _, name = (part.strip() for part in pair.partition("="))
        if not re.fullmatch(r"[\w./:-]+", name):
            raise TeleopError(
                f"joint_names has {pair.strip()!r}; expected usd, or pairs such as gripper=Jaw"
            )
        if joint not in JOINTS:
            raise TeleopError(f"joint_names: {joint} is not a joint; {expected(joint, JOINTS)}")
        if joint in renamed:
            raise TeleopError(f"joint_names: {joint} is given twice; remove one")
        renamed[joint] = name
    names = {joint: renamed.get(joint, joint) for joint in JOINTS}
    for name in renamed.values():
        if name in reserved or list(names.values()).count(name) > 1:
            raise TeleopError(f"joint_names: two joints would be named {name}; choose another name")
    return names
