"""Checks, by reading alone, that the servos on a port are a calibrated SO-101 follower."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.registers import Stored, read_stored
from aim_teleop_ros.twin.calibration import JointScale, Servo, from_servos, read_servos
from aim_teleop_ros.twin.telemetry import JOINTS, TICKS_PER_TURN

_STS3215, _POSITION_MODE, _COUNTS_TURNS = 777, 0, 0x10
# LeRobot stores this overload threshold in a follower's gripper. A leader keeps the factory's 80.
_FOLLOWERS_OVERLOAD_PERCENT = 25
_WHOLE_TURN = (0, TICKS_PER_TURN - 1)
# A range that is this much less than the model's may put a joint's zero 10 degrees off.
_NARROW = math.radians(20.0)
_CALIBRATE = "run lerobot-calibrate --robot.type=so101_follower"


class CalibrationFile(NamedTuple):
    path: str
    servos: Mapping[str, Servo]


class Identity(NamedTuple):
    """A follower's stored settings, and the conversions between its ticks and the model's angles."""

    stored: Mapping[str, Stored]
    scales: Mapping[str, JointScale]

    @property
    def doubt(self) -> str:
        """A warning if a joint seems to have been calibrated over only part of its range."""
        for joint in JOINTS[:-1]:
            stored, scale = self.stored[joint], self.scales[joint]
            span, whole = (
                (stored.range_max - stored.range_min) * scale.per_tick,
                scale.upper - scale.lower,
            )
            if span < whole - _NARROW:
                return (
                    f"{joint} is calibrated over only {math.degrees(span):.0f} of its "
                    f"{math.degrees(whole):.0f} degrees, so clearances may be wrong; calibrate again"
                )
        return ""


def check_robot(robot: Robot) -> None:
    """Raise `TeleopError` unless `robot` has exactly an SO-101's joints."""
    if robot.needed_joints != tuple(JOINTS):
        raise TeleopError(
            f"follower:= drives an SO-101, but {robot.urdf.name} has other joints; leave out "
            f"robot:=, or give a profile with only {', '.join(JOINTS)}"
        )


def read_calibration_file(path: str) -> CalibrationFile | None:
    """Return LeRobot's file at `path`, or None if the path is empty or "none"."""
    if path.lower() in ("", "none"):
        return None
    file = Path(path).expanduser()
    if not file.is_file():
        raise TeleopError(
            f"follower_calibration: {printable(path)} is not a file; give the follower's file from "
            "lerobot-calibrate, or leave it out to use the ranges in the servos"
        )
    if file.resolve().parent.parent.name == "teleoperators":
        raise TeleopError(
            f"follower_calibration: {printable(path)} is a leader's file; the follower's is under "
            "calibration/robots"
        )
    return CalibrationFile(printable(path), read_servos(file))


def identify(bus: Bus, file: CalibrationFile | None) -> Identity:
    """Read the servos' settings. Raises `TeleopError` unless the arm on `bus` is safe to drive."""
    stored = read_stored(bus)
    for joint, each in stored.items():
        if each.model != _STS3215:
            raise TeleopError(
                f"{joint} on {bus.name} is servo model {each.model}, not an STS3215; check that "
                "this is an SO-101's port"
            )
    if file:
        _compare(bus.name, stored, file)
    elif stored["gripper"].overload_percent != _FOLLOWERS_OVERLOAD_PERCENT:
        raise TeleopError(
            f"{bus.name} seems to be a leader, as its gripper lacks the limits that LeRobot stores "
            "in a follower; give the other port, or give this arm's file as follower_calibration:="
        )
    for joint, each in stored.items():
        if problem := _why_unfit(joint, each):
            raise TeleopError(f"{joint} on {bus.name} {problem}; {_CALIBRATE}")
    ranges = {joint: Servo(each.range_min, each.range_max) for joint, each in stored.items()}
    return Identity(stored, from_servos(file.servos if file else ranges).joints)


def _why_unfit(joint: str, stored: Stored) -> str:
    span = stored.range_min, stored.range_max
    if stored.mode != _POSITION_MODE:
        return "is not in position mode"
    if stored.phase & _COUNTS_TURNS:
        return "is set to count whole turns"
    if not (stored.gain and stored.max_torque):
        return "is set to exert no torque"
    is_unset = span == _WHOLE_TURN and joint != "wrist_roll"
    return "is not calibrated" * (is_unset or not span[0] < span[1] < TICKS_PER_TURN)


def _compare(port: str, stored: Mapping[str, Stored], file: CalibrationFile) -> None:
    for joint in JOINTS:
        for name in ("homing_offset", "range_min", "range_max"):
            found, wanted = getattr(stored[joint], name), getattr(file.servos[joint], name)
            if found != wanted:
                raise TeleopError(
                    f"{port} is not the arm in {file.path}: {joint}'s {name} is {found}, not "
                    f"{wanted}; check that this is not the leader's port, or calibrate again"
                )
