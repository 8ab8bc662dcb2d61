"""Makes room for whole pictures in the middleware's UDP sockets.

A picture comes as a burst of datagrams, and a best-effort subscriber loses it if any one overflows
the socket. Fast DDS ignores its own setting for this when discovery is limited to this machine.
"""

import contextlib
import os
import socket

WANTED = 16 << 20  # bytes: two raw pictures of 1920 x 1080, with their overhead


def enlarge() -> int:
    """Enlarge the receive buffer of each UDP socket that this process has, as far as Linux allows.

    Call it once a node exists. Returns the size that was granted, in bytes.
    """
    granted = 0
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if not os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                continue
            with socket.fromfd(int(name), socket.AF_INET, socket.SOCK_DGRAM) as each:
                if each.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE) == socket.SOCK_DGRAM:
                    each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED)
                    # Linux reports twice what it grants.
                    granted = each.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2
    return granted
