"""An SDL virtual gamepad. SDL shows one only to the process that made it.

So `python virtual_pad.py FIFO ARGS` runs `aim-teleop ARGS` with one, and calls a method of it for
each line of the FIFO, such as `axis left_y -1`.
"""

import ctypes
import queue
import sys
import threading
from pathlib import Path

# In the order of SDL's own enumerations, by which it maps a virtual game controller.
AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger")
BUTTONS = "a b x y back guide start left_stick right_stick lb rb up down left right".split()  # noqa: SIM905
_GAME_CONTROLLER = 1


class VirtualPad:
    """Its triggers read mid-way until they are first set, as some real ones do."""

    def __init__(self):
        import aim_teleop_ros.senders.devices.gamepad  # noqa: F401 (loads pygame's own copy of SDL)

        loaded = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
        self._sdl = ctypes.CDLL(next(path for path in loaded if "/libSDL2-2" in path))
        self._sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self._joystick = None

    def plug(self):
        self._index = self._sdl.SDL_JoystickAttachVirtual(
            _GAME_CONTROLLER, len(AXES), len(BUTTONS), 0
        )
        assert self._index >= 0
        self._joystick = ctypes.c_void_p(self._sdl.SDL_JoystickOpen(self._index))
        self.axis("left_trigger", 0.5)
        self.axis("right_trigger", 0.5)

    def unplug(self):
        if self._joystick:
            self._sdl.SDL_JoystickDetachVirtual(self._index)
            self._sdl.SDL_JoystickClose(self._joystick)
            self._joystick = None

    def axis(self, name, value):
        """Sticks from -1 (left, or away from the player) to 1; triggers from 0 to 1."""
        value = 2.0 * float(value) - 1.0 if "trigger" in name else float(value)
        raw = ctypes.c_int16(round(32767 * value))
        assert self._sdl.SDL_JoystickSetVirtualAxis(self._joystick, AXES.index(name), raw) == 0

    def button(self, name, down):
        index = BUTTONS.index(name)
        assert self._sdl.SDL_JoystickSetVirtualButton(self._joystick, index, int(down)) == 0


def _obey(fifo):
    """Between the sender's polls for events: from another thread, plugging in races with them."""
    pad, lines = VirtualPad(), queue.SimpleQueue()
    pygame = sys.modules["pygame"]
    get_events = pygame.event.get

    def read():
        with open(fifo) as file:
            for line in file:
                lines.put(line.split())

    def obey_and_get_events():
        while not lines.empty():
            method, *arguments = lines.get()
            getattr(pad, method)(*arguments)
        return get_events()

    pygame.event.get = obey_and_get_events
    threading.Thread(target=read, daemon=True).start()


if __name__ == "__main__":
    from aim_teleop_ros.cli import main

    _obey(sys.argv[1])
    sys.exit(main(sys.argv[2:]))
