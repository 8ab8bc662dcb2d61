"""The interface that every source of telemetry implements."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

OnPayload = Callable[[bytes, bool], None]  # the payload, and whether it was a retained message


class LinkStatus(NamedTuple):
    text: str = "not connected yet"  # for a problem, this gives the cause and the fix
    connected: bool = False
    subscribed: bool = False
    problem: bool = False


class Link(Protocol):
    status: LinkStatus

    def start(self) -> None: ...

    def stop(self) -> None: ...
