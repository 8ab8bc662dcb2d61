"""Convex building blocks for the generated shapes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.model import Collider, Contact

Length = Annotated[float, Meta(ge=0.0005, le=1, description="metres, from 0.0005 to 1")]
Flat = tuple[float, float]  # x and y
WHITE, BLACK = (1.0, 1.0, 1.0, 1.0), (0.08, 0.08, 0.1, 1.0)
PROUD = 0.0004  # m by which the black disc that depicts a hole rises above its part
_WEDGES = 12


def polar(radius: float, angle: float) -> Flat:
    return radius * math.cos(angle), radius * math.sin(angle)


def at_height(z: float, points: Iterable[Flat]) -> tuple[Vector, ...]:
    return tuple((x, y, z) for x, y in points)


def disc(radius: float, height: float, rgba: tuple[float, ...]) -> Shape:
    return Shape("cylinder", (radius, height), Pose((0.0, 0.0, height / 2)), rgba)


def prism(outline: Sequence[Flat], height: float, rgba: tuple[float, ...]) -> Shape:
    return Shape("hull", rgba=rgba, points=at_height(0.0, outline) + at_height(height, outline))


def around(shape: Shape, count: int, first: float = 0.0) -> list[Shape]:
    """Return `count` copies of `shape`, spaced evenly about z from the angle `first`, in radians."""
    turns = (quaternion.about(vector.Z, first + math.tau * i / count) for i in range(count))
    return [replace(shape, link_from_shape=Pose(wxyz=q) @ shape.link_from_shape) for q in turns]


def circle(radius: float) -> list[Flat]:
    """Return a polygon whose sides, and not its corners, are at `radius` from the origin."""
    corner = radius / math.cos(math.pi / _WEDGES)
    return [polar(corner, math.tau * i / _WEDGES) for i in range(_WEDGES)]


def wedges(
    bore: Sequence[Flat], mouth: Sequence[Flat], lead_in: float, radius: float, height: float
) -> list[Collider]:
    """Return a disc with a hole, as one convex piece for each side of the hole.

    The hole's outline is `bore`. Within `lead_in` of either face it widens to `mouth`.
    """
    edges = []
    for narrow, wide in zip(bore, mouth, strict=True):
        rim = polar(radius, math.atan2(wide[1], wide[0]))
        faces = at_height(0.0, (wide, rim)) + at_height(height, (wide, rim))
        edges.append(((*narrow, lead_in), (*narrow, height - lead_in), *faces))
    return [
        Collider(Shape("hull", points=edges[i - 1] + edge), Contact.BORE)
        for i, edge in enumerate(edges)
    ]
