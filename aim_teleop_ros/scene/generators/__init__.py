"""Generates shapes from a few dimensions. Each has z up, and its origin at the centre of its base."""

from msgspec import structs

from aim_teleop_ros.formats import Format
from aim_teleop_ros.scene.generators.keyed import Key
from aim_teleop_ros.scene.generators.meshing import Ring, Spur
from aim_teleop_ros.scene.generators.plain import Gear, Pin, Washer
from aim_teleop_ros.scene.model import Geometry


class Generated(Format, frozen=True):
    gear: Gear | None = None
    pin: Pin | None = None
    washer: Washer | None = None
    spur: Spur | None = None
    ring: Ring | None = None
    key: Key | None = None

    def geometry(self, rgba: tuple[float, ...]) -> Geometry:
        chosen = [each for each in structs.astuple(self) if each]
        if len(chosen) != 1:
            raise ValueError(f"generate needs one of {', '.join(self.__struct_fields__)}")
        geometry: Geometry = chosen[0].geometry(rgba)
        return geometry
