"""The mapping from a gamepad's controls to requests. Controls are numbered as in SDL."""

import math
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from enum import IntEnum

from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.link.terms import EpisodeAction
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.keyboard import turn_of
from aim_teleop_ros.senders.devices.long_press import LongPress
from aim_teleop_ros.senders.tracking import FINE

SPEED, TURN_SPEED, GRIP_SPEED = 0.15, 0.9, 1.0  # m/s, rad/s and 1/s at full travel
DEAD_ZONE, TRIGGER_DEAD_ZONE = 0.15, 0.05
TAP = 0.3  # s; a shorter press of A leaves the clutch engaged
LINKS_AFTER = 1.0  # s for which Y is held
AXES = 6  # the left stick's x and y, the right's, and the left and right triggers


class Button(IntEnum):
    A, B, X, Y, BACK, GUIDE, START, LEFT_STICK, RIGHT_STICK = range(9)
    LEFT_SHOULDER, RIGHT_SHOULDER, UP, DOWN, LEFT, RIGHT = range(9, 15)


_STICKS = {Button.LEFT_STICK, Button.RIGHT_STICK}
_ACTIONS: dict[int, requests.Request] = {
    Button.X: requests.Reset(),
    Button.START: requests.Stop(),
    Button.LEFT_STICK: requests.GoHome(),
    Button.RIGHT_STICK: requests.PointDown(),
}
_EPISODES: dict[int, EpisodeAction] = {
    Button.UP: EpisodeAction.START,
    Button.RIGHT: EpisodeAction.KEEP,
    Button.LEFT: EpisodeAction.DISCARD,
    Button.DOWN: EpisodeAction.UNDO,
}


def shaped(x: float, y: float = 0.0, dead_zone: float = DEAD_ZONE) -> tuple[float, float]:
    """Return a stick's deflection after a round dead zone and a quadratic response curve."""
    length = math.hypot(x, y)
    if length <= dead_zone:
        return (0.0, 0.0)
    gain = min(1.0, (length - dead_zone) / (1.0 - dead_zone)) ** 2 / length
    return (x * gain, y * gain)


class Pad:
    """The state of one connected gamepad. In its methods, `held` is the set of buttons that are down."""

    def __init__(self, sender: Sender, convention: Convention) -> None:
        self._sender, self._convention = sender, convention
        self._touched: set[int] = set()  # the triggers that have been seen to move
        self._pressed_at: float | None = None  # when A was pressed, if that engaged the clutch
        self._moved = False  # whether any motion was requested since that press
        self._y = LongPress(LINKS_AFTER)
        self._back_is_tap = False  # whether Back is down, and has not yet moved the torso
        self._is_for_torso = False  # from when the torso moves until the controls are centred

    def press(self, button: int, held: AbstractSet[int], now: float) -> Iterator[requests.Request]:
        view = self._sender.view
        if button == Button.A and (view.clutch or view.runs_script):
            yield requests.Release()
        elif button == Button.A:
            self._pressed_at, self._moved = now, False
            yield requests.Engage()
        elif button == Button.B:
            yield requests.Precision(not view.precision)
        elif button == Button.Y:
            self._y.press(now)
        elif button == Button.BACK:
            self._back_is_tap = True
        elif button in _STICKS and held >= _STICKS:
            yield requests.GoHome(both=True)
        elif button in _EPISODES and not view.clutch:
            yield requests.Episode(_EPISODES[button])
        elif button in _ACTIONS:
            yield _ACTIONS[button]

    def let_go(self, button: int, now: float) -> Iterator[requests.Request]:
        if button == Button.A and self._pressed_at is not None:
            if self._moved or now - self._pressed_at > TAP:
                yield requests.Release()
            self._pressed_at = None
        elif button == Button.Y and self._y.let_go():
            yield requests.SelectArm()
        elif button == Button.BACK and self._back_is_tap:
            self._back_is_tap = False
            yield requests.SetMode()

    def _trigger(self, axis: int, value: float) -> float:
        # Until its first report, some drivers give the middle of a trigger's range.
        if value > TRIGGER_DEAD_ZONE and abs(value - 0.5) > 0.04:
            self._touched.add(axis)
        return shaped(value, 0.0, TRIGGER_DEAD_ZONE)[0] if axis in self._touched else 0.0

    def move(
        self, axes: Sequence[float], held: AbstractSet[int], now: float, dt: float
    ) -> Iterator[requests.Request]:
        """Yield the motion for `dt` seconds. A stick reads 1 to the right or back, and a pulled trigger 1."""

        def rocker(plus: int, minus: int) -> float:
            return float((plus in held) - (minus in held))

        left, forward = shaped(-axes[0], -axes[1])
        yaw, pitch = shaped(-axes[2], -axes[3])
        up = self._trigger(5, axes[5]) - self._trigger(4, axes[4])
        roll = rocker(Button.RIGHT, Button.LEFT) / 2
        pitch += rocker(Button.UP, Button.DOWN) / 2
        seconds = dt * (FINE if self._sender.precision else 1.0)
        if Button.Y in held and self._y.has_lasted(now):
            yield requests.Link()
        is_deflected = any((forward, left, up, roll, pitch, yaw))
        if Button.BACK in held:
            if up or yaw:
                self._moved = self._is_for_torso = True
                self._back_is_tap = False
                yield requests.MoveTorso(up, yaw)
        elif self._is_for_torso:  # Letting go of Back first must not set the arm off.
            self._is_for_torso = is_deflected
        elif is_deflected:
            self._moved = True
            turn = turn_of(vector.scale((roll, pitch, yaw), TURN_SPEED * seconds), self._convention)
            yield requests.Nudge(vector.scale((forward, left, up), SPEED * seconds), turn)
        if grip := rocker(Button.LEFT_SHOULDER, Button.RIGHT_SHOULDER):
            yield requests.GripBy(grip * GRIP_SPEED * seconds)
