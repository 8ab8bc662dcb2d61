"""The one answer to "did it arrive?": a measured pose against the whole of its goal."""

import math
from typing import NamedTuple

from aim_teleop_ros.geometry.pose import Pose


class Tolerance(NamedTuple):
    """How far from its goal a tool may be, and still have arrived."""

    distance: float = 0.005  # m
    angle: float = 0.05  # rad

    @classmethod
    def of(cls, distance: float) -> "Tolerance":
        """Return that distance, with an angle that is widened in proportion above the default."""
        usual = cls()
        return cls(distance, usual.angle * max(1.0, distance / usual.distance))


ARRIVED = Tolerance()


def mm(metres: float) -> str:
    """Return a length in words, such as "12 mm". One under 10 mm has a decimal."""
    return f"{1e3 * abs(metres):.{int(abs(metres) < 0.01)}f} mm"


def shortfall(measured: Pose, goal: Pose, tolerance: Tolerance = ARRIVED) -> str:
    """Return how far the tool is from its goal, such as "12 mm", or nothing if it has arrived."""
    distance, angle = measured.distance_to(goal), measured.angle_to(goal)
    faults = (
        mm(distance) * (distance > tolerance.distance),
        f"{math.degrees(angle):.0f} degrees" * (angle > tolerance.angle),
    )
    return " and ".join(filter(None, faults))
