"""Emptying a UDP socket, with the time at which each datagram reached this machine."""

import math
import socket
import struct
import sys
import time
from typing import NamedTuple

_SO_TIMESTAMPNS = 35  # Linux's; Python does not name it.
_TIMESPEC = struct.Struct("ll")
_MOST = 20_000  # datagrams in one go, so that no flood keeps the caller for ever
# Of those that seem to have come meanwhile. All seem so where there are no stamps, as in the first
# moments after they are asked for, or when the wall clock has been set back.
_MOST_LATER = 2_500


class Arrival(NamedTuple):
    time: float  # s, monotonic
    datagram: bytes
    source: tuple[str, int]
    udp: socket.socket


class ArrivalReader:
    """Only Linux tells when a datagram came. Elsewhere it is as old as its reading."""

    def __init__(self, udp: socket.socket) -> None:
        self._udp, self._last = udp, -math.inf
        if sys.platform == "linux":
            udp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)

    def take(self) -> list[Arrival]:
        """All that had come when this was called, oldest first."""
        began, taken = time.monotonic(), list[Arrival]()
        later = 0
        while len(taken) < _MOST and (later := later + (self._last > began)) < _MOST_LATER:
            try:
                taken.append(self._next())
            except BlockingIOError:
                break
            except ConnectionResetError:  # Windows, of an answer that found no listener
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
