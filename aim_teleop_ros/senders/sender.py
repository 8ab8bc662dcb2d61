"""The public class for driving the robot from your own input device."""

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
        ip: The receiver's IP address.
        port: The receiver's UDP port.
        rate: Packets a second, from 5 to 250.
        frame: The frame of the poses on the wire.
        key_file: The key that the receiver was given, if any.
        angles: Roll, pitch and yaw by the right-hand rule ("ros") or the left ("aim").
        client: For internal use, as are `session`, `view`, `submit` and `cycle`.

    Raises:
        TeleopError: An argument is invalid. Every method that takes an `arm` also raises this if the
            robot lacks that arm, or if `cycles` has not yielded yet.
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
        self.session = self._client.session
        self._held = False

    @property
    def view(self) -> ClientView:
        return self._client.view

    def submit(self, request: requests.Request) -> None:
        self._client.submit(request)

    def cycle(self, now: float, *devices: requests.Device) -> None:
        """Read the receiver's answers, apply the requests of `devices`, and send at most one packet."""
        gap = now - self.view.now
        self.session.poll(now)
        for device in devices:
            for request in device.read(now, min(gap, 0.2)):
                # After a stall, requests are out of date, so only those that end motion act.
                if gap <= STALL or isinstance(request, requests.Stop | requests.Release):
                    self.submit(request)
        self._client.step(now)

    def cycles(self) -> Iterator[float]:
        """Send a packet in each cycle, and yield the seconds since the previous cycle, at most 0.2.

        The first yield comes once the robot's poses are known. Until then, stderr says what is missing.
        """
        last, remind_at = time.monotonic(), time.monotonic() + 1.0
        for now in pacing.cycles(self._rate):
            before = self.view
            going = [hand for hand in before.hands.values() if not hand.has_failed]
            self.cycle(now)
            after = self.view
            fell_short = any(hand.has_failed for hand in going)
            said = after.notice if fell_short or (before.clutch and not after.clutch) else ""
            if now >= remind_at and not said and (said := self.session.why_not_ready(now)):
                remind_at = now + _REMINDER
            if said:
                print(said, file=sys.stderr, flush=True)
            if after.hands:
                yield min(0.2, now - last)
            last = now

    @property
    def precision(self) -> bool:
        """Whether the tool's speed is limited for fine work. Set it to switch that on or off."""
        return self.view.precision

    @precision.setter
    def precision(self, on: bool) -> None:
        self.submit(requests.Precision(bool(on)))

    @property
    def clutch(self) -> bool:
        """Whether the clutch is engaged. Set it to the state of your deadman switch.

        After a stop or a lost link, you must set it to False and then to True again.
        """
        return self.view.clutch

    @clutch.setter
    def clutch(self, held: bool) -> None:
        if bool(held) != self._held:
            self.submit(requests.Engage() if held else requests.Release())
        self._held = bool(held)

    @property
    def linked(self) -> bool:
        """Whether the hands are linked. Set it to link or unlink them; neither moves a tool.

        While they are linked, `move`, `track` and `travel` move both tools as one rigid body, whichever
        arm is named. A scene reset unlinks them. Setting it raises `TeleopError` unless the robot is
        known and, to link, has two arms.
        """
        return self.view.linked

    @linked.setter
    def linked(self, on: bool) -> None:
        self._arm(None)
        if on and len(self.arms) < 2:
            raise TeleopError("linked needs two arms, and this robot has one; leave it False")
        self.submit(requests.Link(bool(on)))

    @property
    def torso(self) -> str:
        """The torso's state, such as "still" or "limited"; empty if the robot has no torso group."""
        report = self.session.answer.torso
        return report.state if report else ""

    def move_torso(self, lift: float = 0.0, turn: float = 0.0) -> None:
        """Move the torso for one cycle while the tools stay still. Call this for as long as it is to move.

        Args:
            lift: A share of the torso's top speed, from -1 to 1. Positive raises it.
            turn: Likewise. Positive turns it to the left.

        Raises:
            TeleopError: An argument is out of range, or the robot's profile has no torso group.
        """
        if not (abs(lift) <= 1.0 and abs(turn) <= 1.0):
            raise TeleopError(f"lift and turn are {lift} and {turn}; expected each from -1 to 1")
        self._arm(None)
        if lift or turn:
            if not self.torso:
                raise TeleopError(
                    "the robot's profile has no torso group; add one to move the torso"
                )
            self.submit(requests.MoveTorso(float(lift), float(turn)))

    @property
    def state(self) -> str:
        """The receiver's state, such as "tracking", or an empty string while it does not answer."""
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
        """Return the commanded tool pose of `arm` in the world."""
        return self.view.hands[self._arm(arm)].tool

    def clamped(self, arm: str | None = None) -> tuple[str, ...]:
        """Return the causes for which `arm` falls short of its target, such as "joint_limit"."""
        return self.view.hands[self._arm(arm)].clamped

    def move(
        self,
        xyz: Sequence[float] = (0.0, 0.0, 0.0),
        rpy: Sequence[float] = (0.0, 0.0, 0.0),
        arm: str | None = None,
    ) -> None:
        """Move `arm` by `xyz` metres, at up to 0.2 m/s, and turn it by `rpy` radians.

        Nothing moves while the clutch is released. Raises `TeleopError` unless each is three numbers.
        """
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
        """Make `arm` follow a tracker's motion, starting from wherever each is when the clutch engages.

        Call this in every cycle. The arm holds while `pose` is None, when it jumps, or when no call
        comes for 0.25 s. It continues from wherever the tracker returns.

        Args:
            pose: The tracker's pose along level axes from any origin, or None while it is lost.
            scale: The tool's travel for each metre of the tracker's, from 0.05 to 10. Turns are not
                scaled.
            grip: The opening of the user's fingers, from 0 to 1. So that engaging drops nothing, it
                acts only once it matches the gripper, or clearly moves the way that the gripper would
                go.

        Raises:
            TeleopError: An argument is out of range or not finite.
        """
        if not 0.05 <= scale <= 10.0:
            raise TeleopError(f"scale is {scale}; expected 0.05 to 10")
        if grip is not None and not math.isfinite(grip):
            raise TeleopError(f"grip is {grip}; expected 0 (closed) to 1 (open)")
        checked = None if pose is None else _checked(pose)
        self.submit(requests.Track(checked, grip, scale, arm=self._arm(arm)))

    def grip(self, opening: float, arm: str | None = None) -> None:
        """Set the gripper of `arm` to `opening`, from 0 (closed) to 1.

        With no `arm`, linked hands both take it. Raises `TeleopError` for NaN.
        """
        if not math.isfinite(opening):
            raise TeleopError(f"opening is {opening}; expected 0 (closed) to 1 (open)")
        self._arm(arm)
        self.submit(requests.Grip(float(opening), arm=arm))

    def mode(self, name: str, arm: str | None = None) -> None:
        """Put `arm` in the mode `name`, such as "free" or "insert". Raises `TeleopError` for a bad name."""
        if name not in HAND_MODES:
            raise TeleopError(f"mode is {name!r}; {expected(name, HAND_MODES)}")
        if name != self.view.hands[self._arm(arm)].mode:
            self.submit(requests.SetMode(Mode(name), arm))

    def home(self, arm: str | None = None) -> None:
        """Move `arm` to its home pose as `travel` would. An `arm` of "both" moves every arm."""
        both = arm == "both"
        self.submit(requests.GoHome(both, arm=self._arm(None if both else arm)))

    def point_down(self, arm: str | None = None) -> None:
        """Turn the tool of `arm` to point straight down, as `travel` would."""
        self.submit(requests.PointDown(arm=self._arm(arm)))

    def travel(self, pose: Pose, arm: str | None = None) -> None:
        """Move the tool of `arm` to `pose` in the world, along a path that the receiver plans.

        The motion continues while the clutch stays engaged and nothing else moves the arm. It ends in
        the mode "free"; see `progress`. Raises `TeleopError` if `pose` is invalid.
        """
        self.submit(requests.GoTo(_checked(pose), arm=self._arm(arm)))

    def progress(self, arm: str | None = None) -> str:
        """Return the progress of the last planned motion of `arm`.

        It is "planning", "moving", "arrived" or "no_path". It is empty if the motion was cancelled or
        never began, and after a `move` or a release.
        """
        return str(self.view.hands[self._arm(arm)].progress)

    def reset(self) -> None:
        """Move each arm's target to where its tool is."""
        self.submit(requests.Reset())

    def estop(self) -> None:
        """Latch the emergency stop.

        It is repeated until confirmed, or for 1 s after the `with` block ends.
        """
        self.submit(requests.Stop())

    def clear_estop(self) -> None:
        """Clear the emergency stop, unless another sender asserts it. Motion then needs a new engage."""
        self.submit(requests.ClearStop())

    def __enter__(self) -> "Sender":
        return self

    def __exit__(self, *_: object) -> None:
        # A stop that is still unconfirmed gets one more second, since a datagram can be lost.
        for now in itertools.islice(pacing.cycles(self._rate), round(self._rate)):
            if not self.view.is_stopping:
                break
            self.cycle(now)
        self.session.close()
