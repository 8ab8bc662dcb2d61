"""An SO-101 leader's six Feetech servos, behind a pseudo-terminal."""

import math
import os
import select
import tty

from support.background import Background

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
RANGES = ((800, 3300), (900, 3200), (950, 3150), (900, 3200), (0, 4095), (2000, 3300))
READ_POSITIONS = bytes.fromhex("FF FF FE 0A 82 38 02 01 02 03 04 05 06 26")


def _packet(body):
    return b"\xff\xff" + body + bytes([255 - sum(body) % 256])


class ServoBus(Background):
    """`path` names it while it is plugged in. `garble` is given each whole answer of positions."""

    def __init__(self, path, ranges=RANGES):
        self.path, self.ranges = path, ranges
        self.ticks = [(least + most) // 2 for least, most in ranges]
        self.garble = lambda answer: answer
        self.polls, self.strange = 0, []  # the second for all that is no well-formed sync read
        self.is_plugged, self._ends = True, ()
        self._plug()

    def set(self, *radians):
        """As LeRobot's calibration has it: zero at mid-range, and 4095 ticks a turn."""
        for n, angle in enumerate(radians):
            self.ticks[n] = round(sum(self.ranges[n]) / 2 + angle * 4095 / math.tau)

    def _plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def close(self):
        for end in self._ends:
            os.close(end)
        self._ends = ()
        self.path.unlink(missing_ok=True)

    def cycle(self):
        if self.is_plugged != bool(self._ends):
            self._plug() if self.is_plugged else self.close()
        if select.select(self._ends[:1], [], [], 0.02)[0]:
            data = os.read(self._ends[0], 4096)
            for start in range(0, len(data), len(READ_POSITIONS)):
                os.write(self._ends[0], self._answer(data[start : start + len(READ_POSITIONS)]))

    def _answer(self, request):
        least, most = zip(*self.ranges, strict=True)
        for register, words in {9: least, 11: most, 56: self.ticks}.items():
            if request == _packet(bytes([0xFE, 10, 0x82, register, 2, 1, 2, 3, 4, 5, 6])):
                replies = (bytes([n, 4, 0, w % 256, w // 256]) for n, w in enumerate(words, 1))
                answer = b"".join(map(_packet, replies))
                self.polls += request == READ_POSITIONS
                return self.garble(answer) if request == READ_POSITIONS else answer
        self.strange.append(request)
        return b""
