"""A `Session` over UDP."""

import contextlib
import socket
import time
from collections.abc import Callable
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link import signing
from aim_teleop_ros.link.session import Session

_REMINDER = 5.0  # s


def address_of(bind: str) -> str:
    """Return the address at which to reach a receiver on this machine that listens on `bind`."""
    return "127.0.0.1" if bind in ("0.0.0.0", "") else bind


class Connection(Session, contextlib.AbstractContextManager["Connection"]):
    """A `Session` with a UDP socket. Leaving its `with` block releases the clutch."""

    def __init__(
        self,
        ip: str = "127.0.0.1",
        port: int = 5005,
        frame: str = "torso",
        key_file: str | Path | None = None,
    ) -> None:
        super().__init__(self._send_datagram, frame, signing.read_key(key_file))
        self.address = f"{ip}:{port}"
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.connect((ip, port))
        except (OSError, OverflowError, UnicodeError) as error:
            self._socket.close()
            raise TeleopError(
                f"cannot send to {self.address} ({error}); check --ip and --port"
            ) from None
        self._socket.setblocking(False)

    def _send_datagram(self, datagram: bytes) -> None:
        # A first failure may only be the report that an earlier datagram found no listener.
        for _ in range(2):
            with contextlib.suppress(OSError):
                self._socket.send(datagram)
                return

    def poll(self, now: float) -> None:
        super().poll(now)
        self.read(now)

    def read(self, now: float) -> None:
        with contextlib.suppress(OSError):
            for _ in range(64):
                self.receive(self._socket.recv(4096), now)

    def wait_until_ready(
        self, say: Callable[[str], object], give_up: Callable[[], bool] = lambda: False
    ) -> bool:
        """Poll until the robot's poses are known, and `say` every 5 s what is missing."""
        remind_at = time.monotonic() + 1.0
        while not give_up():
            now = time.monotonic()
            self.poll(now)
            if not (problem := self.why_not_ready(now)):
                return True
            if now >= remind_at:
                remind_at = now + _REMINDER
                say(problem)
            time.sleep(0.02)
        return False

    def let_go(self) -> None:
        """Release the clutch, if anything has been sent."""
        self.epoch = ""
        for _ in range(3 if self.seq else 0):  # One datagram can be lost.
            self.send({"clutch": 0}, time.monotonic())

    def close(self) -> None:
        self.let_go()
        self._socket.close()

    def __exit__(self, *_: object) -> None:
        self.close()
