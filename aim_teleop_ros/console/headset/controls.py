"""Deciding which headset page drives, and whether its frames are recent enough to act on."""

import math
from typing import Any

import msgspec

from aim_teleop_ros.console.turns import PageControls
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.devices.webxr import Frame, WebXr

LATE = 0.25  # s by which a frame has been held up on its way, after which it releases
_DRIFT = 0.001  # s a second, by which two clocks may come apart
_CATCH_UP = 1.0  # s for which every frame is late, after which that is taken to be the link's delay
_SHORTEST_CYCLE, _LONGEST_CYCLE = 0.003, 0.03  # s
_decode = msgspec.json.Decoder(Frame).decode


class _Delay:
    """Measures each frame's delay beyond the quickest one. A stalled socket delivers every frame, late."""

    def __init__(self) -> None:
        self._least, self._heard, self._on_time = math.inf, 0.0, -math.inf

    def is_late(self, sent: float, now: float) -> bool:
        self._least = min(self._least + _DRIFT * (now - self._heard), now - sent)
        is_late, was_silent = now - sent - self._least > LATE, now - self._heard > LATE
        self._heard = now
        if was_silent or not is_late:
            self._on_time = now
        elif now - self._on_time > _CATCH_UP:  # Its clock has stood still, as it does in sleep.
            self._least = now - sent
        return is_late


class HeadsetControls(PageControls):
    """Applies the frames of paired headsets' pages. Each frame sends a packet at once."""

    def __init__(self, sender: Sender) -> None:
        super().__init__(sender)
        self._pages: dict[object, tuple[WebXr, _Delay]] = {}
        self._cycled = -math.inf

    def shown_to(self, page: object, report: dict[str, Any]) -> dict[str, Any]:
        held = self._pages[page][0].held if page in self._pages else ()
        return super().shown_to(page, report) | {"clutched": sorted(held)}

    def hear(self, page: object, text: str | bytes, now: float) -> None:
        try:
            frame = _decode(text)
        except (ValueError, RecursionError):
            return
        if page not in self._pages:
            self._pages[page] = WebXr(self._sender), _Delay()
        device, delay = self._pages[page]
        if delay.is_late(frame.t, now):
            frame = frame.only_stopping("the link to the headset was held up")
        if not self._take_turn(page, now, asks=frame.asks):
            frame = frame.only_stopping("")
        for request in device.requests_of(frame, now):
            self._sender.submit(request)
        if self.in_use and now - self._cycled >= _SHORTEST_CYCLE:
            self._cycle(now)

    def forget(self, page: object) -> None:
        self._pages.pop(page, None)
        super().forget(page)

    def step(self, now: float) -> None:
        self._check_silence(now, LATE)
        if not self.in_use or now - self._cycled >= _LONGEST_CYCLE:
            self._cycle(now)

    def _cycle(self, now: float) -> None:
        self._cycled = now
        self._sender.cycle(now)
