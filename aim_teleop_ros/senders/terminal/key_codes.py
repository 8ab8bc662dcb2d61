"""Decoding terminal input into keys. Esc stops the robot, but also begins every arrow key's code."""

import re

from aim_teleop_ros.senders.devices.keyboard import Key
from aim_teleop_ros.senders.terminal.layouts import Layout

ESCAPE_WAIT = 0.05  # s after which an Esc with nothing behind it is the key itself
_PASTE_WAIT = 0.3  # s of silence that ends a paste whose closing mark never came
_NAMED = {" ": "space", "\t": "tab", "\x7f": "backspace", "\x08": "backspace"}
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_SEQUENCE = re.compile(r"\x1b(?:\[\[[A-E]|\[([0-?]{0,32})([@-Z\\-~])|O([A-DFHMP-S]))")
_UNFINISHED = re.compile(r"\x1b(\[\[|\[[0-?]{0,32}|O)?\Z")


class KeyDecoder:
    """Decodes keys, and drops pasted text. An ambiguous Esc is treated as a stop."""

    def __init__(self) -> None:
        self._pending, self._heard = "", 0.0
        self._pasting = False
        self.layout = Layout()

    def feed(self, text: str, now: float) -> list[Key]:
        """Return the keys in `text`, the input since the last call. Call this in every cycle."""
        if text:
            self._pending, self._heard = self._pending + text, now
        self._pasting &= now - self._heard < _PASTE_WAIT
        text, at, keys = self._pending, 0, []
        while at < len(text):
            letter, length = text[at], 1
            if match := _SEQUENCE.match(text, at):
                length, arguments = match.end() - at, match[1] or ""
                if match[2] == "~" and arguments in ("200", "201"):
                    self._pasting = arguments == "200"
                elif (arrow := _ARROWS.get(match[2] or match[3])) and not self._pasting:
                    keys.append(Key(arrow, shift=arguments.endswith(";2")))
            elif letter == "\x1b":
                if _UNFINISHED.match(text, at) and now - self._heard < ESCAPE_WAIT:
                    break
                keys.append(Key("escape"))
            elif not self._pasting:
                keys.append(Key(_NAMED.get(letter) or self.layout.key_of(letter), letter.isupper()))
            at += length
        self._pending = text[at:]
        return keys
