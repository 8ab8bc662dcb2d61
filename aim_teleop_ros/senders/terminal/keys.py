"""Key handling that only a terminal needs, because it cannot see key releases and has no buttons."""

import math
from collections.abc import Iterator

from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.keyboard import FIRST_REPEAT, Key, Keyboard

_REPEATS = 0.25  # s, within which a key that comes again is still held
_ASKS_FOR = 5.0  # s
_READING = 0.3  # s; a Y that follows its question sooner was typed blind, as in "any"
_CLEAR = " Clear the emergency stop? Y if the cell is safe; any other key keeps it "
_FRESH = " Start again with a fresh scene? Y undoes all the work; any other key keeps it "


class TerminalKeys:
    def __init__(self, sender: Sender, convention: Convention) -> None:
        self._sender, self._keyboard = sender, Keyboard(sender, convention)
        self._asked = self._link_key_at = -math.inf
        self._moving: dict[str, float] = {}  # when each key that moves an arm last came
        self._held_over: set[str] = set()  # those that were held as the arm was changed

    def question(self, now: float) -> str:
        if now - self._asked < _ASKS_FOR:
            return _FRESH
        return _CLEAR if self._keyboard.asks_to_clear else ""

    def requests_of(self, key: Key, now: float) -> Iterator[requests.Request]:
        asked, self._asked = self._asked, now if key.name == "n" else -math.inf
        if key.name == "y" and _READING <= now - asked < _ASKS_FOR:
            self._sender.session.fresh_scene(now)
        self._moving = {name: at for name, at in self._moving.items() if now - at < _REPEATS}
        self._held_over &= self._moving.keys()
        if key.name == "tab" and len(self._sender.arms) > 1:
            self._held_over = set(self._moving)
        if key.name == "=":  # A held key must not link and unlink by turns.
            last, self._link_key_at = self._link_key_at, now
            if now - last < FIRST_REPEAT:
                return
        for request in self._keyboard.requests_of(key):
            if isinstance(request, requests.Nudge | requests.GripBy):
                self._moving[key.name] = now
            if key.name not in self._held_over:
                yield request
