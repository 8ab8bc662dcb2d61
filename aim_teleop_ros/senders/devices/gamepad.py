"""A gamepad, through SDL's named controls, which mean the same on every pad that SDL knows."""

import os
from collections.abc import Iterator
from typing import Any

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.pad import AXES, Button, Pad
from aim_teleop_ros.senders.terminal.drawing import Legend

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Events need a video driver, but no window.
os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame
from pygame._sdl2 import controller

_FULL = 32767.0


class Gamepad:
    """Reads the first gamepad that is plugged in, and switches to another if it is unplugged."""

    name = "gamepad"
    how_to_engage = "Hold A to engage the clutch, or tap it"
    legend: Legend = (
        *(("L stick", "x, y"), ("A", "clutch: hold or tap"), ("L3 R3", "home, down; both")),
        *(("LT RT", "down, up"), ("Y B", "other arm, precision"), ("Back X", "mode, reset")),
        *(("R stick", "yaw, pitch"), ("LB RB", "open, close"), ("Start", "STOP")),
        *(("D-pad", "roll, pitch"), ("hold Y", "link the hands"), ("hold Back", "move the torso")),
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
        self._controls = Pad(sender, convention)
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
        held = {button for button in Button if self._pad.get_button(button)}
        for event in events:
            if getattr(event, "instance_id", None) != self._id:
                continue
            if event.type == pygame.CONTROLLERBUTTONDOWN:
                yield from self._controls.press(event.button, held, now)
            elif event.type == pygame.CONTROLLERBUTTONUP:
                yield from self._controls.let_go(event.button, now)
        axes = [self._pad.get_axis(axis) / _FULL for axis in range(AXES)]
        yield from self._controls.move(axes, held, now, dt)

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
            self._id, self.status = self._joystick.get_instance_id(), f"Gamepad: {self._pad.name}"
            self._controls = Pad(self._sender, self._convention)
            return
