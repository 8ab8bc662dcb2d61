"""Serving a receiver's sockets on a thread, so that senders get answers while the simulator is busy."""

import select
import threading
from collections.abc import Callable

from aim_teleop_ros.link import Receiver
from aim_teleop_ros.link.ports import Ports
from aim_teleop_ros.parameters import Parameters


class Listener:
    """Holds `lock` while it handles a datagram, because the answer reads the converter's state."""

    def __init__(
        self, parameters: Parameters, receiver: Receiver, warn: Callable[[str], object]
    ) -> None:
        self.lock = threading.Lock()
        self._ports = Ports(parameters, receiver, warn)
        self._closing = False
        self._thread = threading.Thread(target=self._listen, name="ee_targets", daemon=True)
        self._thread.start()

    def _listen(self) -> None:
        while not self._closing:
            if select.select(self._ports.sockets, (), (), 0.1)[0]:
                with self.lock:
                    self.catch_up()

    def catch_up(self) -> None:
        """Handle every waiting datagram, in case the simulator has starved the thread. Hold `lock` first."""
        self._ports.read(self._ports.sockets)

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._ports.close()
