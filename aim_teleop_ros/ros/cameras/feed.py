"""Keeps one device open, holds its newest frame, and says when its pictures stop or return."""

import threading
import time
from collections.abc import Iterable

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.cameras.capture import STALE, Frame, frames_of
from aim_teleop_ros.ros.cameras.frames import FrameConverter
from aim_teleop_ros.scene.devices import Device

_RETRY = 0.5  # s between two tries at opening a device
_PATIENCE = 3.0  # s without a picture; a webcam may need 2 s to start


class Feed:
    """One thread calls `read` and another `take`, so slow publishing drops frames and queues none."""

    def __init__(self, device: Device, now: float) -> None:
        self.converter = FrameConverter(device.size)
        self._device, self._changed = device, threading.Condition()
        self._newest: Frame | None = None
        self._last_error = ""
        self._fault = ""  # an error that came twice running, until the device gives a frame again
        self._last_picture, self._has_picture = now, False

    def keep_reading(self) -> None:
        while True:
            self.read(frames_of(self._device))
            time.sleep(_RETRY)

    def read(self, frames: Iterable[Frame]) -> None:
        """Keep the newest of `frames`, until they end or fail."""
        try:
            for frame in frames:
                with self._changed:
                    self._newest, self._last_error = frame, ""
                    self._changed.notify()
        except TeleopError as error:
            with self._changed:
                # A device that is coming or going fails once in other ways, which would mislead.
                if self._last_error == str(error):
                    self._fault = str(error)
                self._newest, self._last_error = None, str(error)

    def wait(self) -> None:
        """Wait until there is a frame to take."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest)

    def take(self, now: float) -> Frame | None:
        """Return the newest frame once, unless it is stale or torn."""
        with self._changed:
            frame, self._newest = self._newest, None
            if frame and self._fault:  # The device is back, and has a while to give a whole one.
                self._fault, self._last_picture, self._has_picture = "", now, False
        if frame is None or now - frame.captured > STALE:
            return None
        if isinstance(frame.content, bytes):
            if not (data := self.converter.whole(frame.content)):
                return None
            frame = Frame(data, frame.captured)
        self._last_picture, self._has_picture = now, True
        return frame

    def problem(self, now: float) -> str | None:
        """Return why there are no pictures and the fix; empty if there are some, None if not yet."""
        if self._fault:
            return self._fault
        if now - self._last_picture > _PATIENCE:
            return f"{self._device.path} gives no whole pictures; plug it in again, or replace it"
        return "" if self._has_picture else None
