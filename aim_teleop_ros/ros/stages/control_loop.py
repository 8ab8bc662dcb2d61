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

from aim_teleop_ros.control.tick.timing import PERIOD, Pace, Schedule
from aim_teleop_ros.link.ports import Ports
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import spinning


class ControlLoop:
    """Sleeps on its sockets, so that a datagram reaches a tick with no hop between threads."""

    def __init__(self) -> None:
        self.schedule, self.pace = Schedule(), Pace()
        self._wake, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._jobs: deque[Callable[[], object]] = deque(maxlen=256)
        self._ports: Ports | None = None
        self._awake_at = time.monotonic()

    def watch(self, ports: Ports) -> None:
        self._ports = ports

    def post(self, job: Callable[[], object]) -> None:
        """Have the control thread call `job` at once. Any thread may call this."""
        self._jobs.append(job)
        with contextlib.suppress(BlockingIOError):
            self._waker.send(b".")

    def trigger(self) -> None:
        """Ask for a tick, because new input is waiting. Only the control thread may call this."""
        self.schedule.triggered = True

    def _run_jobs(self) -> None:
        self._wake.recv(4096)
        while self._jobs:
            self._jobs.popleft()()

    def _mind_ports(self, ports: Ports) -> NoReturn:
        """Empty the sockets while a tick runs long, so that they never fill up."""
        while True:
            time.sleep(2 * PERIOD)
            while time.monotonic() - self._awake_at > 2 * PERIOD:
                ports.hold()
                time.sleep(PERIOD)

    def run(self, tick: Callable[[float], object], *nodes: Node) -> NoReturn:
        """Tick on this thread, and serve the nodes' callbacks on another."""
        threading.excepthook = lambda failure: process.crash(failure.exc_value)
        threading.Thread(target=spinning.spin, args=nodes, daemon=True).start()
        sys.setswitchinterval(0.0002)  # A callback may keep a tick waiting only this long.
        gc.set_threshold(700)  # Frequent collections are short ones.
        gc.collect()
        gc.freeze()  # Or a full collection would walk every module, for tens of milliseconds.
        ports, schedule = self._ports, self.schedule
        sources = [self._wake, *(ports.sockets if ports else ())]
        if ports:
            threading.Thread(target=self._mind_ports, args=(ports,), daemon=True).start()
        while True:
            ready = select.select(sources, (), (), max(0.0, schedule.due() - time.monotonic()))[0]
            self._awake_at = time.monotonic()
            if ports:
                ports.read(ready)
            if self._wake in ready:
                self._run_jobs()
            now = time.monotonic()
            if now >= schedule.due():
                schedule.ticked(now)
                tick(now)
                self.pace.ticked(time.monotonic())  # Its end, as the first one loads the solver.
