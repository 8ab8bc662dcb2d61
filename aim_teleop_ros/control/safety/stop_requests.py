"""Carries stop and clear requests from the ROS thread to the next control tick."""

import threading
from concurrent.futures import Future


class StopRequests:
    """A queue of requests. Each is a future that tells whether the stop is latched after its tick.

    Cancelling a request succeeds only if no tick has taken it, and then no tick will.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked: list[tuple[bool, Future[bool]]] = []
        self._taken: list[tuple[bool, Future[bool]]] = []

    def ask(self, stop: bool) -> Future[bool]:
        future: Future[bool] = Future()
        with self._lock:
            self._asked.append((stop, future))
        return future

    def take(self) -> tuple[bool, bool]:
        """Take the waiting requests before a tick, and return whether any asks to stop and any to clear."""
        if not self._asked:
            return False, False
        with self._lock:
            asked, self._asked = self._asked, []
        self._taken = [each for each in asked if each[1].set_running_or_notify_cancel()]
        kinds = {stop for stop, _ in self._taken}
        return True in kinds, False in kinds

    def answer(self, latched: bool) -> None:
        """Tell the requests that were taken whether the stop is `latched` after their tick."""
        while self._taken:
            self._taken.pop()[1].set_result(latched)
