"""An SO-101 leader's six servos, read over a serial port. Nothing is ever written to their registers."""

import math
import threading
import time
from typing import Self

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.twin import ArmState, LatestBuffer
from aim_teleop_ros.twin.calibration import Calibration, JointScale, Servo, from_servos
from aim_teleop_ros.twin.telemetry import JOINTS, TICKS_PER_TURN, signed

_LEAST, _MOST, _POSITION = 9, 11, 56  # registers of two bytes
_PERIOD, _RETRY = 0.008, 0.5  # s


def _angle(scale: JointScale, register: int) -> float:
    """Return radians within one turn. A servo with Phase bit 4 set counts whole turns as well."""
    return scale.radians(scale.zero + math.remainder(signed(register) - scale.zero, TICKS_PER_TURN))


class Servos:
    """Keeps `buffer` up to date from a thread inside its `with` block, and reopens a lost port.

    With no `calibration`, the ranges that lerobot-calibrate has stored in the servos are used.
    """

    def __init__(self, port: str, calibration: Calibration | None = None) -> None:
        self._given, self._calibration = calibration, calibration
        self.buffer: LatestBuffer[ArmState] = LatestBuffer()
        self.problem = ""
        self._bus = Bus(port, "leader")
        self._bus.open()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._bus.close()

    def _read(self, register: int) -> dict[str, int]:
        replies = self._bus.read(register, 2).items()
        return {joint: int.from_bytes(reply.data, "little") for joint, reply in replies}

    def _read_ranges(self) -> Calibration:
        # A reply does not name its register, so each is read twice.
        least, most, *again = (self._read(each) for each in (_LEAST, _MOST, _LEAST, _MOST))
        ranges = {joint: (least[joint], most[joint]) for joint in JOINTS}
        if [least, most] != again:
            raise TeleopError("the servos' answers are garbled; check the cables")
        if ranges["gripper"] == (0, 4095) or any(low >= high for low, high in ranges.values()):
            raise TeleopError("it is not calibrated; run lerobot-calibrate, or give --calibration")
        return from_servos({joint: Servo(*each) for joint, each in ranges.items()})

    def _sample(self) -> None:
        if not self._bus.is_open:
            self._bus.open()
            self._calibration = self._given  # It may be another arm.
        scales = (calibration := self._calibration or self._read_ranges()).joints
        self._calibration, asked = calibration, time.monotonic()
        ticks = self._read(_POSITION)
        positions = {joint: _angle(scales[joint], ticks[joint]) for joint in JOINTS}
        self.buffer.update(ArmState(positions, {}, None), asked)

    def _work(self) -> None:
        while not self._done.wait(_PERIOD if self._bus.is_open else _RETRY):
            try:
                self._sample()
                self.problem = ""
            except TeleopError as error:
                self.problem = str(error)
            except OSError:
                self._bus.close()
                self.problem = "it is unplugged"
