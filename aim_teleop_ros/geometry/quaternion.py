"""Unit quaternions as (w, x, y, z) tuples, the wire format's order. ROS puts w last."""

import math
from collections.abc import Sequence

from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.vector import Vector

Quaternion = tuple[float, float, float, float]

NO_TURN: Quaternion = (1.0, 0.0, 0.0, 0.0)


def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    aw, ax, ay, az = a
    bw, bx, by, bz = b
    return (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def inverse(q: Quaternion) -> Quaternion:
    return (q[0], -q[1], -q[2], -q[3])


def normalized(q: Sequence[float]) -> Quaternion:
    length = math.hypot(*q)
    if length < 1e-12:
        raise ValueError("a zero quaternion is no rotation")
    return (q[0] / length, q[1] / length, q[2] / length, q[3] / length)


def rotate(q: Quaternion, v: Vector) -> Vector:
    w, x, y, z = q
    vx, vy, vz = v
    tx, ty, tz = 2.0 * (y * vz - z * vy), 2.0 * (z * vx - x * vz), 2.0 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )


def from_rotation_vector(v: Vector) -> Quaternion:
    """Return the rotation about `v` by an angle equal to its length, in radians."""
    turn = math.hypot(*v)
    factor = math.sin(turn / 2.0) / turn if turn > 1e-9 else 0.5
    return (math.cos(turn / 2.0), v[0] * factor, v[1] * factor, v[2] * factor)


def to_rotation_vector(q: Quaternion) -> Vector:
    """Return the axis of `q` times its angle in radians, which is at most pi."""
    w, x, y, z = q
    sine = math.hypot(x, y, z)
    factor = 2.0 * math.atan2(sine, abs(w)) / sine if sine > 1e-9 else 2.0
    if w < 0.0:
        factor = -factor
    return (x * factor, y * factor, z * factor)


def about(axis: Vector, radians: float) -> Quaternion:
    """Return the rotation by `radians` about the unit vector `axis`."""
    return from_rotation_vector(vector.scale(axis, radians))


def angle(a: Quaternion, b: Quaternion) -> float:
    """Return the angle between two orientations, from 0 to pi radians."""
    w, x, y, z = b
    apart, opposite = math.dist(a, b), math.dist(a, (-w, -x, -y, -z))
    return 4.0 * (math.atan2(apart, opposite) if apart < opposite else math.atan2(opposite, apart))


def slerp(a: Quaternion, b: Quaternion, share: float) -> Quaternion:
    """Interpolate along the shortest arc from `a`, at a `share` of 0, to `b`, at a `share` of 1."""
    (aw, ax, ay, az), (bw, bx, by, bz), half = a, b, angle(a, b) / 2.0 + 1e-30
    s, t = math.sin((1.0 - share) * half), math.sin(share * half)
    if aw * bw + ax * bx + ay * by + az * bz < 0.0:
        t = -t
    w, x, y, z = s * aw + t * bw, s * ax + t * bx, s * ay + t * by, s * az + t * bz
    length = math.hypot(w, x, y, z)
    return (w / length, x / length, y / length, z / length)


def between(a: Vector, b: Vector) -> Quaternion:
    """Return the smallest rotation that takes the unit vector `a` to the unit vector `b`."""
    w = 1.0 + vector.dot(a, b)
    if w < 1e-12:
        return (0.0, *vector.unit(vector.cross(a, vector.X if abs(a[0]) < 0.9 else vector.Y)))
    return normalized((w, *vector.cross(a, b)))


def twist(q: Quaternion, axis: Vector) -> float:
    """Return the angle by which `q` rotates about the unit vector `axis`, from -pi to pi radians."""
    return math.remainder(2.0 * math.atan2(vector.dot(q[1:], axis), q[0]), math.tau)


def to_matrix(q: Quaternion) -> tuple[Vector, Vector, Vector]:
    """Return the rotation matrix of `q`, as three rows."""
    back = inverse(q)
    return (rotate(back, vector.X), rotate(back, vector.Y), rotate(back, vector.Z))


def from_matrix(m: Sequence[Sequence[float]]) -> Quaternion:
    """Return the rotation in the upper left 3 x 3 block of `m`, which is given as rows."""
    xx, yy, zz = m[0][0], m[1][1], m[2][2]
    # Of the four equal formulas, the one with the largest leading term is well conditioned.
    if xx + yy + zz > 0.0:
        q = (1.0 + xx + yy + zz, m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1])
    elif xx >= yy and xx >= zz:
        q = (m[2][1] - m[1][2], 1.0 + xx - yy - zz, m[0][1] + m[1][0], m[0][2] + m[2][0])
    elif yy >= zz:
        q = (m[0][2] - m[2][0], m[0][1] + m[1][0], 1.0 - xx + yy - zz, m[1][2] + m[2][1])
    else:
        q = (m[1][0] - m[0][1], m[0][2] + m[2][0], m[1][2] + m[2][1], 1.0 - xx - yy + zz)
    return normalized(q)
