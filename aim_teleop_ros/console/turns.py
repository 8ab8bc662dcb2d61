"""The base of both kinds of page controls, which decides which open page has the one sender."""

import math
from abc import ABC, abstractmethod
from typing import Any

from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.readout import Headline

_WATCHING = Headline(
    "calm",
    "Following another page",
    "This page can watch and stop, and drive once the other lets go",
)


class PageControls(ABC):
    """Any page can stop the robot, but only one page at a time can drive it."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._page: object = None  # the page that drives, or that last did
        self._asker: object = None  # the page that last asked for anything
        self._heard = -math.inf

    @abstractmethod
    def hear(self, page: object, text: str | bytes, now: float) -> None:
        """Apply the message `text` from `page`. A malformed message is ignored."""

    @abstractmethod
    def step(self, now: float) -> None:
        """Run one cycle of the sender."""

    @property
    def in_use(self) -> bool:
        view = self._sender.view
        return view.clutch or view.runs_script

    def is_locked_for(self, page: object) -> bool:
        return self.in_use and page is not self._page

    def _take_turn(self, page: object, now: float, asks: bool) -> bool:
        """Record a message from `page`. Return False if another page is driving."""
        if self.is_locked_for(page):
            return False
        self._page, self._heard = page, now
        self._asker = page if asks else self._asker
        return True

    def shown_to(self, page: object, report: dict[str, Any]) -> dict[str, Any]:
        """Return `report` for `page`. Only the page that made the last request sees its notice."""
        locked = self.is_locked_for(page)
        shown = report | {"locked": locked}
        if locked and report["state"] != State.ESTOPPED:
            shown["headline"] = _WATCHING._asdict()
        return shown if page is self._asker else shown | {"notice": ""}

    def release(self, why: str) -> None:
        if self.in_use:
            self._sender.submit(requests.Release(why))

    def forget(self, page: object) -> None:
        if page is self._page:
            self.release("Released: the page that was driving was closed")

    def _check_silence(self, now: float, patience: float) -> None:
        if now - self._heard > patience:
            self.release("Released: the page stopped answering")
