"""An operator's terminal: the keyboard and the panel, with perhaps one more device beside them."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Protocol

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.devices.keyboard import Keyboard
from aim_teleop_ros.senders.pacing import cycles
from aim_teleop_ros.senders.readout import read_out
from aim_teleop_ros.senders.terminal.input import Terminal
from aim_teleop_ros.senders.terminal.panel import KEYS, Legend, Panel, Picture

_QUESTION = " Clear the emergency stop? Y if the cell is safe; any other key keeps it "
_PICTURE_PERIOD = 0.05  # s


class PanelDevice(requests.Device, Protocol):
    """One that has its place on the panel."""

    name: str
    legend: Legend
    how_to_engage: str

    @property
    def status(self) -> str:
        """One line for the panel."""


class TerminalApp:
    def __init__(
        self,
        connection: Connection,
        sender: Sender,
        device: PanelDevice | None,
        convention: Convention,
        rate: float,
    ) -> None:
        has_keys = sys.stdin is not None and sys.stdin.isatty()
        if not (has_keys or device):
            raise TeleopError("the keyboard needs a terminal; run it in one, or use `ssh -t`")
        self._connection, self._sender, self._device = connection, sender, device
        self._convention, self._rate = convention, rate
        self._terminal = Terminal() if has_keys else None
        self._keyboard = Keyboard(sender, convention)
        title = f"aim-teleop {device.name if device else 'keyboard'}"
        self._panel = Panel(
            title + (" (AIM angles)" if convention == "aim" else ""),
            [*(device.legend if device else ()), *(KEYS if has_keys else ())],
        )
        self._signal = 0

    def run(self) -> int:
        """Until it is told to end, or its terminal goes. The result is the exit code."""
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
        """The keys, and then the other device."""
        for key in self._terminal.keys(now) if self._terminal else ():
            yield from self._keyboard.requests_of(key)
        if self._device:
            yield from self._device.read(now, dt)

    def _drive(self) -> None:
        sender, device, pictured = self._sender, self._device, 0.0
        engage = device.how_to_engage if device else "Press Space to engage the clutch"
        for now in cycles(self._rate):
            if self._signal:
                return
            sender.cycle(now, self)
            if now - pictured >= _PICTURE_PERIOD:
                pictured = now
                self._panel.picture = Picture(
                    read_out(sender.view, self._connection, self._convention, engage),
                    device.status if device else "",
                    _QUESTION if self._keyboard.asks_to_clear else "",
                )
