"""Picks a part up, seats it, or sets it aside."""

import math

from aim_teleop_ros.demo.assembly import jobs
from aim_teleop_ros.demo.assembly.gearbox import Role, tilt_of, yaw_of
from aim_teleop_ros.demo.assembly.hand import FINGERTIPS, ScriptedHand, down, heading_of
from aim_teleop_ros.demo.assembly.insertion import Insertion, RetryableError
from aim_teleop_ros.demo.assembly.jobs import Job
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps

LEANS = math.radians(3)  # A part that tilts more is set down and gripped again.
_FALLEN = math.radians(65)
_IN_HAND = 0.03  # m from the tool point to where the part is gripped
_FINGERS = (0.036, 0.046)  # m from the tool point, when they are open
_FINGER_ROOM = 0.013  # m of clearance that each open finger needs
_WRIST = math.radians(115)  # either way from the easy heading


class Handling:
    """Handles parts with one `hand`. Vertical moves use `mode`, which is normally `insert`."""

    def __init__(self, hand: ScriptedHand, mode: Mode) -> None:
        self.hand, self._mode = hand, mode
        self._gearbox, self._observer = hand.gearbox, hand.observer

    def has_in_hand(self, name: str, role: Role) -> bool:
        gripped_at = self._observer.parts[name].apply((0.0, 0.0, role.held_at))
        return self.hand.grip < 0.9 and math.dist(gripped_at, self.hand.tool.p) < _IN_HAND

    def _off_easy(self, heading: float) -> float:
        return abs(math.remainder(heading - self.hand.easy_heading, math.tau))

    def _heading(self, name: str, role: Role, point: Vector, parts: SceneState) -> float:
        """Choose a grasp heading with room for the fingers, and wrist range for aligning the part.

        A jolt tips a heavy part about the line between the fingers, so that line is laid along its
        path.
        """
        part, gearbox = parts[name], self._gearbox
        spin = math.remainder(yaw_of(parts[gearbox.carrier]) - yaw_of(part), math.tau)
        first, steps = self.hand.easy_heading, 36
        if tilt_of(part) > LEANS:
            first, steps = math.atan2(part.z_axis[1], part.z_axis[0]), 2
        elif role.is_flat:
            first, steps = yaw_of(part) + math.pi / 2, 2
        in_reach = [
            (pose.p[:2], gearbox.radius(other))
            for other, pose in parts.items()
            if other not in (name, gearbox.carrier)
            and gearbox.span(other, pose)[1] > point[2] - FINGERTIPS
        ]

        way_x, way_y, _ = vector.subtract(parts[gearbox.carrier].p, part.p)

        def cost(heading: float) -> float:
            x, y = -math.sin(heading), math.cos(heading)
            fingers = [
                (point[0] + x * s * r, point[1] + y * s * r) for r in _FINGERS for s in (1, -1)
            ]
            gaps = [math.dist(finger, at) - radius for finger in fingers for at, radius in in_reach]
            cramped = max(0.0, _FINGER_ROOM - min(gaps, default=1.0))
            too_far = self._off_easy(heading) > _WRIST
            carried = heading + spin / 2
            tips = gearbox.is_heavy(name) * abs(math.cos(carried - math.atan2(way_y, way_x)))
            return 100 * too_far + 500 * cramped + 2 * tips + self._off_easy(carried)

        return min((first + math.tau * i / steps for i in range(steps)), key=cost)

    def _grip_point(self, name: str, role: Role, parts: SceneState) -> Vector:
        """Return where to grip the part. A tilted part is gripped by its rim, above its support."""
        part, gearbox = parts[name], self._gearbox
        if tilt_of(part) > _FALLEN:
            raise ScriptFailure(f"{name} has fallen over; stand it up, or start with a fresh scene")
        if tilt_of(part) <= LEANS:
            return part.apply((0.0, 0.0, role.held_at))
        x, y, z = part.apply((0.0, 0.0, max(0.012, role.held_at - 0.012)))
        tops = [
            gearbox.span(other, pose)[1]
            for other, pose in parts.items()
            if other != name and math.dist(pose.p[:2], (x, y)) < 0.04 + gearbox.radius(other)
        ]
        above_support = max(tops, default=self.hand.table + 0.006) + FINGERTIPS + 0.0015
        return x, y, max(z + 0.004, above_support)

    def close_on(self, name: str, role: Role, heading: float | None = None) -> Steps:
        hand = self.hand
        yield from hand.wait_for_room(self._observer.parts[name].p[1])
        parts = yield from self._observer.look(name)
        point = self._grip_point(name, role, parts)
        heading = self._heading(name, role, point, parts) if heading is None else heading
        yield from hand.go_over(point, heading)
        yield from hand.settle()
        yield from hand.enter(self._mode if tilt_of(parts[name]) <= LEANS else Mode.FREE)
        yield from hand.move_to_height(point[2] + hand.aim.p[2] - hand.tool.p[2], 0.06)
        yield from hand.settle()
        if abs(miss := point[2] - hand.tool.p[2]) > 0.0015:
            yield from hand.move_to_height(hand.aim.p[2] + max(-0.006, miss), 0.02)
        yield from hand.set_grip(role.grip)

    def pick(self, job: Job) -> Steps:
        yield from self.close_on(job.part, job.role)
        self.hand.set_load(job.part, self.hand.aim)
        yield from self.hand.rise()

    def check(self, job: Job) -> Steps:
        yield from self.hand.settle()
        yield from self._observer.look(job.part)
        if not self.has_in_hand(job.part, job.role):
            self.hand.load = ""
            raise RetryableError(f"{job.part} was dropped")

    def let_go(self) -> Steps:
        if self._mode == Mode.INSERT:  # `rotate` ignores the hand's tremor.
            yield from self.hand.enter(Mode.ROTATE, wait=0.0)
        yield from self.hand.set_grip(1.0)
        yield from self.hand.enter(self._mode)
        self.hand.load = ""
        yield from self.hand.rise()

    def _spin(self, job: Job, parts: SceneState, yaw: float) -> float:
        """Return the rotation that brings the part to `yaw`, or to an equivalent yaw within wrist range."""
        spin = math.remainder(yaw - yaw_of(parts[job.part]), math.tau)
        heading = heading_of(self.hand.aim)
        equivalents = (spin + job.step * i for i in range(-18, 19))
        spins = sorted(equivalents, key=lambda each: abs(each - spin))
        return next((s for s in spins if self._off_easy(heading + s) < _WRIST), spin)

    def _move_over_seat(self, job: Job) -> Steps:
        hand, parts = self.hand, self._observer.parts
        seat = jobs.seat(self._gearbox, job, parts, hand.arm)
        heading = heading_of(hand.aim) + self._spin(job, parts, yaw_of(seat))
        yield from hand.go_over(seat.p, heading)

    def seat(self, job: Job) -> Steps:
        hand, gearbox = self.hand, self._gearbox
        yield from hand.wait_for_room(self._observer.parts[gearbox.carrier].p[1])
        yield from self._move_over_seat(job)
        yield from self.check(job)
        parts = yield from self._observer.look(gearbox.carrier)
        if (tilt := tilt_of(parts[job.part])) > LEANS:
            degrees = math.degrees(tilt)
            raise RetryableError(f"{job.part} leans {degrees:.0f} degrees in the fingers")
        seat = jobs.seat(gearbox, job, parts, hand.arm)
        if math.dist(seat.p[:2], parts[job.part].p[:2]) > 0.012:  # The other arm took that pin.
            yield from self._move_over_seat(job)
            yield from self.check(job)
        spin = math.remainder(yaw_of(seat) - yaw_of(self._observer.parts[job.part]), job.step)
        if abs(spin) > 0.01:
            yield from hand.enter(Mode.ROTATE)
            yield from hand.move(shifted(hand.aim, turn=(0.0, 0.0, spin)))
        yield from hand.enter(self._mode)
        yield from Insertion(hand, job).steps()
        yield from self.let_go()

    def set_aside(self, name: str) -> Steps:
        """Put the held part down on the table, where a tilted part settles upright."""
        hand, gearbox = self.hand, self._gearbox
        spot = next(jobs.free_spots(gearbox, name, self._observer.parts, hand.arm), None)
        if spot is None:
            raise ScriptFailure(f"there is no room on the table for {name}")
        yield from hand.rise()
        yield from hand.go_over(spot, heading_of(hand.aim))
        yield from hand.settle()
        yield from hand.enter(self._mode)
        for over, speed in ((0.006, 0.06), (0.001, 0.01)):
            parts = yield from self._observer.look(name)
            height = min(gearbox.span(name, parts[name])[0], hand.tool.p[2] - 0.014) - spot[2]
            x, y, z = hand.aim.p
            yield from hand.move(down((x, y, z - height + over), heading_of(hand.aim)), speed)
            yield from hand.settle()
        yield from self.let_go()
