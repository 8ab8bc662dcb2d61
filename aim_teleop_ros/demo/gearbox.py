"""What the scripted assembly knows of the shipped gearbox scene."""

import functools
import math
from collections.abc import Mapping

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.scene.goals import OnAxis, Seating, Verdict
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.task import judge

SCENE = "gearbox"
CARRIER, GEARS = "carrier", ("gear_1", "gear_2", "gear_3")
PARTS = (CARRIER, *GEARS)


@functools.cache
def _scene() -> Scene:
    return load_scene(SCENE)


def pin_point(pin: str) -> Vector:
    """In the carrier."""
    return next(each.point for each in _scene().fixtures if each.name == pin)


def verdict(parts: Mapping[str, Pose], gear: str) -> Verdict:
    return next(each.verdict for each in judge(_scene(), parts) if each.part == gear)


def seating(parts: Mapping[str, Pose], gear: str) -> Seating:
    """Against the nearest pin."""
    conditions = (goal.condition for goal in _scene().goals if goal.part == gear)
    return next(each for each in conditions if isinstance(each, OnAxis)).nearest(parts[gear], parts)


def report(parts: Mapping[str, Pose]) -> list[str]:
    """A line for each gear, and one for them all."""
    lines, count = [], 0
    for gear in GEARS:
        (pin, offset, depth, angle), met = seating(parts, gear), verdict(parts, gear).met
        lines.append(
            f"{gear}: {'seated' if met else 'NOT seated'} on {pin.name}:"
            f" {1e3 * offset:.2f} mm off its axis, {1e3 * (pin.point[2] - depth):.1f} mm up,"
            f" turned {math.degrees(angle):.1f} degrees"
        )
        count += met
    return [*lines, f"seated {count} of {len(GEARS)}"]
