"""The control thread, and how the ROS thread hands it work."""

import contextlib
import gc
import select
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NoReturn

from rclpy.node import Node

from aim_teleop_ros.control.timing import Schedule
from aim_teleop_ros.nodes import process
from aim_teleop_ros.nodes.parts import spinning


class ControlLoop:
    """Sleeps on its sockets, so that a datagram reaches a tick with no hop between threads."""

    def __init__(self) -> None:
        self.schedule = Schedule()
        self._wake, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._jobs: deque[Callable[[], object]] = deque(maxlen=256)
        self._readers: dict[socket.socket, Callable[[socket.socket], object]] = {
            self._wake: self._run_jobs
        }

    def watch(self, source: socket.socket, read: Callable[[socket.socket], object]) -> None:
        self._readers[source] = read

    def post(self, job: Callable[[], object]) -> None:
        """From any thread: have the control thread call `job`, at once."""
        self._jobs.append(job)
        with contextlib.suppress(BlockingIOError):
            self._waker.send(b".")

    def trigger(self) -> None:
        """From the control thread: new input waits for a tick."""
        self.schedule.triggered = True

    def has_input_due(self) -> bool:
        return self.schedule.triggered and time.monotonic() >= self.schedule.due()

    def _run_jobs(self, wake: socket.socket) -> None:
        wake.recv(4096)
        while self._jobs:
            self._jobs.popleft()()

    def run(self, tick: Callable[[float], object], *nodes: Node) -> NoReturn:
        """Tick on this thread, and serve the nodes' callbacks on another."""
        threading.excepthook = lambda failure: process.crash(failure.exc_value)
        threading.Thread(target=spinning.spin, args=nodes, daemon=True).start()
        sys.setswitchinterval(0.0002)  # A callback may keep a tick waiting only this long.
        gc.collect()
        gc.freeze()  # Or a full collection would walk every module, for tens of milliseconds.
        sources, schedule = list(self._readers), self.schedule
        while True:
            wait = max(0.0, schedule.due() - time.monotonic())
            for source in select.select(sources, (), (), wait)[0]:
                self._readers[source](source)
            now = time.monotonic()
            if now >= schedule.due():
                schedule.ticked(now)
                tick(now)
