"""The receiver's two UDP sockets."""

import contextlib
import errno
import ipaddress
import socket
import time
from collections.abc import Callable

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.receiver import Receiver
from aim_teleop_ros.parameters import Parameters

_BATCH = 64  # datagrams read in one go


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
            f"bind:={host} is no IPv4 address of this machine; try 127.0.0.1"
        ) from None
    udp.setblocking(False)
    # Room for a burst of junk, so that the owner's packets are not dropped along with it.
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    return udp


class Ports:
    def __init__(
        self, parameters: Parameters, receiver: Receiver, warn: Callable[[str], object]
    ) -> None:
        self._receiver = receiver
        self.sockets = [bind(parameters.bind, parameters.port, "port")]
        try:
            if parameters.state_port != parameters.port:
                self.sockets.append(bind(parameters.bind, parameters.state_port, "state_port"))
        except TeleopError:
            self.close()
            raise
        host = self.sockets[0].getsockname()[0]
        if not parameters.key_file and not ipaddress.ip_address(host).is_loopback:
            warn(
                f"listening on {host} with no key: anyone on that network can move the robot; "
                "run `aim-teleop keygen FILE` and pass key_file:=FILE"
            )

    def read(self, udp: socket.socket, is_urgent: Callable[[], bool] = lambda: False) -> None:
        """Hand what waits on one of `sockets` to the receiver, and send its answers.

        The rest is left for later as soon as something else `is_urgent`.
        """
        for _ in range(_BATCH):
            try:
                datagram, source = udp.recvfrom(2048)
            except (BlockingIOError, ConnectionResetError):
                return
            answer = self._receiver.handle(
                datagram, source, time.monotonic(), udp is not self.sockets[0]
            )
            if answer:
                with contextlib.suppress(OSError):  # The asker asks again.
                    udp.sendto(answer, source)
            if is_urgent():
                return

    def close(self) -> None:
        for udp in self.sockets:
            udp.close()
