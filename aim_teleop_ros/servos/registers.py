"""The registers of an STS3215 that a follower reads and writes.

Positions are in ticks, and speeds in ticks a second. Loads and torque limits are in thousandths of the
motor's full drive. Only registers that a servo forgets at power-off are ever written.
"""

import struct
from collections.abc import Iterable, Mapping
from enum import IntFlag
from typing import NamedTuple

from aim_teleop_ros.servos.bus import Bus, NoAnswer
from aim_teleop_ros.twin.telemetry import JOINTS, signed

_TORQUE_ENABLE, _GOAL, _GOAL_SPEED = 40, 42, 46  # The acceleration is at 41.
_STORED = struct.Struct("<3xH4xHHBBBHB2xB9xHBxBB3x")  # addresses 0 to 39
_LIVE = struct.Struct("<BxH2xHH6xHHHBBxB")  # addresses 40 to 65
_SIGN_OF_OFFSET, _SIGN_OF_LOAD = 1 << 11, 1 << 10
_FULL_ACCELERATION = 254  # 39 rad/s^2, as LeRobot sets it


class Flag(IntFlag):
    """The bits of a servo's status."""

    VOLTAGE = 1
    ENCODER = 2
    TEMPERATURE = 4
    CURRENT = 8
    OVERLOAD = 32


class Stored(NamedTuple):
    """The settings that a servo keeps without power."""

    model: int
    range_min: int
    range_max: int
    max_temperature: int  # degrees Celsius
    max_voltage: int  # tenths of a volt
    min_voltage: int
    max_torque: int
    phase: int
    gain: int  # the proportional gain of its position loop
    homing_offset: int
    mode: int
    overload_time: int  # hundredths of a second
    overload_percent: int  # A higher load for that time makes the servo cut its torque.


class Live(NamedTuple):
    """A servo's present command and measurements."""

    torque_enable: int
    goal: int
    speed_limit: int
    torque_limit: int
    position: int
    speed: int  # without its sign
    load: int  # without its sign
    voltage: int  # tenths of a volt
    temperature: int  # degrees Celsius
    flags: int  # a sum of `Flag`s


class Command(NamedTuple):
    goal: int
    speed_limit: int
    torque_limit: int


def read_stored(bus: Bus) -> dict[str, Stored]:
    """Return each joint's settings. They are read twice, because a checksum has only eight bits."""
    first, second = ([each.data for each in bus.read(0, _STORED.size).values()] for _ in range(2))
    if first != second:
        raise NoAnswer("the servos' answers are garbled; check the cables")
    found = (Stored(*_STORED.unpack(data)) for data in first)
    return {
        joint: each._replace(homing_offset=int(signed(each.homing_offset, _SIGN_OF_OFFSET)))
        for joint, each in zip(JOINTS, found, strict=True)
    }


def read_live(bus: Bus) -> dict[str, Live]:
    found = {}
    for joint, (error, data) in bus.read(_TORQUE_ENABLE, _LIVE.size).items():
        raw = Live(*_LIVE.unpack(data))
        found[joint] = raw._replace(
            goal=int(signed(raw.goal)),
            position=int(signed(raw.position)),
            speed=abs(int(signed(raw.speed))),
            load=raw.load % _SIGN_OF_LOAD,
            flags=raw.flags | error,
        )
    return found


def write_limits(bus: Bus, limits: Mapping[str, tuple[int, int]]) -> None:
    """Set each joint's speed limit and torque limit. Unlike a goal, these never turn torque on."""
    bus.write(_GOAL_SPEED, {joint: struct.pack("<HH", *each) for joint, each in limits.items()})


def write_commands(bus: Bus, commands: Mapping[str, Command]) -> None:
    """Set each joint's goal together with its limits. This may turn a servo's torque on."""
    packed = {joint: struct.pack("<H2xHH", *each) for joint, each in commands.items()}
    bus.write(_GOAL, packed)


def enable_torque(bus: Bus, joints: Iterable[str]) -> None:
    bus.write(_TORQUE_ENABLE, dict.fromkeys(joints, bytes([1, _FULL_ACCELERATION])))


def disable_torque(bus: Bus, joints: Iterable[str]) -> None:
    bus.write(_TORQUE_ENABLE, dict.fromkeys(joints, bytes([0])))
