"""Passes the newest value from the thread that receives it to the thread that uses it."""

import threading
import time
from typing import Generic, TypeVar

T = TypeVar("T")


class LatestBuffer(Generic[T]):
    """A thread-safe slot for one value, in which each value replaces the last. No method raises."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._value: T | None = None
        self._timestamp: float | None = None
        self._unread = False

    def update(self, value: T, timestamp: float | None = None) -> None:
        """Store `value`. `timestamp` is in seconds on `time.monotonic()`'s clock; the default is now."""
        with self._changed:
            self._value, self._unread = value, True
            self._timestamp = time.monotonic() if timestamp is None else timestamp
            self._changed.notify()

    def get_latest(self, max_age: float | None = None) -> T | None:
        """Return the newest value, or None if there is none or it is over `max_age` seconds old."""
        with self._changed:
            if self._timestamp is None or max_age is None:
                return self._value
            return None if time.monotonic() - self._timestamp > max_age else self._value

    def get_next(self, timeout: float | None = None) -> T | None:
        """Return a value that this method has not yet returned, or None after `timeout` seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._unread, timeout):
                return None
            self._unread = False
            return self._value

    @property
    def last_timestamp(self) -> float | None:
        """The newest value's time in seconds on `time.monotonic()`'s clock, or None if there is none."""
        with self._changed:
            return self._timestamp
