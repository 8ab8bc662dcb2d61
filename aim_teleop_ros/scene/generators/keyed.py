"""A shaft with two keys along x, and the outline of the bore that it fits."""

import math

from aim_teleop_ros.formats import Format
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.generators.pieces import Flat, Length, at_height, disc, polar
from aim_teleop_ros.scene.model import Collider, Contact, Geometry

_FLATS = 5  # on each side, between the keyways


def keyed_bore(radius: float, length: float, width: float) -> list[Flat]:
    """Return the anticlockwise outline of a bore whose two keyways span `length` from end to end."""
    begins = math.asin(max(-1.0, min(1.0, width / 2 / radius)))
    step = (math.pi - 2 * begins) / _FLATS
    corner = radius / math.cos(step / 2)  # so that flats, not corners, are on the bore
    arc = [polar(corner, begins + step * i) for i in range(1, _FLATS)]
    x, y = math.sqrt(corner**2 - width**2 / 4), width / 2
    half = [(length / 2, y), (x, y), *arc, (-x, y), (-length / 2, y)]
    return [*half, *((-x, -y) for x, y in half)]


class Key(Format, frozen=True):
    """A keyed shaft. Between the two `flare` heights, its keys widen into a `blade` up to the top."""

    radius: Length
    height: Length
    keys: tuple[Length, Length]  # from end to end, and their width
    blade: Length
    flare: tuple[Length, Length]

    def __post_init__(self) -> None:
        if not self.flare[0] < self.flare[1] < self.height:
            raise ValueError("flare needs two rising heights, both below the top")

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        (length, width), (low, high) = self.keys, self.flare

        def level(z: float, span: float) -> tuple[tuple[float, float, float], ...]:
            return at_height(z, ((i * span / 2, j * width / 2) for i in (-1, 1) for j in (-1, 1)))

        blade = level(low, length) + level(high, self.blade) + level(self.height, self.blade)
        shapes = (
            disc(self.radius, self.height, rgba),
            Shape("box", (length, width, low), Pose((0.0, 0.0, low / 2)), rgba),
            Shape("hull", rgba=rgba, points=blade),
        )
        return Geometry(shapes, tuple(Collider(shape, Contact.PEG) for shape in shapes))
