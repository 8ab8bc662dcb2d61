"""Generates spur and ring gears that mesh, with a 20-degree pressure angle and standard tooth depth."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from aim_teleop_ros.formats import Format, Radians
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.scene.generators import pieces
from aim_teleop_ros.scene.generators.keyed import keyed_bore
from aim_teleop_ros.scene.generators.pieces import BLACK, PROUD, WHITE, Flat, Length, disc, polar
from aim_teleop_ros.scene.model import Collider, Contact, Geometry

_PRESSURE = math.radians(20)
_ADDENDUM, _DEDENDUM = 1.0, 1.25  # modules beyond the pitch circle, and within it
_UNDERCUT = 0.8  # of a radial flank's width at the root, to clear the other gear's tips


def _involute(angle: float) -> float:
    return math.tan(angle) - angle


def _mirrored(flank: list[Flat]) -> list[Flat]:
    return [*flank, *((x, -y) for x, y in flank)]


class _Toothed(Format, frozen=True, kw_only=True):
    teeth: Annotated[int, Meta(ge=8, le=200, description="a number from 8 to 200")]
    module: Length  # the pitch circle's diameter, over the number of teeth
    height: Length
    # The play between two gears that both have this much, along the pitch circle.
    backlash: Annotated[float, Meta(ge=0, le=0.01, description="metres, from 0 to 0.01")] = 0.0
    phase: Radians = 0.0  # from x to the middle of a tooth

    def _pitch(self) -> tuple[float, float]:
        """Return the pitch circle's radius, and half of the angle that one tooth spans on it."""
        if self.backlash > 0.4 * self.module:
            raise ValueError("the backlash leaves no teeth; make it at most 0.4 of the module")
        radius = self.module * self.teeth / 2
        return radius, (math.pi * self.module - self.backlash) / (4 * radius)


class Spur(_Toothed, frozen=True, kw_only=True):
    bore_radius: Length
    lead_in: Length
    keyways: tuple[Length, Length] | None = None  # along x: from end to end, and their width

    def _tooth(self, root: float, tip: float) -> list[Flat]:
        pitch, half = self._pitch()
        base, widest = pitch * math.cos(_PRESSURE), half + _involute(_PRESSURE)
        radii = np.linspace(max(base, root), tip, 5).tolist()
        flank = [
            polar(r, widest - _involute(math.atan(math.sqrt((r / base) ** 2 - 1)))) for r in radii
        ]
        return _mirrored([polar(0.98 * root, _UNDERCUT * widest), *flank])

    def _bore(self, wider: float) -> list[Flat]:
        if self.keyways is None:
            return pieces.circle(self.bore_radius + wider)
        length, width = self.keyways
        if not width < 1.6 * self.bore_radius < 0.8 * length:
            raise ValueError("keyways must be longer than the bore is wide, and well narrower")
        return keyed_bore(self.bore_radius + wider, length + 2 * wider, width + 2 * wider)

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        pitch, height = self._pitch()[0], self.height
        root, tip = pitch - _DEDENDUM * self.module, pitch + _ADDENDUM * self.module
        bore, mouth = self._bore(0.0), self._bore(self.lead_in)
        if max(math.hypot(*each) for each in mouth) > root or 2 * self.lead_in >= height:
            raise ValueError("the bore and its lead_in do not fit; make them smaller")
        tooth = pieces.prism(self._tooth(root, tip), height, rgba)
        toothed = [disc(root, height, rgba), *pieces.around(tooth, self.teeth, self.phase)]
        mark = Shape("box", (0.2 * root, 0.1 * root, 0.001), Pose((0.85 * root, 0, height)), WHITE)
        visuals = [*toothed, mark, disc(self.bore_radius, height + PROUD, BLACK)]
        if self.keyways:
            middle = Pose((0.0, 0.0, (height + PROUD) / 2))
            visuals.append(Shape("box", (*self.keyways, height + PROUD), middle, BLACK))
        colliders = (
            Collider(disc(tip, height, rgba), Contact.TIPS),
            *(Collider(shape, Contact.TOOTH) for shape in toothed),
            *pieces.wedges(bore, mouth, self.lead_in, tip, height),
        )
        return Geometry(tuple(visuals), colliders)


class Ring(_Toothed, frozen=True, kw_only=True):
    """An internal gear. Its teeth's flanks are flat, and tangent to the involute at the pitch circle."""

    radius: Length  # outside

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        (pitch, half), height = self._pitch(), self.height
        tip, root = pitch - _ADDENDUM * self.module, pitch + _DEDENDUM * self.module
        if self.radius <= root:
            raise ValueError(f"radius must be more than {root:.4g}, that of the teeth's roots")
        (x, y), sector = polar(pitch, half), math.pi / self.teeth
        flank = [(along, y + (along - x) * math.tan(_PRESSURE + half)) for along in (tip, root)]
        tooth = pieces.prism(_mirrored([*flank, polar(self.radius, sector)]), height, rgba)
        wall = _mirrored([polar(root, sector), polar(self.radius, sector)])
        teeth = pieces.around(tooth, self.teeth, self.phase)
        walls = pieces.around(pieces.prism(wall, height, rgba), self.teeth, self.phase)
        middle = Pose(((root + self.radius) / 2 + PROUD, 0.0, height / 2 + PROUD))
        mark = Shape("box", (self.radius - root, self.module, height), middle, WHITE)
        colliders = (
            Collider(disc(self.radius, height, rgba), Contact.TIPS),
            *(Collider(shape, Contact.TOOTH) for shape in teeth),
        )
        return Geometry((*teeth, *walls, mark), colliders)
