"""A gamepad, through SDL's named controls, which mean the same on every pad that SDL knows."""

import math
import os
from collections.abc import Iterator
from typing import Any

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.keyboard import FINE, turn_of
from aim_teleop_ros.senders.terminal.drawing import Legend

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Events need a video driver, but no window.
os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame
from pygame._sdl2 import controller

SPEED, TURN_SPEED, GRIP_SPEED = 0.15, 0.9, 1.0  # m/s, rad/s and 1/s at full travel
DEAD_ZONE, TRIGGER_DEAD_ZONE = 0.15, 0.05
TAP = 0.3  # s; a shorter press of A leaves the clutch engaged
_FULL = 32767.0
_STICKS = (pygame.CONTROLLER_BUTTON_LEFTSTICK, pygame.CONTROLLER_BUTTON_RIGHTSTICK)
_ACTIONS = {
    pygame.CONTROLLER_BUTTON_X: requests.Reset(),
    pygame.CONTROLLER_BUTTON_Y: requests.SelectArm(),
    pygame.CONTROLLER_BUTTON_BACK: requests.SetMode(),
    pygame.CONTROLLER_BUTTON_START: requests.Stop(),
    pygame.CONTROLLER_BUTTON_LEFTSTICK: requests.GoHome(),
    pygame.CONTROLLER_BUTTON_RIGHTSTICK: requests.PointDown(),
}


def shaped(x: float, y: float = 0.0, dead_zone: float = DEAD_ZONE) -> tuple[float, float]:
    """A stick's deflection with a round dead zone, rising from 0 at its edge, and finest near it."""
    length = math.hypot(x, y)
    if length <= dead_zone:
        return (0.0, 0.0)
    gain = min(1.0, (length - dead_zone) / (1.0 - dead_zone)) ** 2 / length
    return (x * gain, y * gain)


class Gamepad:
    """Uses the first pad that is plugged in, and the next once that one is gone."""

    name = "gamepad"
    how_to_engage = "Hold A to engage the clutch, or tap it"
    legend: Legend = (
        *(("L stick", "x, y"), ("A", "clutch: hold or tap"), ("L3 R3", "home, down")),
        *(("LT RT", "down, up"), ("Y B", "other arm, precision"), ("Back X", "mode, reset")),
        *(("R stick", "yaw, pitch"), ("LB RB", "open, close"), ("Start", "STOP")),
        *(("D-pad", "roll, pitch"), ("", ""), ("L3+R3", "both home")),
    )

    def __init__(self, sender: Sender, convention: Convention = "ros") -> None:
        try:
            pygame.display.init()
            pygame.joystick.init()
            controller.init()
        except pygame.error as error:
            raise TeleopError(f"SDL cannot start ({error}); unset SDL_VIDEODRIVER") from None
        self._sender, self._convention = sender, convention
        self._pad: Any = None
        self._id = -1
        self._touched: set[int] = set()  # triggers
        self._pressed_at: float | None = None  # of A, if that engaged the clutch
        self._moved = False  # since then
        self.status = "No gamepad; plug one in"

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        events = pygame.event.get()
        if self._pad and not self._pad.attached():
            self._pad.quit()
            self._pad, self.status = None, "No gamepad; plug one in"
            yield requests.Release("Released: the gamepad was unplugged")
        if self._pad is None:
            self._look_for_pad()
            return
        for event in events:
            if getattr(event, "instance_id", None) != self._id:
                continue
            if event.type == pygame.CONTROLLERBUTTONDOWN:
                yield from self._press(event.button, now)
            elif event.type == pygame.CONTROLLERBUTTONUP:
                yield from self._let_go(event.button, now)
        yield from self._move(dt)

    def _look_for_pad(self) -> None:
        for index in range(controller.get_count()):
            if not controller.is_controller(index):
                self.status = "SDL has no mapping for this pad; set SDL_GAMECONTROLLERCONFIG"
                continue
            try:
                self._pad = controller.Controller(index)
                self._joystick = self._pad.as_joystick()
            except (pygame.error, RuntimeError) as error:
                self._pad, self.status = None, f"The gamepad cannot be opened: {error}"
                continue
            self._id, self._touched = self._joystick.get_instance_id(), set()
            self._pressed_at, self.status = None, f"Gamepad: {self._pad.name}"
            return

    def _press(self, button: int, now: float) -> Iterator[requests.Request]:
        view = self._sender.view
        if button == pygame.CONTROLLER_BUTTON_A and (view.clutch or view.runs_script):
            yield requests.Release()
        elif button == pygame.CONTROLLER_BUTTON_A:
            self._pressed_at, self._moved = now, False
            yield requests.Engage()
        elif button == pygame.CONTROLLER_BUTTON_B:
            yield requests.Precision(not view.precision)
        elif button in _STICKS and all(map(self._pad.get_button, _STICKS)):
            yield requests.GoHome(both=True)
        elif button in _ACTIONS:
            yield _ACTIONS[button]

    def _let_go(self, button: int, now: float) -> Iterator[requests.Request]:
        if button == pygame.CONTROLLER_BUTTON_A and self._pressed_at is not None:
            if self._moved or now - self._pressed_at > TAP:
                yield requests.Release()
            self._pressed_at = None

    def _trigger(self, axis: int) -> float:
        value = self._pad.get_axis(axis) / _FULL
        # Until its first report, some drivers give the middle of a trigger's range.
        if value > TRIGGER_DEAD_ZONE and abs(value - 0.5) > 0.02:
            self._touched.add(axis)
        return shaped(value, 0.0, TRIGGER_DEAD_ZONE)[0] if axis in self._touched else 0.0

    def _stick(self, x_axis: int, y_axis: int) -> tuple[float, float]:
        """Leftward and forward."""
        return shaped(-self._pad.get_axis(x_axis) / _FULL, -self._pad.get_axis(y_axis) / _FULL)

    def _rocker(self, plus: int, minus: int) -> float:
        return float(bool(self._pad.get_button(plus)) - bool(self._pad.get_button(minus)))

    def _move(self, dt: float) -> Iterator[requests.Request]:
        sdl = pygame
        left, forward = self._stick(sdl.CONTROLLER_AXIS_LEFTX, sdl.CONTROLLER_AXIS_LEFTY)
        yaw, pitch = self._stick(sdl.CONTROLLER_AXIS_RIGHTX, sdl.CONTROLLER_AXIS_RIGHTY)
        up = self._trigger(sdl.CONTROLLER_AXIS_TRIGGERRIGHT)
        up -= self._trigger(sdl.CONTROLLER_AXIS_TRIGGERLEFT)
        roll = self._rocker(sdl.CONTROLLER_BUTTON_DPAD_RIGHT, sdl.CONTROLLER_BUTTON_DPAD_LEFT) / 2
        pitch += self._rocker(sdl.CONTROLLER_BUTTON_DPAD_UP, sdl.CONTROLLER_BUTTON_DPAD_DOWN) / 2
        grip = self._rocker(sdl.CONTROLLER_BUTTON_LEFTSHOULDER, sdl.CONTROLLER_BUTTON_RIGHTSHOULDER)

        seconds = dt * (FINE if self._sender.precision else 1.0)
        if any((forward, left, up, roll, pitch, yaw)):
            self._moved = True
            turn = turn_of(vector.scale((roll, pitch, yaw), TURN_SPEED * seconds), self._convention)
            yield requests.Nudge(vector.scale((forward, left, up), SPEED * seconds), turn)
        if grip:
            yield requests.GripBy(grip * GRIP_SPEED * seconds)
