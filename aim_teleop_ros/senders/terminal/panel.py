"""The live panel in an operator's terminal."""

import contextlib
import io
import sys
import threading

from rich.console import Console
from rich.live import Live

from aim_teleop_ros.senders.terminal.drawing import Controls, Picture, as_line, draw, text


class Panel:
    """Draws on a thread of its own, so that a slow terminal never holds up a packet.

    If standard output is no terminal, it prints a line whenever there is something new to say.
    """

    def __init__(self, title: str, controls: Controls) -> None:
        self.picture: Picture | None = None
        self._title, self._controls = title, controls
        if isinstance(sys.stdout, io.TextIOWrapper):  # A part's name may be in any alphabet.
            sys.stdout.reconfigure(errors="replace")
        self._console = Console(highlight=False)
        self._done = threading.Event()

    def _pictures(self, live: Live | None) -> None:
        shown: object = None
        while not self._done.wait(0.08):
            if (picture := self.picture) is None:
                continue
            if live and shown != (shown := (picture, self._console.size)):
                live.update(draw(picture, self._title, self._controls, self._console), refresh=True)
            elif not live and shown != (shown := as_line(picture)):
                self._console.print(text(str(shown)), soft_wrap=True)

    def _run(self) -> None:
        with contextlib.suppress(OSError, SystemExit):  # The terminal or the pipe is gone.
            if self._console.is_terminal and not self._console.is_dumb_terminal:
                with Live(console=self._console, screen=True, auto_refresh=False) as live:
                    self._pictures(live)
            else:
                self._console.print(text(self._title), soft_wrap=True)
                self._pictures(None)

    def __enter__(self) -> "Panel":
        self._done.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(2.0)
