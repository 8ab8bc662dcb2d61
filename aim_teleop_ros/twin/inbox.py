"""Parses payloads off the network thread, so that a burst is dropped instead of building a backlog."""

import threading
import time
from collections import deque
from collections.abc import Callable

from aim_teleop_ros.twin.intake import ArmState, Intake, log
from aim_teleop_ros.twin.telemetry import MAX_BYTES

CAPACITY = 128  # payloads; enough that ordinary bursts lose nothing
_MIN_REST = 0.004  # s
_REST_PER_WORK = 4.0


class Inbox:
    """Queues the newest payloads. Its thread parses them, and passes the newest state to `on_state`."""

    def __init__(self, intake: Intake, on_state: Callable[[ArmState, float], None]) -> None:
        self._intake, self._on_state = intake, on_state
        self._payloads: deque[tuple[bytes, float, bool]] = deque(maxlen=CAPACITY)
        self._arrived, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="twin inbox", daemon=True)

    def put(self, payload: bytes, retained: bool) -> None:
        if len(self._payloads) == CAPACITY:
            self._intake.counts["overtaken"] += 1
        self._payloads.append((payload[: MAX_BYTES + 1], time.monotonic(), retained))
        if not self._arrived.is_set():
            self._arrived.set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._arrived.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self) -> None:
        while self._arrived.wait():
            self._arrived.clear()
            began = time.thread_time()
            try:
                self._drain()
            except Exception:  # An error in a user's callback must not end the stream.
                log.exception("a sample could not be handled")
            # Sleeping releases the interpreter lock, so the network thread can empty the socket.
            if self._stopping.wait(max(_MIN_REST, _REST_PER_WORK * (time.thread_time() - began))):
                return

    def _drain(self) -> None:
        newest = None
        waiting = [self._payloads.popleft() for _ in range(len(self._payloads))]
        for payload, now, retained in waiting:
            if state := self._intake.receive(payload, now, retained):
                newest = (state, now)
        if newest:
            self._on_state(*newest)
