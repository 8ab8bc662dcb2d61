"""Draining a UDP socket, with the time at which each datagram reached this machine."""

import math
import socket
import struct
import sys
import time
from typing import NamedTuple

_SO_TIMESTAMPNS = 35  # Linux's; Python does not name it.
_TIMESPEC = struct.Struct("ll")
_MOST = 20_000  # datagrams in one call, so that a flood cannot block the caller
# The limit on datagrams stamped after the call began. All look that new while the kernel has not
# yet started stamping, or after the wall clock has been set back.
_MOST_LATER = 2_500


class Arrival(NamedTuple):
    time: float  # s, monotonic
    datagram: bytes
    source: tuple[str, int]
    udp: socket.socket


class ArrivalReader:
    """Reads datagrams with the kernel's receive timestamp on Linux, and the read time elsewhere."""

    def __init__(self, udp: socket.socket) -> None:
        self._udp, self._last = udp, -math.inf
        if sys.platform == "linux":
            udp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)

    def take(self) -> list[Arrival]:
        """Return the datagrams that had arrived before this call, oldest first."""
        began, taken = time.monotonic(), list[Arrival]()
        later = 0
        while len(taken) < _MOST and (later := later + (self._last > began)) < _MOST_LATER:
            try:
                taken.append(self._next())
            except BlockingIOError:
                break
            except ConnectionResetError:  # Windows reports this if an answer found no listener.
                continue
        return taken

    def _next(self) -> Arrival:
        if sys.platform == "linux":
            datagram, ((_, _, stamp),), _, source = self._udp.recvmsg(2048, 64)
            seconds, nanoseconds = _TIMESPEC.unpack(stamp)
            waited = (time.time_ns() - seconds * 1_000_000_000 - nanoseconds) * 1e-9
        else:
            (datagram, source), waited = self._udp.recvfrom(2048), 0.0
        # The kernel's stamp is on the wall clock, which may have been set since.
        self._last = max(self._last, time.monotonic() - max(0.0, waited))
        return Arrival(self._last, datagram, source, self._udp)
