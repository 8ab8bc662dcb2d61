"""What a task asks for, and how far the parts are from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from aim_teleop_ros.geometry import IDENTITY, Pose, Vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene.fixtures import Fixture

Frames = Mapping[str, Pose]  # `world_from_frame`, by name


class Verdict(NamedTuple):
    met: bool
    words: str  # that it is met, or why not
    distance: float  # m from the place asked for
    angle: float = 0.0  # rad from the orientation asked for, if one is


class Condition(Protocol):
    def judge(self, part: Pose, frames: Frames) -> Verdict:
        """The words follow on from "the part is"."""


@dataclass(frozen=True)
class Goal:
    name: str
    part: str
    condition: Condition

    def judge(self, frames: Frames) -> Verdict:
        verdict = self.condition.judge(frames[self.part], frames)
        return verdict._replace(words=f"{self.part} is {verdict.words}")


def _mm(metres: float) -> str:
    return f"{1e3 * abs(metres):.{int(abs(metres) < 0.01)}f} mm"


def _turn_fault(angle: float, most: float | None) -> str:
    return f"turned {math.degrees(angle):.0f} degrees" if most is not None and angle > most else ""


def _verdict(met: str, faults: list[str], distance: float, angle: float = 0.0) -> Verdict:
    why = ", ".join(filter(None, faults))
    return Verdict(not why, why or met, float(distance), angle)


def _outside(point: Vector, box: np.ndarray) -> np.ndarray:
    """How far, along each axis."""
    return np.maximum(0.0, np.maximum(box[0] - point, point - box[1]))


@dataclass(frozen=True)
class At:
    frame: str
    point: Vector
    within: float
    angle: float | None  # from the frame's own orientation

    def judge(self, part: Pose, frames: Frames) -> Verdict:
        pose = frames[self.frame].inverse() @ part
        distance = math.dist(pose.p, self.point)
        angle = 0.0 if self.angle is None else pose.angle_to(IDENTITY)
        far = f"{_mm(distance)} from its place" if distance > self.within else ""
        return _verdict("in its place", [far, _turn_fault(angle, self.angle)], distance, angle)


@dataclass(frozen=True, eq=False)
class Inside:
    """The part's centre is within the container's outline."""

    container: str
    outline: np.ndarray  # bounds, in the container
    centre: Vector  # in the part

    def judge(self, part: Pose, frames: Frames) -> Verdict:
        centre = (frames[self.container].inverse() @ part).apply(self.centre)
        x, y, z = _outside(centre, self.outline)
        side = "above" if centre[2] > self.outline[1, 2] else "below"
        faults = [
            f"{_mm(math.hypot(x, y))} beside {self.container}" if x or y else "",
            f"{_mm(z)} {side} {self.container}" if z else "",
        ]
        return _verdict(f"inside {self.container}", faults, math.hypot(x, y, z))


@dataclass(frozen=True, eq=False)
class RestsOn:
    """The part's centre is over one of the support's shapes, and its lowest point at that one's top."""

    support: str
    shapes: tuple[Shape, ...]  # in the support
    corners: np.ndarray  # of the part, in it
    centre: Vector
    within: float

    def judge(self, part: Pose, frames: Frames) -> Verdict:
        verdicts = (self._on(shape, part, frames[self.support]) for shape in self.shapes)
        return min(verdicts, key=lambda verdict: (not verdict.met, verdict.distance))

    def _on(self, shape: Shape, part: Pose, support: Pose) -> Verdict:
        support_from_part = support.inverse() @ part
        box = convex.bounds([shape])
        aside = math.hypot(*_outside(support_from_part.apply(self.centre), box)[:2])
        top = convex.bounds([convex.placed(support, shape)])[1, 2]
        gap = convex.moved(part, self.corners)[:, 2].min() - top
        level = f"{'above' if gap > 0 else 'below'} the top of {self.support}"
        faults = [
            f"{_mm(aside)} beside {self.support}" if aside else "",
            f"{_mm(gap)} {level}" if abs(gap) > self.within else "",
        ]
        return _verdict(f"on {self.support}", faults, math.hypot(aside, gap))


class Seating(NamedTuple):
    """A part's origin against a fixture's axis."""

    fixture: Fixture
    offset: float  # m from the axis
    depth: float  # m along its direction, from its point
    angle: float  # rad from the orientation of the fixture's frame


@dataclass(frozen=True)
class OnAxis:
    """The part is seated on any one of the fixtures."""

    fixtures: tuple[Fixture, ...]
    within: float
    depth: tuple[float, float]
    angle: float | None

    def nearest(self, part: Pose, frames: Frames) -> Seating:
        seatings = []
        for fixture in self.fixtures:
            pose = frames[fixture.frame].inverse() @ part
            x, y, depth = fixture.pose.inverse().apply(pose.p)
            seatings.append(Seating(fixture, math.hypot(x, y), depth, pose.angle_to(IDENTITY)))
        return min(seatings, key=lambda seating: seating.offset)

    def judge(self, part: Pose, frames: Frames) -> Verdict:
        fixture, offset, depth, angle = self.nearest(part, frames)
        short = max(0.0, min(self.depth) - depth) - max(0.0, depth - max(self.depth))
        faults = [
            f"{_mm(offset)} off the axis of {fixture.name}" if offset > self.within else "",
            f"{_mm(short)} {'short of' if short > 0 else 'past'} its seat" if short else "",
            _turn_fault(angle, self.angle),
        ]
        return _verdict(f"seated on {fixture.name}", faults, math.hypot(offset, short), angle)
