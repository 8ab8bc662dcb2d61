"""Keeps a run on loopback, in a ROS domain of its own, and away from AWS."""

import fcntl
import os
import socket
import tempfile
from pathlib import Path

_held = []


def _claim(kind, numbers):
    """The first of `numbers` that no other run holds. It is ours until this process ends."""
    for number in numbers:
        path = Path(tempfile.gettempdir(), f"aim_teleop-{os.getuid()}-{kind}-{number}.lock")
        lock = open(path, "w")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            continue
        _held.append(lock)
        return number
    raise RuntimeError(f"no {kind} is free")


def isolate():
    global _ports
    domain = _claim("domain", range(60, 90))
    # Below the kernel's own range and below DDS's for these domains, so nothing else takes them.
    _ports = iter(range(10_000 + (domain - 60) * 400, 10_000 + (domain - 59) * 400))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        ROS_DOMAIN_ID=str(domain),
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def free_port():
    """A loopback port, for TCP or UDP, that this run has not handed out before."""
    for port in _ports:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            try:
                tcp.bind(("127.0.0.1", port))
                udp.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise RuntimeError("this run's ports are used up")
