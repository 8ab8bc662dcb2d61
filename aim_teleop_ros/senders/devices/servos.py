"""An SO-101's six Feetech servos, read over a serial port. Nothing is ever written to their registers."""

import errno
import math
import re
import threading
import time
from pathlib import Path
from typing import Self

import serial

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin import ArmState, LatestBuffer
from aim_teleop_ros.twin.calibration import Calibration, JointScale, from_ranges
from aim_teleop_ros.twin.telemetry import JOINTS, TICKS_PER_TURN, signed

_BAUD = 1_000_000
_EVERY_SERVO, _SYNC_READ = 0xFE, 0x82
_LEAST, _MOST, _POSITION = 9, 11, 56  # registers of two bytes
_IDS = dict(enumerate(JOINTS, start=1))
_REPLY = re.compile(rb"(?=\xff\xff([\x01-\x06]\x04.{4}))", re.DOTALL)
_PATIENCE, _PERIOD, _RETRY = 0.05, 0.008, 0.5  # s


def _checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF


def words_in(data: bytes) -> dict[str, int]:
    """Return each joint's register value, from the intact replies in `data`."""
    replies = (each for each in _REPLY.findall(data) if _checksum(each[:-1]) == each[-1])
    return {_IDS[each[0]]: int.from_bytes(each[3:5], "little") for each in replies}


def _angle(scale: JointScale, register: int) -> float:
    """Return radians within one turn. A servo with Phase bit 4 set counts whole turns as well."""
    return scale.radians(scale.zero + math.remainder(signed(register) - scale.zero, TICKS_PER_TURN))


def _why_not_open(port: str, error: OSError) -> str:
    if error.errno == errno.EACCES:
        rule = 'SUBSYSTEM=="tty", ATTRS{idVendor}=="1a86", TAG+="uaccess"'
        return (
            f"you may not open {port}; join the group dialout, or run this and plug it in again:\n"
            f"  echo '{rule}' | sudo tee /etc/udev/rules.d/70-so101.rules"
        )
    if error.errno == errno.EWOULDBLOCK:
        return f"another program is reading {port}; end it"
    if error.errno == errno.ENOENT:
        there = ", ".join(map(str, sorted(Path("/dev").glob("ttyACM*")))) or "none"
        return f"{port} is not there; plug the leader in (of /dev/ttyACM*, there is {there})"
    return f"{port} is not a usable serial port ({error}); name one such as /dev/ttyACM0"


class Servos:
    """Keeps `buffer` up to date from a thread inside its `with` block, and reopens a lost port.

    With no `calibration`, the ranges that lerobot-calibrate has stored in the servos are used.
    """

    def __init__(self, port: str, calibration: Calibration | None = None) -> None:
        self._name, self._given, self._calibration = port, calibration, calibration
        self.buffer: LatestBuffer[ArmState] = LatestBuffer()
        self.problem = ""
        self._port = self._open()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def _open(self) -> serial.Serial:
        try:
            return serial.Serial(
                self._name, _BAUD, timeout=_PATIENCE, write_timeout=_PATIENCE, exclusive=True
            )
        except OSError as error:
            raise TeleopError(_why_not_open(self._name, error)) from None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._port.close()

    def _read(self, register: int) -> dict[str, int]:
        body = bytes([_EVERY_SERVO, len(_IDS) + 4, _SYNC_READ, register, 2, *_IDS])
        self._port.read(self._port.in_waiting)  # A late reply must not be taken for this one.
        self._port.write(b"\xff\xff" + body + bytes([_checksum(body)]))
        words = words_in(self._port.read(8 * len(_IDS)))
        if lacking := [joint for joint in JOINTS if joint not in words]:
            joints = ", ".join(lacking)
            raise TeleopError(f"no answer from {joints}; check the power and the cables")
        return words

    def _read_ranges(self) -> Calibration:
        # A reply does not name its register, so each is read twice.
        least, most, *again = (self._read(each) for each in (_LEAST, _MOST, _LEAST, _MOST))
        ranges = {joint: (least[joint], most[joint]) for joint in JOINTS}
        if [least, most] != again:
            raise TeleopError("the servos' answers are garbled; check the cables")
        if ranges["gripper"] == (0, 4095) or any(low >= high for low, high in ranges.values()):
            raise TeleopError("it is not calibrated; run lerobot-calibrate, or give --calibration")
        return from_ranges(ranges)

    def _sample(self) -> None:
        if not self._port.is_open:
            self._port, self._calibration = self._open(), self._given  # It may be another arm.
        scales = (calibration := self._calibration or self._read_ranges()).joints
        self._calibration, asked = calibration, time.monotonic()
        ticks = self._read(_POSITION)
        positions = {joint: _angle(scales[joint], ticks[joint]) for joint in JOINTS}
        self.buffer.update(ArmState(positions, {}, None), asked)

    def _work(self) -> None:
        while not self._done.wait(_PERIOD if self._port.is_open else _RETRY):
            try:
                self._sample()
                self.problem = ""
            except TeleopError as error:
                self.problem = " ".join(str(error).split())
            except OSError:
                self._port.close()
                self.problem = "it is unplugged"
