"""A command in a real pseudo-terminal, and the screen that it draws."""

import contextlib
import fcntl
import os
import struct
import subprocess
import termios
import threading
import time

import pyte

from support.waiting import wait_for


class PseudoTerminal:
    def __init__(self, *command, env=None):
        self._master, self._slave = os.openpty()
        fcntl.ioctl(self._slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self._found = termios.tcgetattr(self._slave)
        self._screen, self._lock = pyte.Screen(80, 24), threading.Lock()
        self._stream = pyte.ByteStream(self._screen)
        self.output, self._open = b"", True
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.popen = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            env={**environment, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **(env or {})},
        )
        os.set_blocking(self._master, False)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        while self._open:
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:
                time.sleep(0.02)
                continue
            with self._lock:
                self.output += data
                self._stream.feed(data)

    @property
    def screen(self):
        with self._lock:
            return "\n".join(self._screen.display)

    @property
    def is_restored(self):
        own_screen = self.output.rfind(b"\x1b[?1049h") > self.output.rfind(b"\x1b[?1049l")
        return termios.tcgetattr(self._slave) == self._found and not own_screen

    def shows(self, text):
        wait_for(lambda: text in self.screen, what=lambda: f"{text!r} in:\n{self.screen}")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def hang_up(self):
        """As when an ssh connection drops."""
        if self._open:
            self._open = False
            self._reader.join()
            os.close(self._master)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            self.popen.kill()
        self.popen.wait()
        self.hang_up()
        os.close(self._slave)
