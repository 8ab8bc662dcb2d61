"""Decides whether a tool has arrived, by comparing its measured pose with its goal."""

import math
from typing import NamedTuple

from aim_teleop_ros.geometry.pose import Pose


class Tolerance(NamedTuple):
    """The largest position and orientation errors at which a tool counts as having arrived."""

    distance: float = 0.005  # m
    angle: float = 0.05  # rad

    @classmethod
    def of(cls, distance: float) -> "Tolerance":
        """Return a tolerance of `distance` metres. Above the default distance, the angle grows with it."""
        usual = cls()
        return cls(distance, usual.angle * max(1.0, distance / usual.distance))


ARRIVED = Tolerance()


def mm(metres: float) -> str:
    """Format a length as text, such as "12 mm". A length under 10 mm gets one decimal place."""
    return f"{1e3 * abs(metres):.{int(abs(metres) < 0.01)}f} mm"


def shortfall(measured: Pose, goal: Pose, tolerance: Tolerance = ARRIVED) -> str:
    """Describe the tool's error from its goal, such as "12 mm", or return "" if it has arrived."""
    distance, angle = measured.distance_to(goal), measured.angle_to(goal)
    faults = (
        mm(distance) * (distance > tolerance.distance),
        f"{math.degrees(angle):.0f} degrees" * (angle > tolerance.angle),
    )
    return " and ".join(filter(None, faults))
