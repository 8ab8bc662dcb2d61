"""The conditions that a task sets for its parts, and each part's error from its condition."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.arrival import mm
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.symmetry import Symmetry

_OVER = 0.02  # m from the axis; further away, a part's depth along it is not reported
_ON_AXIS = 0.01  # m from a hinge, within which a part's centre turns rather than swings
_NO_SYMMETRY = Symmetry()


class Verdict(NamedTuple):
    met: bool
    words: str  # says that the goal is met, or why it is not
    distance: float  # m from the required position
    angle: float = 0.0  # rad from the required orientation, if the goal has one
    place: str = ""  # the name of the destination fixture or body, if there is one
    # The remaining corrections follow. Each is zero unless it keeps the goal from being met.
    across: Vector = vector.ZERO  # m in the world, to bring the part over its destination
    along: Vector = vector.ZERO  # m in the world, from there to the destination
    tilt: float = 0.0  # rad
    spin: float = 0.0  # rad, clockwise when looking along the direction of insertion


class Condition(Protocol):
    @property
    def bodies(self) -> tuple[str, ...]:
        """The names of the frames that the part's pose is compared with."""

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        """Judge the `part` pose. The verdict's text completes the phrase "the part is ..."."""


@dataclass(frozen=True)
class Mates:
    """Requires a part's teeth to line up with those of other `parts`.

    The part's angle about `axis` must be `ratio` times each other part's angle, modulo `step`.
    """

    parts: tuple[str, ...]
    ratio: float
    step: float  # rad
    within: float  # rad
    axis: Fixture

    def spin(self, part: Pose, frames: SceneState) -> float:
        """Return the smallest rotation, in radians, that aligns the part with its worst-aligned mate."""
        back, axis = frames[self.axis.frame].inverse(), vector.unit(self.axis.direction)
        own, *theirs = (
            quaternion.twist((back @ pose).wxyz, axis)
            for pose in (part, *(frames[name] for name in self.parts))
        )
        return max((math.remainder(self.ratio * each - own, self.step) for each in theirs), key=abs)


@dataclass(frozen=True)
class Goal:
    name: str  # as given in the scene file; may be empty
    part: str
    condition: Condition
    summary: str  # describes the condition, such as "inside bin"
    mates: Mates | None = None
    symmetry: Symmetry = _NO_SYMMETRY  # of the part
    after: tuple[int, ...] = ()  # the indices of the goals that must be met first

    def title(self, part: str) -> str:
        return self.name or f"{part} {self.summary}"

    def with_mates(self, verdict: Verdict, frames: SceneState) -> Verdict:
        """Return `verdict`, changed to a failure if the part is in position but its teeth do not align."""
        if self.mates is None or verdict.across != vector.ZERO:
            return verdict
        spin = self.mates.spin(frames[self.part], frames)
        if abs(spin) <= self.mates.within:
            return verdict
        fault = f"{math.degrees(abs(spin)):.0f} degrees out of step"
        words = fault if verdict.met else f"{verdict.words}, {fault}"
        return verdict._replace(met=False, words=words, angle=abs(spin), spin=spin)


def _turn_fault(angle: float, most: float | None) -> str:
    return f"turned {math.degrees(angle):.0f} degrees" if most is not None and angle > most else ""


def _tilt(pose: Pose, axis: Vector) -> float:
    return math.acos(min(1.0, max(-1.0, vector.dot(axis, quaternion.rotate(pose.wxyz, axis)))))


def _to_turn(pose: Pose, axis: Vector, most: float | None) -> tuple[float, float]:
    """Return the tilt from `axis` if it exceeds `most`, else 0, and the spin that aligns the part."""
    tilt = _tilt(pose, axis)
    return (tilt if most and tilt > most else 0.0), -quaternion.twist(pose.wxyz, axis)


def verdict_of(met: str, faults: list[str], distance: float, angle: float = 0.0) -> Verdict:
    """Return a verdict that lists the `faults` that are not empty, or says `met` if all are."""
    why = ", ".join(filter(None, faults))
    return Verdict(not why, why or met, float(distance), angle)


@dataclass(frozen=True)
class At:
    frame: str
    point: Vector
    within: float
    angle: float | None  # the most rad from the frame's orientation, or None for any
    symmetry: Symmetry = _NO_SYMMETRY

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.frame,)

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        pose = self.symmetry.nearest(frames[self.frame].inverse() @ part)
        distance = math.dist(pose.p, self.point)
        angle = 0.0 if self.angle is None else pose.angle_to(IDENTITY)
        far = f"{mm(distance)} from its place" if distance > self.within else ""
        turned = _turn_fault(angle, self.angle)
        place = frames[self.frame].apply(self.point)
        x, y, z = vector.subtract(place, part.p) if far else vector.ZERO
        tilt, spin = _to_turn(pose, (0.0, 0.0, -1.0), self.angle) if turned else (0.0, 0.0)
        verdict = verdict_of("in its place", [far, turned], distance, angle)
        return verdict._replace(across=(x, y, 0.0), along=(0.0, 0.0, z), tilt=tilt, spin=spin)


@dataclass(frozen=True)
class JointAt:
    """The condition that a part's joint is at `position`."""

    joint: PartJoint
    position: float
    within: float
    centre: Vector  # of the part, in its own frame

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.joint.parent,)

    def remaining(self, part: Pose, frames: SceneState) -> float:
        """Return the change of the joint's position that would meet the goal exactly."""
        change = self.position - self.joint.position(frames[self.joint.parent], part)
        return change if self.joint.limits else math.remainder(change, math.tau)

    def way_of(self, point: Vector, part: Pose, frames: SceneState) -> Vector:
        """Return the straight move, in the world, of the part's material at `point` to the goal."""
        motion = part @ self.joint.motion(self.remaining(part, frames)) @ part.inverse()
        return vector.subtract(motion.apply(point), point)

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        joint, change = self.joint, self.remaining(part, frames)
        met = f"at {joint.words(self.position)}"
        fault = f"at {joint.words(self.position - change)}, not {met}" * (abs(change) > self.within)
        errors = (abs(change), 0.0) if joint.slides else (0.0, abs(change))
        verdict = verdict_of(met, [fault], *errors)
        if not fault:
            return verdict
        way = self.way_of(part.apply(self.centre), part, frames)
        if vector.norm(way) > _ON_AXIS * abs(change):
            return verdict._replace(along=way)
        x, _, z = quaternion.rotate(part.wxyz, joint.axis)  # A knob is seen from above or in front.
        return verdict._replace(spin=change * math.copysign(1.0, x if abs(x) > abs(z) else -z))


class Seating(NamedTuple):
    """The position of a part's origin relative to a fixture's axis."""

    fixture: Fixture
    offset: float  # m from the axis
    depth: float  # m along the fixture's direction, from its point
    angle: float  # rad from the orientation of the fixture's frame


@dataclass(frozen=True)
class OnAxis:
    """The condition that a part is seated on any one of `fixtures`."""

    fixtures: tuple[Fixture, ...]
    within: float
    depth: tuple[float, float]
    angle: float | None
    tilt: float | None = None  # the most rad between the part's axis and the fixture's
    symmetry: Symmetry = _NO_SYMMETRY

    @property
    def bodies(self) -> tuple[str, ...]:
        return tuple(each.frame for each in self.fixtures)

    def nearest(self, part: Pose, frames: SceneState) -> Seating:
        seatings = []
        for fixture in self.fixtures:
            pose = self.symmetry.nearest(frames[fixture.frame].inverse() @ part)
            x, y, depth = fixture.pose.inverse().apply(pose.p)
            seatings.append(Seating(fixture, math.hypot(x, y), depth, pose.angle_to(IDENTITY)))
        return min(seatings, key=lambda seating: seating.offset)

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        fixture, offset, depth, angle = self.nearest(part, frames)
        short = max(0.0, min(self.depth) - depth) - max(0.0, depth - max(self.depth))
        over = offset < max(self.within, _OVER)
        frame, axis = frames[fixture.frame], vector.unit(fixture.direction)
        pose, turned = self.symmetry.nearest(frame.inverse() @ part), _turn_fault(angle, self.angle)
        tilt, spin = _to_turn(pose, axis, self.angle) if turned else (0.0, 0.0)
        leans = self.tilt is not None and _tilt(pose, axis) > self.tilt
        tilt = _tilt(pose, axis) if leans else tilt
        faults = [
            f"{mm(offset)} off the axis of {fixture.name}" if offset > self.within else "",
            f"{mm(short)} {'short of' if short > 0 else 'past'} its seat" if short and over else "",
            turned,
            f"tilted {math.degrees(tilt):.0f} degrees" if leans else "",
        ]
        aside = vector.across(vector.subtract(fixture.point, pose.p), axis)
        verdict = verdict_of(f"seated on {fixture.name}", faults, math.hypot(offset, short), angle)
        return verdict._replace(
            place=fixture.name,
            across=quaternion.rotate(frame.wxyz, aside) if faults[0] else vector.ZERO,
            along=quaternion.rotate(frame.wxyz, vector.scale(axis, short)),
            tilt=tilt,
            spin=spin,
        )
