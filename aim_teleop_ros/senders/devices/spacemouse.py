"""A 3Dconnexion SpaceMouse, read from Linux's hidraw nodes."""

import contextlib
import math
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.long_press import LongPress
from aim_teleop_ros.senders.devices.pad import SPEED, TURN_SPEED, shaped
from aim_teleop_ros.senders.terminal.drawing import Legend
from aim_teleop_ros.senders.tracking import FINE

FULL = 350.0  # counts
DEAD_ZONE = 0.1
SILENT = 0.2  # s; a cap that is pushed is reported all the time
LONG_PRESS, LINKS_AFTER = 0.5, 2.0  # s for which the right button is held
_LOOK_PERIOD = 1.0  # s
_UNIVERSAL_RECEIVER = 0xC652  # It serves a wireless SpaceMouse, a CadMouse, or both.
_MODELS = {  # by vendor
    0x256F: (
        *range(0xC62E, 0xC650),
        _UNIVERSAL_RECEIVER,
    ),  # CadMice and keyboards follow the range.
    0x046D: (0xC625, 0xC626, 0xC627, 0xC628, 0xC629, 0xC62B),  # Logitech made the early models.
}
_MULTI_AXIS = bytes([0x05, 0x01, 0x09, 0x08])  # in a report descriptor: a multi-axis controller
_LEFT, _RIGHT = 1, 2
_ABSENT = "No SpaceMouse; plug one in"


def _ids(entry: Path) -> tuple[int, int] | None:
    """Return the vendor and the product of a hidraw node, if it is a 6-axis device."""
    try:
        descriptor = entry / "device/report_descriptor"
        if descriptor.exists() and _MULTI_AXIS not in descriptor.read_bytes():
            return None
        found = re.search(rb"HID_ID=\w+:(\w+):(\w+)", (entry / "device/uevent").read_bytes())
    except OSError:  # It has just been unplugged.
        return None
    vendor, product = (int(each, 16) for each in found.groups()) if found else (0, 0)
    return (vendor, product) if product in _MODELS.get(vendor, ()) else None


def _forbidden(node: Path, vendor: int, product: int) -> str:
    rule = (
        f'SUBSYSTEM=="hidraw", ATTRS{{idVendor}}=="{vendor:04x}", '
        f'ATTRS{{idProduct}}=="{product:04x}", TAG+="uaccess"'
    )
    return (
        f"you may not read the SpaceMouse at {node}; run this, and plug it in again:\n"
        f"  echo '{rule}' | sudo tee /etc/udev/rules.d/70-spacemouse.rules"
    )


class SpaceMouse:
    """Uses the first SpaceMouse that is found, or else all the 6-axis nodes of a universal receiver."""

    name = "spacemouse"
    how_to_engage = "Press the left button to engage the clutch"
    legend: Legend = (
        *(("Cap", "move and turn"), ("Left", "clutch"), ("Right", "open, close")),
        *(("", ""), ("", ""), ("hold it", "other arm; 2 s: link")),
    )

    def __init__(self, sender: Sender, root: Path = Path("/")) -> None:
        """Open the device. Raises `TeleopError` if one is present but cannot be read."""
        self._sender, self._root = sender, root
        self._nodes: list[int] = []
        self._looked = -math.inf
        self._forget()
        if problem := self._look():
            raise TeleopError(problem)

    def _forget(self) -> None:
        self.close()
        self._counts, self._moved_at = [0] * 6, -math.inf
        self._buttons = 0
        self._right, self._right_to_link = LongPress(LONG_PRESS), LongPress(LINKS_AFTER)
        self.status = _ABSENT

    def close(self) -> None:
        while self._nodes:
            os.close(self._nodes.pop())

    def _look(self) -> str:
        """Open any SpaceMouse that is present. Return why it cannot be used, or an empty string."""
        entries = sorted((self._root / "sys/class/hidraw").glob("hidraw*"))
        found = [(entry.name, ids) for entry in entries if (ids := _ids(entry))]
        found.sort(key=lambda each: each[1][1] == _UNIVERSAL_RECEIVER)
        problem = ""
        for name, ids in found:
            node = self._root / "dev" / name
            try:
                if ids == found[0][1]:
                    self._nodes.append(os.open(node, os.O_RDONLY | os.O_NONBLOCK))
            except PermissionError:
                problem = _forbidden(node, *ids)
            except OSError as error:
                problem = f"{node} cannot be opened ({error.strerror}); give it to the container"
        if self._nodes:
            self.status, problem = "SpaceMouse: {:04x}:{:04x}".format(*found[0][1]), ""
        else:
            self.status = " ".join(problem.split()) or _ABSENT
        return problem

    def _reports(self) -> list[bytes]:
        """Return the waiting HID reports. Raises `OSError` once the device is unplugged."""
        reports = []
        for node in self._nodes:
            with contextlib.suppress(BlockingIOError):
                for _ in range(256):
                    reports.append(report := os.read(node, 64))
                    if not report:
                        raise OSError
        return reports

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        if not self._nodes and now - self._looked >= _LOOK_PERIOD:
            self._looked = now
            self._look()
        try:
            reports = self._reports()
        except OSError:
            self._forget()
            yield requests.Release("Released: the SpaceMouse was unplugged")
            return
        if now - self._moved_at > SILENT:
            self._counts = [0] * 6
        for report in reports:
            yield from self._take(report, now)
        if self._right.has_lasted(now):
            yield requests.SelectArm()
        if self._buttons & _RIGHT and self._right_to_link.has_lasted(now):
            yield requests.SelectArm()  # This undoes the change of arm that the same press made.
            yield requests.Link()
        yield from self._move(dt)

    def _take(self, report: bytes, now: float) -> Iterator[requests.Request]:
        """Read one report. Some models send all six axes in report 1; others send rotation in report 2."""
        if report[0] in (1, 2) and len(report) >= 7:
            first, count = (3, 3) if report[0] == 2 else (0, 6 if len(report) >= 13 else 3)
            self._counts[first : first + count] = struct.unpack_from(f"<{count}h", report, 1)
            self._moved_at = now
        elif report[0] == 3 and len(report) >= 2:
            pressed, self._buttons = report[1] & ~self._buttons, report[1]
            view = self._sender.view
            if pressed & _LEFT:
                yield requests.Release() if view.clutch or view.runs_script else requests.Engage()
            if pressed & _RIGHT:
                self._right.press(now)
                self._right_to_link.press(now)
            elif not self._buttons & _RIGHT and self._right.let_go() and view.hands:
                yield requests.Grip(float(view.hands[view.arm].grip < 0.5))

    def _move(self, dt: float) -> Iterator[requests.Request]:
        """Yield the motion for `dt` seconds. The device's axes point right, toward the user, and down."""
        x, y, z, rx, ry, rz = (-shaped(each / FULL, 0.0, DEAD_ZONE)[0] for each in self._counts)
        seconds = dt * (FINE if self._sender.precision else 1.0)
        if any((x, y, z, rx, ry, rz)):
            by = vector.scale((y, x, z), SPEED * seconds)
            yield requests.Nudge(by, vector.scale((ry, rx, rz), TURN_SPEED * seconds))
