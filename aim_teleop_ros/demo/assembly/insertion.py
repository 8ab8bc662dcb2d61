"""Lowers a held part into its seat. It moves slowly near contact, and twists the part if it jams."""

import math

from aim_teleop_ros.demo.assembly.gearbox import tilt_of, yaw_of
from aim_teleop_ros.demo.assembly.hand import ScriptedHand, down, heading_of
from aim_teleop_ros.demo.assembly.jobs import Job, seat
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.scripting.context import Steps, StepsTo

_HOVER = 0.006  # m over where the part may first touch
_ON_AXIS, _IN_STEP = 0.0003, math.radians(0.5)  # m and rad
_MOST_ASIDE = 0.005  # m by which the tool is moved, to bring the part onto the axis
_TOUCH_SPEED, _SLIDE_SPEED = 0.012, 0.025  # m/s
_MAX_FOLLOWING_ERROR = 0.007  # m that the target may be below the part's last seen height
_HEADWAY, _BLOCKED_AFTER = 0.0005, 0.3  # The part is blocked if it sinks by less in this time.
_STEERING = 3.0  # 1/s; the gain that steers the part onto its axis
_TIPPED, _RETRIES = math.radians(0.6), 5
_TWIST_SPEED, _FIRST_TWIST = math.radians(20), math.radians(2)  # The twist then doubles.
_WEDGED = math.radians(5)
_TIMEOUT = 14.0  # s


class RetryableError(Exception):
    """A failed grasp or insertion, which can be tried again."""


class Insertion:
    """Inserts the part of `job`, which `hand` must already be holding above its seat."""

    def __init__(self, hand: ScriptedHand, job: Job) -> None:
        self._hand, self._job = hand, job
        self._over, self._seat = hand.aim.p, self._seat_in(hand.observer.parts)

    def _seat_in(self, parts: SceneState) -> Pose:
        """Return the seat's pose in the carrier's frame."""
        gearbox = self._hand.gearbox
        return parts[gearbox.carrier].inverse() @ seat(gearbox, self._job, parts, self._hand.arm)

    @property
    def _part(self) -> Pose:
        return self._hand.observer.parts[self._job.part]

    @property
    def _place(self) -> Pose:
        return self._hand.observer.parts[self._hand.gearbox.carrier] @ self._seat

    @property
    def _height(self) -> float:
        return self._part.p[2] - self._hand.table

    def _aside(self) -> tuple[float, float]:
        """Return the horizontal offset from the part to the seat's axis, in metres."""
        x, y, _ = self._place.p
        return x - self._part.p[0], y - self._part.p[1]

    def _centred(self, share: float) -> tuple[float, float]:
        """Return the tool's x and y that remove the fraction `share` of the part's offset."""
        x, y = (
            min(over + _MOST_ASIDE, max(over - _MOST_ASIDE, aim + share * aside))
            for over, aim, aside in zip(self._over, self._hand.aim.p, self._aside(), strict=False)
        )
        return x, y

    def _spin(self) -> float:
        """Return the smallest rotation, in radians, that aligns the part's teeth."""
        return math.remainder(yaw_of(self._place) - yaw_of(self._part), self._job.step)

    def steps(self) -> Steps:
        hand = self._hand
        hand.observer.watched.add(self._job.part)
        try:
            for retries_left in reversed(range(_RETRIES + 1)):
                yield from self._hover()
                may_retry = retries_left > 0 and self._job.role.twist > 0.0
                if (yield from self._press(may_retry)):
                    return
                # The part's mates may have turned.
                parts = yield from hand.observer.look(*hand.gearbox.names)
                self._seat = self._seat_in(parts)
        finally:
            hand.observer.watched.discard(self._job.part)

    def _hover(self) -> Steps:
        hand, share = self._hand, 0.0
        for _ in range(3):
            z = hand.aim.p[2] + self._job.role.meets + _HOVER - self._height
            heading = heading_of(hand.aim) + share * self._spin()
            yield from hand.move(down((*self._centred(share), z), heading), 0.06)
            yield from hand.settle()
            share = 0.9
            is_low = self._height < self._job.role.meets + 2 * _HOVER
            if is_low and math.hypot(*self._aside()) < _ON_AXIS and abs(self._spin()) < _IN_STEP:
                return

    def _press(self, may_retry: bool) -> StepsTo[bool]:
        """Lower the part. Return True once it is seated, or False if it must be lifted and retried."""
        hand, role, name = self._hand, self._job.role, self._job.part
        heading, above = heading_of(hand.aim), hand.aim.p[2] - self._height
        asked = lowest = self._height
        hung = hand.tool.inverse() @ self._part
        twist, swing, gone, headway_at = 0.0, _FIRST_TWIST, 0.0, 0.0
        for share in hand.context.shares(_TIMEOUT):
            dt, gone, height = share * _TIMEOUT - gone, share * _TIMEOUT, self._height
            if height < role.let_go + _HEADWAY:
                return True
            if (tilt := tilt_of(self._part)) > _WEDGED:
                raise RetryableError(f"{name} is wedged at {math.degrees(tilt):.0f} degrees")
            tipped = math.dist((hand.tool @ hung).z_axis, self._part.z_axis)
            if may_retry and height > role.engaged and tipped > _TIPPED:
                hand.put(down((*hand.aim.p[:2], above + role.meets + _HOVER), heading))
                return False
            if height < lowest - _HEADWAY or height > role.meets + 0.001:
                lowest, headway_at = height, gone
            is_blocked = gone - headway_at > _BLOCKED_AFTER and asked < height - 0.002
            if is_blocked:
                twist += math.copysign(_TWIST_SPEED * dt, swing) * bool(role.twist)
                if twist / swing >= 1.0:
                    swing = -math.copysign(min(role.twist, 2 * abs(swing)), swing)
            slides = height < role.engaged and asked > role.let_go + 0.004
            speed = _SLIDE_SPEED if slides else _TOUCH_SPEED if asked > role.let_go else 0.004
            asked = min(asked, max(asked - speed * dt, height - _MAX_FOLLOWING_ERROR))
            steering = _STEERING * dt if height > role.meets + 0.0005 else 0.0
            heading += steering * self._spin()
            x, y = self._centred(dt if is_blocked else steering)
            hand.put(down((x, y, above + asked), heading + twist))
            yield None
        raise RetryableError(f"{name} is stuck {1e3 * (self._height - role.let_go):.0f} mm short")
