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
from aim_teleop_ros.link.modes import HAND_MODES, Mode
from aim_teleop_ros.senders import pacing, requests
from aim_teleop_ros.senders.client import ClientView, TeleopClient
from aim_teleop_ros.senders.clutch import STALL
from aim_teleop_ros.senders.connection import Connection

_REMINDER = 5.0  # s


def _three(name: str, values: Sequence[float]) -> Vector:
    if len(values) != 3 or not all(abs(value) <= 10.0 for value in values):
        raise TeleopError(f"{name} is {values}; expected three numbers, in metres or radians")
    return (float(values[0]), float(values[1]), float(values[2]))


def _checked(pose: Pose) -> Pose:
    try:
        p, wxyz = [float(each) for each in pose.p], [float(each) for each in pose.wxyz]
    except (AttributeError, TypeError, ValueError):
        raise TeleopError(f"pose is {pose!r}; expected a Pose, such as `tool()` gives") from None
    if len(wxyz) != 4 or not 0.5 <= math.hypot(*wxyz) <= 2.0:
        raise TeleopError(f"pose.wxyz is {pose.wxyz}; expected a unit quaternion, with w first")
    if len(p) != 3 or not all(abs(each) <= 10.0 for each in p):
        raise TeleopError(f"pose.p is {pose.p}; expected x, y and z in metres, each within 10")
    return Pose((p[0], p[1], p[2]), quaternion.normalized(wxyz))


class Sender:
    """Drives the robot from a device that you read. Leaving the `with` block releases the clutch.

        with Sender() as sender:
            for dt in sender.cycles():
                sender.clutch = pedal.is_down()
                sender.move([0.1 * dt * axis for axis in stick.read()])

    Motion is along level axes: x forward, y left, z up. An `arm` is "L" or "R", by default the
    robot's first. Use a sender from one thread.

    Args:
        ip: The receiver's address.
        port: Its UDP port.
        rate: Packets a second, from 5 to 250.
        frame: The frame of the poses on the wire.
        key_file: The key that the receiver was given, if any.
        angles: Roll, pitch and yaw by the right-hand rule ("ros") or the left ("aim").
        client: Internal, like `view`, `submit` and `cycle`: one that has a session already.

    Raises:
        TeleopError: Here and in every method, a value is bad. So is naming an arm, or using the
            default one, before `cycles` has yielded.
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
        client: TeleopClient | None = None,
    ) -> None:
        if not 5.0 <= rate <= 250.0:
            raise TeleopError(f"rate is {rate}; expected 5 to 250 packets a second")
        if angles not in ("ros", "aim"):
            raise TeleopError(f"angles is {angles!r}; expected ros or aim")
        self._rate, self._angles = rate, angles
        self._client = client or TeleopClient(Connection(ip, port, frame, key_file))
        self._session = self._client.session
        self._held = False

    @property
    def view(self) -> ClientView:
        return self._client.view

    def submit(self, request: requests.Request) -> None:
        self._client.submit(request)

    def cycle(self, now: float, *devices: requests.Device) -> None:
        """Hear the receiver, act on what `devices` report, and send at most one packet."""
        gap = now - self.view.now
        self._session.poll(now)
        for device in devices:
            for request in device.read(now, min(gap, 0.2)):
                # What was asked of a sender that was held up is out of date, unless it ends motion.
                if gap <= STALL or isinstance(request, requests.Stop | requests.Release):
                    self.submit(request)
        self._client.step(now)

    def cycles(self) -> Iterator[float]:
        """Sends a packet in each cycle, and yields the seconds since the last, at most 0.2.

        The first comes once the robot's poses are known. While they are not, it says so on
        stderr and keeps asking.
        """
        last, remind_at = time.monotonic(), time.monotonic() + 1.0
        for now in pacing.cycles(self._rate):
            before = self.view
            going = [hand for hand in before.hands.values() if not hand.has_failed]
            self.cycle(now)
            after = self.view
            fell_short = any(hand.has_failed for hand in going)
            said = after.notice if fell_short or (before.clutch and not after.clutch) else ""
            if now >= remind_at and not said and (said := self._session.why_not_ready(now)):
                remind_at = now + _REMINDER
            if said:
                print(said, file=sys.stderr, flush=True)
            if after.hands:
                yield min(0.2, now - last)
            last = now

    @property
    def precision(self) -> bool:
        """Set it to cap the tool's speed."""
        return self.view.precision

    @precision.setter
    def precision(self, on: bool) -> None:
        self.submit(requests.Precision(bool(on)))

    @property
    def clutch(self) -> bool:
        """Set it to the deadman's state. After a stop or a lost link it must go False, then True."""
        return self.view.clutch

    @clutch.setter
    def clutch(self, held: bool) -> None:
        if bool(held) != self._held:
            self.submit(requests.Engage() if held else requests.Release())
        self._held = bool(held)

    @property
    def state(self) -> str:
        """The receiver's, such as "tracking"; empty while it does not answer."""
        return self.view.state

    @property
    def arms(self) -> tuple[str, ...]:
        """The robot's arms, such as ("L", "R"); empty until it is known."""
        return tuple(self.view.hands)

    def _arm(self, arm: str | None) -> str:
        if not self.arms:
            raise TeleopError("the robot is not known yet; call this inside `for dt in cycles()`")
        if arm is not None and arm not in self.arms:
            raise TeleopError(f"arm is {arm!r}; {expected(arm, self.arms)}")
        return arm or self.view.arm

    def tool(self, arm: str | None = None) -> Pose:
        """The commanded pose in the world: `p` in metres, and the quaternion `wxyz`."""
        return self.view.hands[self._arm(arm)].tool

    def clamped(self, arm: str | None = None) -> tuple[str, ...]:
        """Why the tool falls short, if it does."""
        return self.view.hands[self._arm(arm)].clamped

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
            self.submit(requests.Nudge(by, turn, arm=arm))

    def track(
        self,
        pose: Pose | None,
        arm: str | None = None,
        *,
        scale: float = 1.0,
        grip: float | None = None,
    ) -> None:
        """Have the tool move as a tracker does, from wherever each is when the clutch is engaged.

        Call it in every cycle, with a pose along level axes from any origin, or with None while
        the tracker is lost. The arm then holds, as it does when the pose jumps or does not come for
        0.25 s, and it carries on from wherever the tracker comes back.

        Args:
            pose: Of the tracker.
            arm: The one that follows it.
            scale: The tool's travel for each of the tracker's, from 0.05 to 10. Turns are not scaled.
            grip: Of the user's fingers, 0 to 1. It acts once it matches the gripper, or clearly
                moves the way that the gripper would go, so that engaging drops nothing.
        """
        if not 0.05 <= scale <= 10.0:
            raise TeleopError(f"scale is {scale}; expected 0.05 to 10")
        if grip is not None and not math.isfinite(grip):
            raise TeleopError(f"grip is {grip}; expected 0 (closed) to 1 (open)")
        checked = None if pose is None else _checked(pose)
        self.submit(requests.Track(checked, grip, scale, arm=self._arm(arm)))

    def grip(self, opening: float, arm: str | None = None) -> None:
        """0 is closed and 1 is open."""
        if not math.isfinite(opening):
            raise TeleopError(f"opening is {opening}; expected 0 (closed) to 1 (open)")
        self.submit(requests.Grip(float(opening), arm=self._arm(arm)))

    def mode(self, name: str, arm: str | None = None) -> None:
        """Change to "free", "insert" or "rotate"."""
        if name not in HAND_MODES:
            raise TeleopError(f"mode is {name!r}; {expected(name, HAND_MODES)}")
        if name != self.view.hands[self._arm(arm)].mode:
            self.submit(requests.SetMode(Mode(name), arm))

    def home(self, arm: str | None = None) -> None:
        """Go home, on the same terms as `travel`. An `arm` of "both" sends every arm."""
        both = arm == "both"
        self.submit(requests.GoHome(both, arm=self._arm(None if both else arm)))

    def point_down(self, arm: str | None = None) -> None:
        """Turn the tool to point straight down, on the same terms as `travel`."""
        self.submit(requests.PointDown(arm=self._arm(arm)))

    def travel(self, pose: Pose, arm: str | None = None) -> None:
        """Take the tool to `pose` in the world, by a path that the receiver plans. See `progress`.

        It goes while the clutch stays engaged and nothing else moves the arm, and ends in "free".
        """
        self.submit(requests.GoTo(_checked(pose), arm=self._arm(arm)))

    def progress(self, arm: str | None = None) -> str:
        """Of the last `travel`, `home` or `point_down`: "planning", "moving", "arrived" or "no_path".

        It is empty if that was cut short or never began, and after a `move` or a release.
        """
        return str(self.view.hands[self._arm(arm)].progress)

    def reset(self) -> None:
        """Have each target start again from where its tool is."""
        self.submit(requests.Reset())

    def estop(self) -> None:
        """Latch the emergency stop. It is repeated until confirmed, or 1 s after the block ends."""
        self.submit(requests.Stop())

    def clear_estop(self) -> None:
        """Clear it, unless another sender asserts it. Motion then needs a new engage."""
        self.submit(requests.ClearStop())

    def __enter__(self) -> "Sender":
        return self

    def __exit__(self, *_: object) -> None:
        # A stop that is still unconfirmed gets one more second, since a datagram can be lost.
        for now in itertools.islice(pacing.cycles(self._rate), round(self._rate)):
            if not self.view.is_stopping:
                break
            self.cycle(now)
        self._session.close()
