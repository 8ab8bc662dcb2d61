"""Letting a held part down into its seat: slowly where it may touch, and twisting while it is blocked."""

import math

from aim_teleop_ros.demo.assembly.gearbox import tilt_of
from aim_teleop_ros.demo.assembly.hand import Hand, down, heading_of
from aim_teleop_ros.demo.assembly.jobs import Job
from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.senders.scripting.context import Steps

_HOVER = 0.006  # m over where the part may first touch
_ON_AXIS = 0.0003  # m
_MOST_ASIDE = 0.005  # m by which the tool is moved, to bring the part onto the axis
_TOUCH_SPEED, _SLIDE_SPEED = 0.012, 0.025  # m/s
_LEAD = 0.007  # m by which the hand may be below where the part was last seen
_HEADWAY, _BLOCKED_AFTER = 0.0005, 0.5  # m in s
_TWIST_SPEED, _FIRST_TWIST = math.radians(20), math.radians(2)  # Each is twice the last.
_WEDGED = math.radians(5)
_PATIENCE = 14.0  # s


class Mishap(Exception):
    """Something that is mended by trying again."""


class Insertion:
    """The part hangs over `axis`, which is a point in the carrier."""

    def __init__(self, hand: Hand, job: Job, axis: Vector) -> None:
        self._hand, self._job, self._axis, self._context = hand, job, axis, hand.context
        self._over = hand.aim.p

    @property
    def _part(self) -> Pose:
        return self._hand.eyes.parts[self._job.part]

    @property
    def _height(self) -> float:
        return self._part.p[2] - self._hand.table

    def _aside(self) -> tuple[float, float]:
        """From the part to the axis."""
        x, y, _ = self._hand.eyes.parts[self._hand.gearbox.carrier].apply(self._axis)
        return x - self._part.p[0], y - self._part.p[1]

    def _centred(self, share: float) -> tuple[float, float]:
        """Where the tool is to be, to take that `share` of the part's way to the axis."""
        x, y = (
            min(over + _MOST_ASIDE, max(over - _MOST_ASIDE, aim + share * aside))
            for over, aim, aside in zip(self._over, self._hand.aim.p, self._aside(), strict=False)
        )
        return x, y

    def steps(self) -> Steps:
        self._hand.eyes.watched.add(self._job.part)
        try:
            yield from self._hover()
            yield from self._press()
        finally:
            self._hand.eyes.watched.discard(self._job.part)

    def _hover(self) -> Steps:
        hand, share = self._hand, 0.0
        for _ in range(3):
            z = hand.aim.p[2] + self._job.role.meets + _HOVER - self._height
            yield from hand.move(hand.aim._replace(p=(*self._centred(share), z)), 0.06)
            yield from hand.settle()
            share = 0.9
            if (
                math.hypot(*self._aside()) < _ON_AXIS
                and self._height < self._job.role.meets + 2 * _HOVER
            ):
                return

    def _press(self) -> Steps:
        hand, role, context = self._hand, self._job.role, self._context
        heading, above = heading_of(hand.aim), hand.aim.p[2] - self._height
        asked = lowest = self._height
        twist, swing, gone, headway_at = 0.0, _FIRST_TWIST, 0.0, 0.0
        for share in context.shares(_PATIENCE):
            dt, gone, height = share * _PATIENCE - gone, share * _PATIENCE, self._height
            if height < role.let_go + _HEADWAY:
                return
            if (tilt := tilt_of(self._part)) > _WEDGED:
                raise Mishap(f"{self._job.part} is wedged at {math.degrees(tilt):.0f} degrees")
            if height < lowest - _HEADWAY:
                lowest, headway_at = height, gone
            is_blocked = gone - headway_at > _BLOCKED_AFTER and asked < height - 0.002
            if is_blocked:
                twist += math.copysign(_TWIST_SPEED * dt, swing) * bool(role.twist)
                if twist / swing >= 1.0:
                    swing = -math.copysign(min(role.twist, 2 * abs(swing)), swing)
            slides = height < role.engaged and asked > role.let_go + 0.004
            speed = _SLIDE_SPEED if slides else _TOUCH_SPEED if asked > role.let_go else 0.004
            asked = min(asked, max(asked - speed * dt, height - _LEAD))
            x, y = self._centred(dt if is_blocked or height > role.meets + 0.001 else 0.0)
            hand.put(down((x, y, above + asked), heading + twist))
            yield None
        raise Mishap(f"{self._job.part} is stuck {1e3 * (self._height - role.let_go):.0f} mm short")
