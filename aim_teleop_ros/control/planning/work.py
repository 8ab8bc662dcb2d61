"""Planning is spread over ticks by counting its work, never by timing it, so that replay is exact."""

from collections.abc import Generator
from typing import TypeVar

from aim_teleop_ros.robot.kinematics_kernel import Array

T = TypeVar("T")

# A computation that yields the cost of each of its steps. A unit is about a microsecond.
Work = Generator[float, None, T]

SLICE = 1500.0  # in one tick, for all arms together
STEP = 400.0  # that one call of a kernel may take, and by which a slice may therefore run over
CALL = 20.0  # of the Python around a call


class NoPath(Exception):
    def __init__(self, why: str, wanted: Array | None = None) -> None:
        super().__init__(why)
        self.wanted = wanted  # the posture that it would end in, if the other arm is what bars it


def spend(work: Work[T], budget: float) -> tuple[bool, T | None]:
    """Go on with `work` until `budget` is spent, and return whether it is done, with its result."""
    try:
        while budget > 0.0:
            budget -= next(work)
    except StopIteration as done:
        return True, done.value
    return False, None
