"""Shapes that are made from a few figures: a gear with teeth and a bore, and the pin that it goes on.

The origin of each is at the centre of its underside, with z up.
"""

import math
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.model import Collider, Contact, Geometry

_Length = Annotated[float, Meta(ge=0.0005, le=1, description="metres, from 0.0005 to 1")]
_WEDGES = 12
_WHITE, _BLACK = (1.0, 1.0, 1.0, 1.0), (0.08, 0.08, 0.1, 1.0)


def _ring(radius: float, z: float, angles: list[float]) -> list[Vector]:
    return [(radius * math.cos(angle), radius * math.sin(angle), z) for angle in angles]


def _disc(radius: float, height: float, rgba: tuple[float, ...]) -> Shape:
    return Shape("cylinder", (radius, height), Pose((0.0, 0.0, height / 2)), rgba)


class Gear(Format, frozen=True):
    """Its teeth are drawn, and touch nothing."""

    radius: _Length  # to the teeth's tips
    height: _Length
    bore_radius: _Length
    lead_in: _Length  # the chamfer at both ends of the bore
    teeth: Annotated[int, Meta(ge=4, le=200, description="a number from 4 to 200")] = 12

    def __post_init__(self) -> None:
        if self.bore_radius + self.lead_in > 0.8 * self.radius or 2 * self.lead_in >= self.height:
            raise ValueError("the bore and its lead_in do not fit; make them smaller")

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        radius, height = self.radius, self.height
        tooth = (0.4 * radius, 2.7 * radius / self.teeth, 0.96 * height)
        outward = Pose((0.8 * radius, 0.0, height / 2))
        turns = (quaternion.about(vector.Z, math.tau * i / self.teeth) for i in range(self.teeth))
        teeth = [Shape("box", tooth, Pose(wxyz=turn) @ outward, rgba) for turn in turns]
        mark = (0.44 * radius, 0.1 * radius, 0.001)  # It shows the yaw.
        visuals = (
            _disc(0.81 * radius, height, rgba),
            *teeth,
            Shape("box", mark, Pose((0.635 * radius, 0.0, height)), _WHITE),
            _disc(self.bore_radius, height + 0.0004, _BLACK),
        )
        wedges = (Collider(Shape("hull", points=each), Contact.BORE) for each in self._wedges())
        return Geometry(visuals, (Collider(_disc(radius, height, rgba), Contact.ENVELOPE), *wedges))

    def _wedges(self) -> list[tuple[Vector, ...]]:
        widen = 1.0 / math.cos(math.pi / _WEDGES)  # so that flats, not corners, are on the bore
        bore, mouth = self.bore_radius * widen, (self.bore_radius + self.lead_in) * widen
        outline = [
            (mouth, 0.0),
            (bore, self.lead_in),
            (bore, self.height - self.lead_in),
            (mouth, self.height),
            (self.radius, self.height),
            (self.radius, 0.0),
        ]
        edges = [[math.tau * i / _WEDGES, math.tau * (i + 1) / _WEDGES] for i in range(_WEDGES)]
        return [tuple(p for radius, z in outline for p in _ring(radius, z, pair)) for pair in edges]


class Pin(Format, frozen=True):
    """Its foot is a cone, from `foot_radius` at the first of `foot_heights` to the pin at the second."""

    radius: _Length
    height: _Length
    foot_radius: _Length
    foot_heights: tuple[_Length, _Length]

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        angles, (low, high) = [math.tau * i / 24 for i in range(24)], self.foot_heights
        foot = _ring(self.foot_radius, low, angles) + _ring(self.radius, high, angles)
        shapes = (_disc(self.radius, self.height, rgba), Shape("hull", points=tuple(foot)))
        return Geometry(shapes[:1], tuple(Collider(shape, Contact.PEG) for shape in shapes))


class Generated(Format, frozen=True):
    gear: Gear | None = None
    pin: Pin | None = None

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        chosen = [each for each in (self.gear, self.pin) if each]
        if len(chosen) != 1:
            raise ValueError("generate needs one of gear and pin")
        return chosen[0].geometry(rgba)
