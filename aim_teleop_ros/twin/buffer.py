"""The hand-over between the thread that receives and the thread that uses."""

import threading
import time
from typing import Generic, TypeVar

T = TypeVar("T")


class LatestBuffer(Generic[T]):
    """A thread-safe single slot: each value replaces the last, so no backlog can form."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._value: T | None = None
        self._timestamp: float | None = None
        self._unread = False

    def update(self, value: T, timestamp: float | None = None) -> None:
        """Replace the value. `timestamp` is on `time.monotonic()`'s clock, and is now by default."""
        with self._changed:
            self._value, self._unread = value, True
            self._timestamp = time.monotonic() if timestamp is None else timestamp
            self._changed.notify()

    def get_latest(self, max_age: float | None = None) -> T | None:
        """The newest value; None if there is none, or if it is over `max_age` seconds old."""
        with self._changed:
            if self._timestamp is None:
                return None
            too_old = max_age is not None and time.monotonic() - self._timestamp > max_age
            return None if too_old else self._value

    def get_next(self, timeout: float | None = None) -> T | None:
        """Wait for a value that this method has not yet returned; None after `timeout` seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._unread, timeout):
                return None
            self._unread = False
            return self._value

    @property
    def last_timestamp(self) -> float | None:
        """When the newest value came, in seconds on `time.monotonic()`'s clock."""
        with self._changed:
            return self._timestamp
