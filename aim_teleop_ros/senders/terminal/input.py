"""Reading standard input, which must be a terminal, as it is typed.

A `Terminal` is read inside its `with` block, which restores the terminal's settings at its end. Its
`read` returns the text typed since the last call, and raises `EOFError` once the terminal has closed.
"""

import codecs
import contextlib
import os
import sys

if sys.platform == "win32":
    import msvcrt

    _ARROWS = {"H": "\x1b[A", "P": "\x1b[B", "M": "\x1b[C", "K": "\x1b[D"}

    class Terminal(contextlib.AbstractContextManager["Terminal"]):
        def __exit__(self, *_: object) -> None:
            self.read()

        def read(self) -> str:
            text = ""
            while msvcrt.kbhit():
                letter = msvcrt.getwch()
                if letter == "\x03":
                    raise KeyboardInterrupt
                text += _ARROWS.get(msvcrt.getwch(), "") if letter in "\x00\xe0" else letter
            return text

else:
    import select
    import termios
    import tty

    class Terminal:
        def __init__(self) -> None:
            self._fd = sys.stdin.fileno()
            self._found = termios.tcgetattr(self._fd)
            self._letters = codecs.getincrementaldecoder("utf-8")("ignore")

        def __enter__(self) -> None:
            tty.setcbreak(self._fd, termios.TCSANOW)
            settings = termios.tcgetattr(self._fd)
            settings[tty.IFLAG] &= ~termios.IXON  # Ctrl-S, next to S, would freeze the panel.
            termios.tcsetattr(self._fd, termios.TCSANOW, settings)
            termios.tcflush(self._fd, termios.TCIFLUSH)
            self._mark_pastes("h")

        def __exit__(self, *_: object) -> None:
            with contextlib.suppress(OSError, termios.error):  # It may be gone.
                termios.tcsetattr(self._fd, termios.TCSANOW, self._found)
                termios.tcflush(self._fd, termios.TCIFLUSH)  # or the shell would get the keys
                self._mark_pastes("l")

        def _mark_pastes(self, switch: str) -> None:
            if sys.stdout.isatty():
                os.write(sys.stdout.fileno(), f"\x1b[?2004{switch}".encode())

        def read(self) -> str:
            if not select.select([self._fd], [], [], 0)[0]:
                return ""
            with contextlib.suppress(OSError):
                if data := os.read(self._fd, 4096):
                    return self._letters.decode(data)
            raise EOFError
