"""The class with which to add an input device."""

import itertools
import math
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Pose, Vector, quaternion
from aim_teleop_ros.geometry.angles import Convention, from_rpy
from aim_teleop_ros.link.terms import MODES
from aim_teleop_ros.senders import pacing
from aim_teleop_ros.senders.client import STOPPED_SHORT, TeleopClient
from aim_teleop_ros.senders.connection import Connection

_REMINDER = 5.0  # s


def _three(name: str, values: Sequence[float]) -> Vector:
    if len(values) != 3 or not all(abs(value) <= 10.0 for value in values):
        raise TeleopError(f"{name} is {values}; expected three numbers, in metres or radians")
    return (float(values[0]), float(values[1]), float(values[2]))


class Sender:
    """Drives the robot from a device that you read. Leaving the `with` block releases the clutch.

        with Sender() as sender:
            for dt in sender.cycles():
                sender.clutch = pedal.is_down()
                sender.move([0.1 * dt * axis for axis in stick.read()])

    Motion is along level axes: x forward, y left, z up. An `arm` is "L" or "R", by default the
    robot's first. Use a sender from one thread. A bad value raises `TeleopError`.
    """

    def __init__(
        self,
        ip: str = "127.0.0.1",
        port: int = 5005,
        *,
        rate: float = 60.0,
        frame: str = "torso",
        key_file: str | Path | None = None,
        angles: Convention = "ros",
    ) -> None:
        if not 5.0 <= rate <= 250.0:
            raise TeleopError(f"rate is {rate}; expected 5 to 250 packets a second")
        if angles not in ("ros", "aim"):
            raise TeleopError(f"angles is {angles!r}; expected ros or aim")
        self._rate, self._angles = rate, angles
        self._connection = Connection(ip, port, frame, key_file)
        self._client = TeleopClient(self._connection)
        self._held = False
        self.precision = False  # caps the tool's speed

    def cycles(self) -> Iterator[float]:
        """Sends a packet in each cycle, and yields the seconds since the last, at most 0.2.

        The first comes once the robot's poses are known. While they are not, it says so on
        stderr and keeps asking.
        """
        last, remind_at = time.monotonic(), time.monotonic() + 1.0
        for now in pacing.cycles(self._rate):
            self._connection.poll(now)
            self._client.precision = bool(self.precision)
            was_engaged, notice = self._client.clutch, self._client.notice
            self._client.step(now)
            fell_short = notice != self._client.notice == STOPPED_SHORT
            released = was_engaged and not self._client.clutch
            said = self._client.notice if released or fell_short else ""
            if now >= remind_at and not said and (said := self._connection.why_not_ready(now)):
                remind_at = now + _REMINDER
            if said:
                print(said, file=sys.stderr, flush=True)
            if self._client.hands:
                yield min(0.2, now - last)
            last = now

    @property
    def clutch(self) -> bool:
        """Set it to the deadman's state. After a stop or a lost link it must go False, then True."""
        return self._client.clutch

    @clutch.setter
    def clutch(self, held: bool) -> None:
        if held and not self._held:
            self._client.engage()
        elif self._held and not held:
            self._client.release()
        self._held = bool(held)

    @property
    def state(self) -> str:
        """The receiver's, such as "tracking"; empty while it does not answer."""
        return self._client.state

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self._client.hands)

    def _arm(self, arm: str | None) -> str:
        if not self.arms:
            raise TeleopError("the robot is not known yet; call this inside `for dt in cycles()`")
        if arm is not None and arm not in self.arms:
            raise TeleopError(f"arm is {arm!r}; {expected(arm, self.arms)}")
        return arm or self._client.arm

    def tool(self, arm: str | None = None) -> Pose:
        """The commanded pose in the world: `p` in metres, and the quaternion `wxyz`."""
        return self._client.hands[self._arm(arm)].tool

    def clamped(self, arm: str | None = None) -> tuple[str, ...]:
        """Why the tool falls short, if it does."""
        return self._client.hands[self._arm(arm)].clamped

    def move(
        self,
        xyz: Sequence[float] = (0.0, 0.0, 0.0),
        rpy: Sequence[float] = (0.0, 0.0, 0.0),
        arm: str | None = None,
    ) -> None:
        """Move by metres and turn by radians, at up to 0.2 m/s. Nothing moves while released."""
        by, angles = _three("xyz", xyz), _three("rpy", rpy)
        turn = quaternion.to_rotation_vector(from_rpy(*angles, self._angles))
        arm = self._arm(arm)
        if any(by) or any(angles):
            self._client.nudge(by, turn, arm)

    def grip(self, opening: float, arm: str | None = None) -> None:
        """0 is closed and 1 is open."""
        if not math.isfinite(opening):
            raise TeleopError(f"opening is {opening}; expected 0 (closed) to 1 (open)")
        self._client.set_grip(float(opening), self._arm(arm))

    def mode(self, name: str, arm: str | None = None) -> None:
        """Change to "free", "insert" or "rotate"."""
        if name not in MODES:
            raise TeleopError(f"mode is {name!r}; {expected(name, MODES)}")
        if name != self._client.hands[self._arm(arm)].mode:
            self._client.set_mode(name, arm)

    def home(self, arm: str | None = None) -> None:
        """Go home in a straight line, while the clutch stays engaged and nothing else moves the arm."""
        self._client.go_home(self._arm(arm))

    def point_down(self, arm: str | None = None) -> None:
        self._client.point_down(self._arm(arm))

    def reset(self) -> None:
        self._client.reset()

    def estop(self) -> None:
        self._client.stop()

    def clear_estop(self) -> None:
        self._client.clear_stop()

    def __enter__(self) -> "Sender":
        return self

    def __exit__(self, *_: object) -> None:
        # A stop that is still unconfirmed gets one more second, since a datagram can be lost.
        for now in itertools.islice(pacing.cycles(self._rate), round(self._rate)):
            if not self._client.is_stopping:
                break
            self._connection.poll(now)
            self._client.step(now)
        self._connection.close()
