"""Generates a gear whose teeth are only drawn, the pin that it fits on, and a washer."""

import math
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.generators import pieces
from aim_teleop_ros.scene.generators.pieces import BLACK, PROUD, WHITE, Length, circle, disc
from aim_teleop_ros.scene.model import Collider, Contact, Geometry


class Gear(Format, frozen=True):
    radius: Length  # to the teeth's tips
    height: Length
    bore_radius: Length
    lead_in: Length  # the chamfer at both ends of the bore
    teeth: Annotated[int, Meta(ge=4, le=200, description="a number from 4 to 200")] = 12

    def __post_init__(self) -> None:
        if self.bore_radius + self.lead_in > 0.8 * self.radius or 2 * self.lead_in >= self.height:
            raise ValueError("the bore and its lead_in do not fit; make them smaller")

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        radius, height = self.radius, self.height
        size = (0.4 * radius, 2.7 * radius / self.teeth, 0.96 * height)
        tooth = Shape("box", size, Pose((0.8 * radius, 0.0, height / 2)), rgba)
        mark = (0.44 * radius, 0.1 * radius, 0.001)  # It shows the yaw.
        visuals = (
            disc(0.81 * radius, height, rgba),
            *pieces.around(tooth, self.teeth),
            Shape("box", mark, Pose((0.635 * radius, 0.0, height)), WHITE),
            disc(self.bore_radius, height + PROUD, BLACK),
        )
        bore, mouth = circle(self.bore_radius), circle(self.bore_radius + self.lead_in)
        wedges = pieces.wedges(bore, mouth, self.lead_in, radius, height)
        return Geometry(visuals, (Collider(disc(radius, height, rgba), Contact.ENVELOPE), *wedges))


class Pin(Format, frozen=True):
    """A pin with a conical foot, which tapers from `foot_radius` to `radius` between `foot_heights`."""

    radius: Length
    height: Length
    foot_radius: Length
    foot_heights: tuple[Length, Length]

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        rims = zip((self.foot_radius, self.radius), self.foot_heights, strict=True)
        foot = tuple((*pieces.polar(r, math.tau * i / 24), z) for r, z in rims for i in range(24))
        shapes = (disc(self.radius, self.height, rgba), Shape("hull", points=foot))
        return Geometry(shapes[:1], tuple(Collider(shape, Contact.PEG) for shape in shapes))


class Washer(Format, frozen=True):
    radius: Length
    height: Length
    bore_radius: Length

    def __post_init__(self) -> None:
        if self.bore_radius > 0.9 * self.radius:
            raise ValueError("the bore does not fit; make it at most 0.9 of the radius")

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        whole, bore = disc(self.radius, self.height, rgba), circle(self.bore_radius)
        wedges = pieces.wedges(bore, bore, 0.0, self.radius, self.height)
        visuals = (whole, disc(self.bore_radius, self.height + PROUD, BLACK))
        return Geometry(visuals, (Collider(whole, Contact.ENVELOPE), *wedges))
