"""The gearbox scene as plain figures, for MuJoCo, Isaac Sim and the console alike.

Lengths are in metres. Each part's frame is at the centre of its underside, with z up.
"""

import math
import random
from collections.abc import Mapping
from typing import NamedTuple

from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import Robot

TABLE_TOP = 0.9
CARRIER, GEARS = "carrier", ("gear_1", "gear_2", "gear_3")
PARTS = (CARRIER, *GEARS)
GEAR_RADIUS, GEAR_THICKNESS, GEAR_MASS = 0.0315, 0.024, 0.1
BORE_RADIUS, LEAD_IN = 0.00765, 0.003
CARRIER_RADIUS, CARRIER_THICKNESS = 0.069, 0.009
PIN_RADIUS, PIN_TOP = 0.0075, 0.030
FOOT_RADIUS, FOOT_TOP = 0.012, 0.0135
PINS = ((0.0, -0.054, 0.0), (-0.046765, 0.027, 0.0), (0.046765, 0.027, 0.0))
FRICTION, FINGER_FRICTION = 0.2, 1.0  # With more on the pins, gears jam.

# A seated gear is within these of a pin's axis, the carrier's underside and the pin's orientation.
SEATED_OFFSET, SEATED_HEIGHT, SEATED_ANGLE = 0.002, 0.012, 0.2

MAX_SHIFT = 0.02
# x, y and yaw. The gears lie turned, so that seating one takes a spin.
_START = {
    CARRIER: (0.60, 0.0, 0.0),
    "gear_1": (0.58, -0.25, 0.5),
    "gear_2": (0.58, 0.20, -0.5),
    "gear_3": (0.58, 0.30, 0.4),
}
_CARRIER_X = (0.59, 0.615)  # Outside this, an arm meets a joint limit over one of the pins.
_COLOURS = {
    CARRIER: (0.62, 0.65, 0.7, 1.0),
    "gear_1": (0.9, 0.35, 0.25, 1.0),
    "gear_2": (0.2, 0.7, 0.45, 1.0),
    "gear_3": (0.55, 0.4, 0.9, 1.0),
}


def scene_fixtures(robot: Robot) -> str:
    """The path of the fixtures for the robot's scene; empty if it has none."""
    return str(CONFIG / "fixtures" / "gearbox.yaml") if robot.has_gearbox else ""


def layout(seed: int = 0) -> dict[str, Pose]:
    """`world_from_part` at the start. Seed 0 is the nominal layout."""
    chance, poses = random.Random(seed), {}
    for name, (x, y, yaw) in _START.items():
        if seed:
            # Kept to a narrow band in y among the gears, so that the fingers fit between them.
            shift, heading = MAX_SHIFT * math.sqrt(chance.random()), chance.uniform(0.0, math.tau)
            x += shift * math.cos(heading)
            y += shift * math.sin(heading) * (1.0 if name in (CARRIER, "gear_1") else 0.3)
            x = min(_CARRIER_X[1], max(_CARRIER_X[0], x)) if name == CARRIER else x
        poses[name] = Pose((x, y, TABLE_TOP), quaternion.about(vector.Z, yaw))
    return poses


class Seating(NamedTuple):
    """A gear against the nearest pin."""

    pin: int  # index in PINS
    offset: float  # m
    height: float  # m
    angle: float  # rad

    @property
    def seated(self) -> bool:
        return (
            self.offset <= SEATED_OFFSET
            and abs(self.height) <= SEATED_HEIGHT
            and self.angle <= SEATED_ANGLE
        )


def seating(parts: Mapping[str, Pose], gear: str) -> Seating:
    pose = parts[CARRIER].inverse() @ parts[gear]
    offset, pin = min((math.dist(pose.p[:2], at[:2]), index) for index, at in enumerate(PINS))
    return Seating(pin, offset, pose.p[2], pose.angle_to(IDENTITY))


def _ring(radius: float, z: float, angles: list[float]) -> list[Vector]:
    return [(radius * math.cos(angle), radius * math.sin(angle), z) for angle in angles]


def bore_wedges(count: int = 12) -> list[list[Vector]]:
    """The corners of convex pieces that make up a gear around its bore, lead-ins included."""
    widen = 1.0 / math.cos(math.pi / count)  # so that the flats, not the corners, are on the bore
    outline = [
        ((BORE_RADIUS + LEAD_IN) * widen, 0.0),
        (BORE_RADIUS * widen, LEAD_IN),
        (BORE_RADIUS * widen, GEAR_THICKNESS - LEAD_IN),
        ((BORE_RADIUS + LEAD_IN) * widen, GEAR_THICKNESS),
        (GEAR_RADIUS, GEAR_THICKNESS),
        (GEAR_RADIUS, 0.0),
    ]
    edges = [[math.tau * i / count, math.tau * (i + 1) / count] for i in range(count)]
    return [[point for radius, z in outline for point in _ring(radius, z, pair)] for pair in edges]


def pin_foot() -> list[Vector]:
    """The corners of the cone at a pin's foot, about the pin's axis."""
    angles = [math.tau * i / 24 for i in range(24)]
    return _ring(FOOT_RADIUS, CARRIER_THICKNESS, angles) + _ring(PIN_RADIUS, FOOT_TOP, angles)


def shapes(part: str) -> list[Shape]:
    """What to draw for a part."""
    colour = _COLOURS[part]

    def disc(radius: float, top: float, at: Vector, rgba: tuple[float, ...]) -> Shape:
        return Shape("cylinder", (radius, top), Pose((at[0], at[1], top / 2)), rgba)

    if part == CARRIER:
        pins = [disc(PIN_RADIUS, PIN_TOP, at, (0.85, 0.87, 0.9, 1.0)) for at in PINS]
        return [disc(CARRIER_RADIUS, CARRIER_THICKNESS, vector.ZERO, colour), *pins]
    middle = (0.0, 0.0, GEAR_THICKNESS / 2)
    # Each bar makes two opposite teeth. The white one shows the gear's yaw.
    teeth = [
        Shape(
            "box",
            (2 * GEAR_RADIUS, 0.007, GEAR_THICKNESS - 0.001),
            Pose(middle, quaternion.about(vector.Z, math.pi * i / 6)),
            colour,
        )
        for i in range(6)
    ]
    mark = Shape(
        "box", (0.014, 0.003, 0.001), Pose((0.02, 0.0, GEAR_THICKNESS)), (1.0, 1.0, 1.0, 1.0)
    )
    bore = disc(BORE_RADIUS, GEAR_THICKNESS + 0.0004, vector.ZERO, (0.08, 0.08, 0.1, 1.0))
    return [disc(GEAR_RADIUS - 0.006, GEAR_THICKNESS, vector.ZERO, colour), *teeth, mark, bore]
