"""The receiver's two UDP sockets."""

import contextlib
import errno
import ipaddress
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.arrivals import Arrival, ArrivalReader
from aim_teleop_ros.link.receiver import Receiver
from aim_teleop_ros.link.signing import UNSIGNED
from aim_teleop_ros.parameters import Parameters

_MOST_WAITING = 25_000  # datagrams: the longest timeout, at 5,000 a second


def _is_outside(host: str) -> bool:
    try:
        return not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
    except (OSError, UnicodeError):
        return False  # Binding it will fail, with a better message.


def lacks_key(host: str, key_file: str) -> bool:
    """Return whether `host` is reachable from other machines while no `key_file` was given."""
    return not key_file and _is_outside(host)


def require_key(parameters: Parameters) -> None:
    """Raise `TeleopError` if the receiver would listen outside loopback with no `key_file`."""
    if lacks_key(parameters.bind, parameters.key_file):
        raise TeleopError(
            f"bind:={parameters.bind} needs a key, or anyone on that network could move the robot; "
            f"run `aim-teleop keygen FILE` and give key_file:=FILE, or give key_file:={UNSIGNED} "
            "to accept unsigned senders"
        )


def bind(host: str, port: int, parameter: str) -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.bind((host, port))
    except (OSError, UnicodeError) as error:
        udp.close()
        if getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES):
            problem = (
                "is in use; stop its user" if error.args[0] == errno.EADDRINUSE else "needs root"
            )
            raise TeleopError(
                f"UDP port {port} {problem}, or choose another with {parameter}:="
            ) from None
        raise TeleopError(
            f"bind:={host} is not an IPv4 address of this machine; try 127.0.0.1"
        ) from None
    udp.setblocking(False)
    # Room for a burst of junk, so that the owner's packets are not dropped along with it.
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    return udp


class Ports:
    """Owns the sockets. After `read`, the receiver has seen every datagram that has arrived."""

    def __init__(
        self, parameters: Parameters, receiver: Receiver, warn: Callable[[str], object]
    ) -> None:
        require_key(parameters)
        self._receiver, self._timeout = receiver, parameters.timeout
        self.sockets = [bind(parameters.bind, parameters.port, "port")]
        try:
            if parameters.state_port != parameters.port:
                self.sockets.append(bind(parameters.bind, parameters.state_port, "state_port"))
        except TeleopError:
            self.close()
            raise
        self._readers = {udp: ArrivalReader(udp) for udp in self.sockets}
        self._waiting: deque[Arrival] = deque()
        self._lock = threading.Lock()
        if parameters.key_file == UNSIGNED and _is_outside(parameters.bind):
            warn(f"listening on {parameters.bind} with no key: anyone there can move the robot")

    def read(self, ready: Iterable[object]) -> None:
        """Pass the receiver every datagram on the `ready` sockets, and send its answers."""
        with self._lock:
            self._collect([udp for udp in ready if udp in self._readers])
            while self._waiting:
                self._hand_over(self._waiting.popleft())

    def hold(self) -> None:
        """Drain the sockets from another thread while `read` is overdue.

        A full socket would drop the newest datagrams. They are kept for the next `read`, except those
        that are already too old to answer.
        """
        with self._lock:
            self._collect(self.sockets)
            waiting, expired = self._waiting, time.monotonic() - self._timeout
            while waiting and (waiting[0].time < expired or len(waiting) > _MOST_WAITING):
                self._hand_over(waiting.popleft(), is_late=True)

    def _collect(self, sockets: list[Any]) -> None:
        arrivals = [arrival for udp in sockets for arrival in self._readers[udp].take()]
        if len(sockets) > 1:
            arrivals.sort(key=lambda arrival: arrival.time)
        self._waiting += arrivals

    def _hand_over(self, arrival: Arrival, is_late: bool = False) -> None:
        arrived, datagram, source, udp = arrival
        state_port = udp is not self.sockets[0]
        if is_late or time.monotonic() - arrived > self._timeout:
            self._receiver.handle_late(datagram, source, arrived, state_port)
        elif answer := self._receiver.handle(datagram, source, arrived, state_port):
            with contextlib.suppress(OSError):  # The asker asks again.
                udp.sendto(answer, source)

    def close(self) -> None:
        for udp in self.sockets:
            udp.close()
