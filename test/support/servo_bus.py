"""An SO-101's six Feetech STS3215 servos, behind a pseudo-terminal. This is a leader, moved by the test.

It is written from the maker's register table, and shares no code with the product.
"""

import math
import os
import select
import termios
import time
import tty

from support.background import Background

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
RANGES = ((800, 3300), (900, 3200), (950, 3150), (900, 3200), (0, 4095), (2000, 3300))
OFFSETS = (-1080, 412, 77, -903, 1620, -35)
JAW = (-0.174533, 1.74533)  # rad at the ends of the gripper's range, in the maker's model
PING, READ, WRITE, SYNC_READ, SYNC_WRITE, EVERYONE = 1, 2, 3, 0x82, 0x83, 0xFE
BYTE_TIME, TURNAROUND = 10e-6, 50e-6  # s at 1,000,000 baud, and before each servo's reply
USB_TIME = 0.0005  # s for each answer. With it, a read takes what people report of real adapters.
REGISTERS = {  # address, size, and the value from the factory
    "firmware": (0, 2, 0x0A03),
    "model": (3, 2, 777),
    "id": (5, 1, 1),
    "range_min": (9, 2, 0),
    "range_max": (11, 2, 4095),
    "max_temperature": (13, 1, 70),
    "max_voltage": (14, 1, 140),
    "min_voltage": (15, 1, 40),
    "max_torque": (16, 2, 1000),
    "phase": (18, 1, 12),
    "p": (21, 1, 32),
    "protection_current": (28, 2, 310),
    "homing_offset": (31, 2, 0),
    "mode": (33, 1, 0),
    "protective_torque": (34, 1, 20),
    "protection_time": (35, 1, 200),
    "overload_torque": (36, 1, 80),
    "torque_enable": (40, 1, 0),
    "acceleration": (41, 1, 0),
    "goal": (42, 2, 0),
    "goal_time": (44, 2, 0),
    "goal_speed": (46, 2, 0),
    "torque_limit": (48, 2, 1000),
    "lock": (55, 1, 1),
    "position": (56, 2, 0),
    "speed": (58, 2, 0),
    "load": (60, 2, 0),
    "voltage": (62, 1, 120),
    "temperature": (63, 1, 30),
    "status": (65, 1, 0),
}


def packet(body):
    return b"\xff\xff" + body + bytes([255 - sum(body) % 256])


def with_sign(value, bit):
    return abs(value) | (value < 0) << bit


class Servo:
    """One servo's memory, by the names in `REGISTERS`."""

    def __init__(self, **values):
        self.memory, self.answers = bytearray(87), True
        for name, (_, _, value) in REGISTERS.items():
            self[name] = values.get(name, value)

    def __getitem__(self, name):
        address, size, _ = REGISTERS[name]
        return int.from_bytes(self.memory[address : address + size], "little")

    def __setitem__(self, name, value):
        address, size, _ = REGISTERS[name]
        self.memory[address : address + size] = value.to_bytes(size, "little")


class ServoBus(Background):
    """`path` names it while it is plugged in. Without a path, call `exchange` in place of a port.

    `garble` is given each whole answer that has positions in it. Whatever a real arm would suffer from
    is listed in `faults`, and fails the test at the end of the `with` block.
    """

    def __init__(self, path=None, ranges=RANGES, offsets=OFFSETS):
        self.path, self.ranges, self.offsets = path, ranges, offsets
        self.servos = {
            name: Servo(id=n, range_min=low, range_max=high, homing_offset=with_sign(offset, 11))
            for n, (name, (low, high), offset) in enumerate(
                zip(NAMES, ranges, offsets, strict=True), 1
            )
        }
        self.ticks = [(least + most) // 2 for least, most in ranges]
        self.garble = lambda answer: answer
        self.polls, self.writes, self.faults = 0, 0, []
        self.is_plugged, self.takes_time = True, False
        self._ends, self._unread = (), b""
        if path:
            self._plug()

    @property
    def calibration(self):
        """The content of the file that lerobot-calibrate would have written."""
        return {
            name: {
                "id": n,
                "drive_mode": 0,
                "homing_offset": offset,
                "range_min": low,
                "range_max": high,
            }
            for n, (name, (low, high), offset) in enumerate(
                zip(NAMES, self.ranges, self.offsets, strict=True), 1
            )
        }

    def scale(self, n):
        """The ticks at an angle of 0, and in a radian. LeRobot has mid-range, and 4095 ticks a turn."""
        low, high = self.ranges[n]
        if NAMES[n] != "gripper":
            return (low + high) / 2, 4095 / math.tau
        per_radian = (high - low) / (JAW[1] - JAW[0])
        return low - JAW[0] * per_radian, per_radian

    def set(self, *radians):
        scales = map(self.scale, range(len(radians)))
        ticks = [
            round(zero + angle * per) for angle, (zero, per) in zip(radians, scales, strict=True)
        ]
        self.ticks = ticks + self.ticks[len(ticks) :]

    def _plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def close(self):
        for end in self._ends:
            os.close(end)
        self._ends, self._unread = (), b""
        if self.path:
            self.path.unlink(missing_ok=True)

    def __exit__(self, *_):
        super().__exit__()
        assert not self.faults, self.faults[:5]

    def cycle(self, patience=0.02):
        if self.is_plugged != bool(self._ends):
            self._plug() if self.is_plugged else self.close()
        if not select.select(self._ends[:1], [], [], patience)[0]:
            return
        data, began = os.read(self._ends[0], 4096), time.monotonic()
        if termios.tcgetattr(self._ends[1])[5] not in (termios.B1000000, termios.CBAUDEX):
            self.faults.append("the port is not at 1,000,000 baud")
        answer = self.exchange(data)
        if self.takes_time:
            seconds = BYTE_TIME * (len(data) + len(answer)) + (USB_TIME + 6 * TURNAROUND) * bool(
                answer
            )
            time.sleep(max(0.0, began + seconds - time.monotonic()))
        os.write(self._ends[0], answer)

    def exchange(self, data):
        """The servos' replies to the requests in `data`."""
        self._unread, answer = self._unread + data, b""
        while len(self._unread) >= 4 and len(self._unread) >= (size := self._unread[3] + 4):
            request, self._unread = self._unread[:size], self._unread[size:]
            if size < 6 or request != packet(request[2:-1]):
                self.faults.append(f"a malformed request: {request.hex(' ')}")
            else:
                answer += self._obey(request[2], request[4], request[5:-1])
        return answer

    def _obey(self, number, instruction, words):
        self.sense()
        if instruction == SYNC_READ and number == EVERYONE and len(words) > 2:
            answer = b"".join(self._reply(each, *words[:2]) for each in words[2:])
            has_positions = words[0] <= 56 < words[0] + words[1]
            self.polls += has_positions
            return self.garble(answer) if has_positions else answer
        if instruction == SYNC_WRITE and number == EVERYONE and len(words) > 2:
            step = words[1] + 1
            if (len(words) - 2) % step == 0:
                for start in range(2, len(words), step):
                    self._write(words[start], words[0], words[start + 1 : start + step])
                return b""
        if instruction == READ and len(words) == 2:
            return self._reply(number, *words)
        if instruction == WRITE and len(words) > 1:
            self._write(number, words[0], words[1:])
        elif instruction != PING or words:
            self.faults.append(f"instruction {instruction} with {words.hex(' ')}")
            return b""
        return self._reply(number, 0, 0)

    def _listening(self, number):
        return [
            n
            for n, each in self.servos.items()
            if each.answers and number in (each["id"], EVERYONE)
        ]

    def _reply(self, number, address, size):
        servos = [self.servos[name] for name in self._listening(number) if number != EVERYONE]
        return b"".join(
            packet(
                bytes([number, size + 2, each["status"]]) + each.memory[address : address + size]
            )
            for each in servos
        )

    def _write(self, number, address, data):
        self.writes += 1
        for name in self._listening(number):
            self.take(name, address, data)

    def sense(self):
        """Bring the servos' measurements up to date."""
        for servo, ticks in zip(self.servos.values(), self.ticks, strict=True):
            servo["position"] = ticks

    def take(self, name, address, data):
        self.faults.append(f"a write to the leader's {name}, at {address}: {data.hex(' ')}")
