"""Driving both arms from an operator's tracked hands. Tilting the head works the clutch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.long_press import LongPress
from aim_teleop_ros.senders.devices.tracking_streamer import Headset, Sighting, Update
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.terminal.drawing import Legend

PINCH_CLOSED, PINCH_OPEN = 0.015, 0.08  # m between the fingertips
FROZEN = 0.25  # s for which a wrist has not changed at all; a real one trembles
SILENT = 0.5  # s without tracking data, after which the clutch is released
TILT, UPRIGHT = math.radians(20), math.radians(10)
ENGAGE_AFTER, RELEASE_AFTER = 0.4, 0.1  # s of tilting
LINKS_AFTER = 2.5  # s more of tilting, to the right to link the hands or to the left to unlink
_GIVE_UP = 3.0  # s of silence, after which the connection is made anew


class _Track(NamedTuple):
    """The latest tracking state of one hand."""

    wrist: Pose
    grip: float | None
    changed: float  # when the wrist's pose last changed
    run: int  # Rises at every break, across which the wrist's motion means nothing.


def _followed(track: _Track | None, seen: Sighting, now: float) -> _Track | None:
    if seen.wrist is None:
        return track and track._replace(changed=-math.inf)
    if track and seen.wrist == track.wrist:
        return track  # A lost hand's fingers may still move, so they count only with the wrist.
    grip = None
    if seen.pinch is not None:
        grip = min(1.0, max(0.0, (seen.pinch - PINCH_CLOSED) / (PINCH_OPEN - PINCH_CLOSED)))
    run = track.run + (now - track.changed > FROZEN) if track else 0
    return _Track(seen.wrist, grip, now, run)


def heading_of(head: Pose) -> float:
    """Return the wearer's heading in radians from the room's x axis, even if they look straight down."""
    gaze, right = vector.scale(head.z_axis, -1.0), quaternion.rotate(head.wxyz, vector.X)
    level = vector.cross(vector.Z, right)
    forward = gaze if vector.dot(gaze, level) > 0.3 else level
    return math.atan2(forward[1], forward[0])


def _tilt(head: Pose) -> float:
    """Return the head's tilt in radians, positive when the right ear is lowered."""
    x, y, z = quaternion.rotate(head.wxyz, vector.X)
    return math.atan2(-z, math.hypot(x, y))


class VisionPro:
    """Turns tracked hands into requests. The operator's heading on engaging becomes forward.

    `see` may be called from any one thread.
    """

    name = "visionpro"
    how_to_engage = "Tilt your head to the right to engage, or press Space"
    legend: Legend = (
        *(("Wrists", "move the tools"), ("Head", "tilt right: engage"), ("Pinch", "grip")),
        *(("", ""), ("", "tilt left: release"), ("3 s tilt", "link, unlink")),
    )

    def __init__(self, sender: Sender, scale: float = 1.0) -> None:
        self._sender, self._scale = sender, scale
        self.headset: Headset | None = None  # whatever calls `see`
        self._seen: tuple[Pose | None, dict[str, _Track | None], float] = (None, {}, -math.inf)
        self._runs: dict[str, int] = {}  # the `run` of the track that each arm last followed
        self._heading: float | None = None
        self._upright_at: float | None = None  # None once a tilt has acted
        self._long_tilt, self._links = LongPress(LINKS_AFTER), False
        self._retried = -math.inf
        self.status = ""

    def see(self, update: Update, now: float) -> None:
        old = self._seen[1]
        tracks = {arm: _followed(old.get(arm), seen, now) for arm, seen in update.hands.items()}
        self._seen = (update.head, tracks, now)

    def read(self, now: float, dt: float) -> Iterator[requests.Request]:
        head, tracks, heard = self._seen
        if head is None or now - heard > SILENT:
            yield from self._go_without(now, heard)
            return
        yield from self._work_clutch(_tilt(head), now)
        view = self._sender.view
        if not view.clutch or view.runs_script:
            self._heading = None
        elif self._heading is None:
            self._heading = heading_of(head)
        words = []
        for arm in view.hands:
            track = tracks.get(arm)
            in_view = track is not None and now - track.changed <= FROZEN
            if not (track and in_view and track.run == self._runs.get(arm)):
                yield requests.Track(None, arm=arm)
            if track and in_view and self._heading is not None:
                level = Pose(wxyz=quaternion.about(vector.Z, -self._heading))
                self._runs[arm] = track.run
                yield requests.Track(level @ track.wrist, track.grip, self._scale, arm=arm)
            words.append(f"{SIDES[arm]} hand {'tracked' if in_view else 'LOST, its arm holds'}")
        self.status = "   ".join([*words, f"scale {self._scale:g}"])

    def _go_without(self, now: float, heard: float) -> Iterator[requests.Request]:
        self.status, self._upright_at = self.headset.problem if self.headset else "", None
        self._long_tilt.cancel()
        if self._heading is not None:
            self._heading = None
            yield requests.Release("Released: the headset has stopped sending")
        if self.headset and self._retried < heard < now - _GIVE_UP:
            self._retried = now
            self.headset.reconnect()

    def _work_clutch(self, tilt: float, now: float) -> Iterator[requests.Request]:
        """Engage on a tilt to the right, and release on one to the left. The wearer cannot see a toggle."""
        if (tilt if self._links else -tilt) < TILT:
            self._long_tilt.cancel()
        elif self._long_tilt.has_lasted(now):
            yield requests.Link(self._links)
        if abs(tilt) < (UPRIGHT if self._upright_at is None else TILT):
            self._upright_at = now
            return
        after = RELEASE_AFTER if tilt < 0.0 else ENGAGE_AFTER
        if self._upright_at is not None and now - self._upright_at >= after:
            self._upright_at, self._links = None, tilt > 0.0
            self._long_tilt.press(now)
            yield requests.Release() if tilt < 0.0 else requests.Engage()
