"""An operator's terminal: the keyboard and the panel, with perhaps one more device beside them."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Protocol, cast

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.link.modes import RULES
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.pacing import cycles
from aim_teleop_ros.senders.readout import read_out
from aim_teleop_ros.senders.terminal.drawing import Controls, Legend, Picture
from aim_teleop_ros.senders.terminal.input import Terminal
from aim_teleop_ros.senders.terminal.key_codes import KeyDecoder
from aim_teleop_ros.senders.terminal.keys import TerminalKeys
from aim_teleop_ros.senders.terminal.panel import Panel
from aim_teleop_ros.senders.terminal.scene_watch import SceneWatch

_PICTURE_PERIOD = 0.05  # s
_HALT_SHOWS = 10.0  # s after its cause has gone


class PanelDevice(requests.Device, Protocol):
    """An input device that has a legend and a status line on the panel."""

    name: str
    legend: Legend
    how_to_engage: str

    @property
    def status(self) -> str:
        """The device's status, as one line for the panel."""


class TerminalApp:
    def __init__(
        self,
        sender: Sender,
        device: PanelDevice | None,
        convention: Convention,
        rate: float,
        how: str,
    ) -> None:
        self._how = how or "Press Space to engage the clutch"
        has_keys = sys.stdin is not None and sys.stdin.isatty()
        if not (has_keys or device):
            raise TeleopError("the keyboard needs a terminal; run it in one, or use `ssh -t`")
        connection = cast(Connection, sender.session)
        self._connection, self._sender, self._device = connection, sender, device
        self._convention, self._rate = convention, rate
        self._terminal = Terminal() if has_keys else None
        self._decoder, self._keys = KeyDecoder(), TerminalKeys(sender, convention)
        self._scene = SceneWatch(connection)
        self._halt, self._halted_at = "", 0.0
        title = f"aim-teleop {device.name if device else 'keyboard'}, known as {connection.id}"
        title += " (AIM angles)" if convention == "aim" else ""
        self._panel = Panel(title, Controls(device.legend if device else (), has_keys))
        self._signal = 0

    def run(self) -> int:
        """Drive until a signal arrives or the terminal closes, and return the exit code."""
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._on_signal)
        while True:
            with self._terminal or contextlib.nullcontext(), self._panel:
                try:
                    self._drive()
                except EOFError:
                    return 1
                finally:  # before the terminal is put back, which can block
                    self._sender.submit(requests.Release())
                    self._connection.let_go()
            if sys.platform == "win32" or self._signal != signal.SIGTSTP:
                return 0 if self._signal == signal.SIGINT else 128 + self._signal
            self._signal = 0
            os.kill(os.getpid(), signal.SIGSTOP)

    def _on_signal(self, number: int, _: object) -> None:
        self._signal = number

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        """Yield the keyboard's requests, and then those of the other device."""
        for key in self._decoder.feed(self._terminal.read(), now) if self._terminal else ():
            yield from self._keys.requests_of(key, now)
        if self._device:
            yield from self._device.read(now, dt)

    def _drive(self) -> None:
        sender, pictured = self._sender, 0.0
        for now in cycles(self._rate):
            if self._signal:
                return
            sender.cycle(now, self)
            inserting = any(RULES[h.mode].locks_to_fixture for h in sender.view.hands.values())
            self._scene.update(now, inserting)
            if now - pictured >= _PICTURE_PERIOD:
                pictured, self._panel.picture = now, self._picture(now)

    def _episodes(self) -> str:
        if not (episodes := self._scene.episodes) or episodes.is_gone:
            return ""
        undo = f", 0 undoes the discard of episode {episodes.undo_number}"
        keys = "R starts an episode" + undo * episodes.can_undo
        return f"{episodes.words}. {'G keeps it, F discards it' if episodes.recording else keys}"

    def _picture(self, now: float) -> Picture:
        device = self._device
        engage = device.how_to_engage if device else self._how
        readout = read_out(self._sender.view, self._connection, self._convention, engage)
        if limits := [arm.limit for arm in readout.arms if arm.limit]:
            self._halt, self._halted_at = f"Last limit: {limits[0]}", now
        halt = self._halt if not limits and now - self._halted_at < _HALT_SHOWS else ""
        return Picture(
            readout,
            device.status if device else "",
            self._keys.question(now),
            self._scene.checklist,
            self._scene.locks,
            (self._episodes(), halt, self._decoder.layout.remark),
            self._scene.episodes.alarm if self._scene.episodes else "",
        )
