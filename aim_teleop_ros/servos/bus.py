"""The serial bus of an SO-101's six Feetech STS3215 servos, for a leader and a follower alike.

The maker's SDK is not used. It spins on the port while it waits, which would starve the control thread,
and it reports success for a group read in which any servo but the last has failed.
"""

import errno
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import serial

from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.twin.telemetry import JOINTS

_BAUD = 1_000_000
_PATIENCE = 0.05  # s for the replies
# pyserial reports a write that succeeded as failed, if this process was held up for this long in it.
_WRITE_PATIENCE = 2.0  # s
_EVERY_SERVO, _SYNC_READ, _SYNC_WRITE = 0xFE, 0x82, 0x83
_FRAMING = 6  # bytes in a reply besides its data
_IDS = {joint: number for number, joint in enumerate(JOINTS, start=1)}


class NoAnswer(TeleopError):
    """At least one servo gave no intact reply."""


class Reply(NamedTuple):
    error: int  # the servo's status bits
    data: bytes


def _checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF


@cache
def _reply_pattern(size: int) -> re.Pattern[bytes]:
    length = re.escape(bytes([size + 2]))
    return re.compile(rb"(?=\xff\xff([\x01-\x06]%b.{%d}))" % (length, size + 2), re.DOTALL)


def replies_in(data: bytes, size: int) -> dict[str, Reply]:
    """Return, by joint, the intact replies in `data` that carry `size` bytes."""
    found = (
        each for each in _reply_pattern(size).findall(data) if _checksum(each[:-1]) == each[-1]
    )
    return {JOINTS[each[0] - 1]: Reply(each[2], each[3:-1]) for each in found}


def _why_not_open(port: str, role: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.EACCES, errno.EPERM):
        rule = 'SUBSYSTEM=="tty", ATTRS{idVendor}=="1a86", TAG+="uaccess"'
        return (
            f"you may not open {port}; join the group dialout, or run this and plug it in again: "
            f"echo '{rule}' | sudo tee /etc/udev/rules.d/70-so101.rules"
        )
    if number in (errno.EWOULDBLOCK, errno.EBUSY):
        return f"another program is reading {port}; end it, or check that this is the {role}'s port"
    if number == errno.ENOENT:
        there = ", ".join(map(str, sorted(Path("/dev").glob("ttyACM*")))) or "none"
        return f"{port} is not there; plug the {role} in (of /dev/ttyACM*, there is {there})"
    return f"{port} is not a usable serial port ({error}); name one such as /dev/ttyACM0"


class Bus:
    """One arm's serial port, which is locked while it is open. Use it from one thread at a time.

    Reading and writing raise `OSError` once the port has been unplugged.

    Args:
        port: The port's path.
        role: "leader" or "follower", for messages.
    """

    def __init__(self, port: str, role: str) -> None:
        self.name, self._role = printable(port), role
        self._port = serial.Serial(
            None, _BAUD, timeout=_PATIENCE, write_timeout=_WRITE_PATIENCE, exclusive=True
        )
        self._port.port = port

    @property
    def is_open(self) -> bool:
        return bool(self._port.is_open)

    def open(self) -> None:
        """Open the port, or raise `TeleopError` with the cause and the fix."""
        # pyserial also lets termios's errors through, as at a loose plug.
        try:
            self._port.open()
        except Exception as error:
            raise TeleopError(printable(_why_not_open(self.name, self._role, error))) from None

    def close(self) -> None:
        self._port.close()

    def _send(self, instruction: int, parameters: bytes) -> None:
        body = bytes([_EVERY_SERVO, len(parameters) + 2, instruction]) + parameters
        self._port.write(b"\xff\xff" + body + bytes([_checksum(body)]))

    def read(self, address: int, size: int) -> dict[str, Reply]:
        """Return `size` bytes from `address` on, for each joint. Raises `NoAnswer` unless all six reply."""
        self._port.read(self._port.in_waiting)  # A late reply must not be taken for this one.
        self._send(_SYNC_READ, bytes([address, size, *_IDS.values()]))
        data = self._port.read((size + _FRAMING) * len(JOINTS))
        replies = replies_in(data, size)
        if len(replies) < len(JOINTS):
            raise NoAnswer(self._why_lacking(replies, len(data) > (size + _FRAMING) * len(replies)))
        return {joint: replies[joint] for joint in JOINTS}

    def _why_lacking(self, replies: Mapping[str, Reply], has_other_bytes: bool) -> str:
        if not replies:
            return (
                f"no servo answers on {self.name}; check the {self._role}'s power, and that this "
                "is its port"
            )
        joints = ", ".join(joint for joint in JOINTS if joint not in replies)
        if has_other_bytes:
            return f"damaged replies from {joints}; check the cables, and that no two servos share an id"
        return f"no answer from {joints}; check the power and the cables"

    def write(self, address: int, values: Mapping[str, bytes]) -> None:
        """Write each joint's bytes, which must be equally many, from `address` on. No servo replies."""
        if values:
            size = len(next(iter(values.values())))
            each = (bytes([_IDS[joint]]) + data for joint, data in values.items())
            self._send(_SYNC_WRITE, bytes([address, size]) + b"".join(each))
