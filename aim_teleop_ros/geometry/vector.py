"""Operations on 3-vectors, which are tuples because plain floats are quicker than numpy at this size."""

import math

Vector = tuple[float, float, float]

ZERO: Vector = (0.0, 0.0, 0.0)
X: Vector = (1.0, 0.0, 0.0)
Y: Vector = (0.0, 1.0, 0.0)
Z: Vector = (0.0, 0.0, 1.0)


def add(a: Vector, b: Vector) -> Vector:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


def subtract(a: Vector, b: Vector) -> Vector:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


def scale(a: Vector, factor: float) -> Vector:
    return (a[0] * factor, a[1] * factor, a[2] * factor)


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def norm(a: Vector) -> float:
    return math.hypot(*a)


def unit(a: Vector) -> Vector:
    """Return `a` scaled to length 1. Raises ValueError for the zero vector."""
    length = math.hypot(*a)
    if length < 1e-12:
        raise ValueError("a zero vector has no direction")
    return scale(a, 1.0 / length)


def lerp(a: Vector, b: Vector, share: float) -> Vector:
    return (
        a[0] + (b[0] - a[0]) * share,
        a[1] + (b[1] - a[1]) * share,
        a[2] + (b[2] - a[2]) * share,
    )


def shorten(a: Vector, by: float) -> Vector:
    """Return `a` with its length reduced by `by`, or the zero vector if it is shorter than that."""
    length = math.hypot(*a)
    return scale(a, 1.0 - by / length) if length > by else ZERO


def across(a: Vector, axis: Vector) -> Vector:
    """Return the component of `a` that is perpendicular to the unit vector `axis`."""
    return subtract(a, scale(axis, dot(a, axis)))
