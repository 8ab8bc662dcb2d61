"""A table and a counter whose memory stays bounded for any number of senders."""

from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Generic, TypeVar

V = TypeVar("V")


class Recent(Generic[V]):
    """A table that creates an entry on first use, and evicts the least recently used one."""

    def __init__(self, make: Callable[[], V], capacity: int = 256) -> None:
        self._make = make
        self._capacity = capacity
        self._entries: OrderedDict[str, V] = OrderedDict()

    def __getitem__(self, key: str) -> V:
        if key in self._entries:
            self._entries.move_to_end(key)
        else:
            self._entries[key] = self._make()
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        return self._entries[key]

    def __len__(self) -> int:
        return len(self._entries)


class LastSecond:
    """Counts the events of the last second, up to `most`."""

    def __init__(self, most: int) -> None:
        self._times: deque[float] = deque(maxlen=most)

    def add(self, now: float) -> None:
        self._times.append(now)

    def count(self, now: float) -> int:
        while self._times and now - self._times[0] >= 1.0:
            self._times.popleft()
        return len(self._times)
