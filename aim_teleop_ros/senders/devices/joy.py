"""A gamepad whose state comes as messages, in the layout of ROS 2's `game_controller_node`."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.pad import AXES, Button, Pad

SILENT = 0.5  # s, after which the clutch is released
_TORSO_SILENT = 0.2  # s, after which the torso brakes; the node repeats its state every 0.05 s


class Joy:
    """A gamepad that is fed by `hear`, which may be called from any one thread."""

    def __init__(self, sender: Sender, convention: Convention = "ros") -> None:
        self._sender, self._convention = sender, convention
        self._unread: deque[tuple[list[float], set[int], float]] = deque(maxlen=256)
        self._pad: Pad | None = None
        self._axes: list[float] = []
        self._held: set[int] = set()
        self._heard = -math.inf

    def hear(self, axes: Sequence[float], buttons: Sequence[int], now: float) -> str:
        """Queue one Joy message. Return why it was ignored, or an empty string if it was accepted."""
        # `joy_node` has other layouts, in which a trigger at rest would read as a stick pushed over.
        if len(axes) != AXES or len(buttons) < len(Button):
            return (
                f"it has {len(axes)} axes and {len(buttons)} buttons; expected {AXES} and "
                f"{len(Button)} or more, as from `ros2 run joy game_controller_node`"
            )
        if not all(abs(each) <= 1.01 for each in axes):
            return "an axis is not a number from -1 to 1"
        held = {button for button, is_down in enumerate(buttons) if is_down}
        self._unread.append(([-float(each) for each in axes], held, now))
        return ""

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        while self._unread:
            self._axes, held, heard = self._unread.popleft()
            yield from self._check_silence(heard)
            if self._pad is None:  # Ignore buttons that were already held, except the stop.
                self._pad, self._held = Pad(self._sender, self._convention), held - {Button.START}
            before, self._held, self._heard = self._held, held, heard
            for button in sorted(before - held):
                yield from self._pad.let_go(button, heard)
            for button in sorted(held - before):
                yield from self._pad.press(button, held, heard)
        yield from self._check_silence(now)
        for request in self._pad.move(self._axes, self._held, now, dt) if self._pad else ():
            if now - self._heard <= _TORSO_SILENT or not isinstance(request, requests.MoveTorso):
                yield request

    def _check_silence(self, now: float) -> Iterator[requests.Request]:
        if self._pad and now - self._heard > SILENT:
            self._pad = None
            if self._sender.clutch:
                yield requests.Release("Released: /joy has fallen silent")
