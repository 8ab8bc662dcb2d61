"""Compiled distances between capsules, and from a capsule to the table."""

import numpy as np

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import add, dot, jit_helper, kernel, lerp, scale, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, length, place, position

CAPSULE = np.dtype([("body", "i8"), ("start", "f8", 3), ("end", "f8", 3), ("radius", "f8")])

# What a pair's `second` is, if not a capsule. A capsule that lies level over the table has no one
# nearest point, so each end is watched as well as the whole.
TABLE, TABLE_AT_START, TABLE_AT_END = -1, -2, -3

PAIR = np.dtype(
    [
        ("first", "i8"),
        ("second", "i8"),
        ("first_arm", "i8"),
        ("second_arm", "i8"),  # -1 if no arm moves it
        ("distance", "f8"),  # m between the surfaces; this and the rest are set by `measure`
        ("first_point", "f8", 3),
        ("second_point", "f8", 3),
        ("normal", "f8", 3),  # from second to first
    ]
)


@jit_helper
def _unit_interval(x: float) -> float:
    return min(1.0, max(0.0, x))


@jit_helper
def _nearest_points(a0: Vector, a1: Vector, b0: Vector, b1: Vector) -> tuple[Vector, Vector]:
    u, v, w = subtract(a1, a0), subtract(b1, b0), subtract(a0, b0)
    uu, uv, vv, uw, vw = dot(u, u) + 1e-18, dot(u, v), dot(v, v) + 1e-18, dot(u, w), dot(v, w)
    skew = uu * vv - uv * uv
    s = _unit_interval((uv * vw - vv * uw) / skew) if skew > 1e-10 * uu * vv else 0.5
    t = _unit_interval((uv * s + vw) / vv)
    s = _unit_interval((uv * t - uw) / uu)
    return lerp(a0, a1, s), lerp(b0, b1, t)


@jit_helper
def _from_table(point: Vector, table: Array) -> tuple[float, Vector]:
    """Signed distance and its gradient. `table` is the centre, then the half sizes."""
    x, y, z = subtract(point, position(table))
    signs = (1.0 if x >= 0.0 else -1.0, 1.0 if y >= 0.0 else -1.0, 1.0 if z >= 0.0 else -1.0)
    x, y, z = abs(x) - table[3], abs(y) - table[4], abs(z) - table[5]
    deepest = max(x, max(y, z))
    if deepest > 1e-12:
        out = (max(x, 0.0) * signs[0], max(y, 0.0) * signs[1], max(z, 0.0) * signs[2])
        distance = length(out)
        return distance, scale(out, 1.0 / distance)
    if z >= deepest:
        return deepest, (0.0, 0.0, signs[2])
    return deepest, (signs[0], 0.0, 0.0) if x >= deepest else (0.0, signs[1], 0.0)


@jit_helper
def _nearest_to_table(start: Vector, end: Vector, table: Array) -> Vector:
    # The distance is convex along the segment, so bisect on its slope.
    along = subtract(end, start)
    if dot(_from_table(start, table)[1], along) >= 0.0:
        return start
    if dot(_from_table(end, table)[1], along) <= 0.0:
        return end
    low, high = 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2.0
        if dot(_from_table(lerp(start, end, middle), table)[1], along) > 0.0:
            high = middle
        else:
            low = middle
    return lerp(start, end, (low + high) / 2.0)


@jit_helper
def separation(
    pair: Array, capsules: Array, table: Array, first_ends: Array, second_ends: Array
) -> tuple[float, Vector, Vector, Vector]:
    """Distance, normal and the nearest points on both axes. Each side has its own placed ends."""
    i, j = pair.first, pair.second
    start = (first_ends[i, 0], first_ends[i, 1], first_ends[i, 2])
    end = (first_ends[i, 3], first_ends[i, 4], first_ends[i, 5])
    if j < 0:
        a = start if j == TABLE_AT_START else end
        if j == TABLE:
            a = _nearest_to_table(start, end, table)
        distance, normal = _from_table(a, table)
        return distance - capsules[i].radius, normal, a, add(a, scale(normal, -distance))
    other_start = (second_ends[j, 0], second_ends[j, 1], second_ends[j, 2])
    other_end = (second_ends[j, 3], second_ends[j, 4], second_ends[j, 5])
    a, b = _nearest_points(start, end, other_start, other_end)
    distance = length(subtract(a, b))
    normal = scale(subtract(a, b), 1.0 / max(distance, 1e-12))
    return distance - capsules[i].radius - capsules[j].radius, normal, a, b


@jit_helper
def place_capsules(capsules: Array, poses: Array, ends: Array) -> None:
    for i in range(len(capsules)):
        pose = poses[capsules[i].body]
        ends[i, 0], ends[i, 1], ends[i, 2] = place(pose, position(capsules[i].start))
        ends[i, 3], ends[i, 4], ends[i, 5] = place(pose, position(capsules[i].end))


@kernel
def measure(pairs: Array, capsules: Array, table: Array, poses: Array, ends: Array) -> None:
    """Set each pair's distance, nearest points and normal, for the bodies at `poses`."""
    place_capsules(capsules, poses, ends)
    for k in range(len(pairs)):
        pair = pairs[k]
        pair.distance, normal, a, b = separation(pair, capsules, table, ends, ends)
        for i in range(3):
            pair.normal[i], pair.first_point[i], pair.second_point[i] = normal[i], a[i], b[i]
