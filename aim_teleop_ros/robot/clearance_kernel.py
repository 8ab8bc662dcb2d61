"""Compiled distances between capsules, and from a capsule to a convex solid."""

import math

import numpy as np

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import (
    add,
    dot,
    inverse,
    jit_helper,
    kernel,
    lerp,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, length, orientation, place, position

NO_ARM, HELD_PART = -1, -2  # what a capsule's `arm` is, if not the number of the arm that moves it
CAPSULE = np.dtype(
    [
        ("body", "i8"),
        ("arm", "i8"),
        ("start", "f8", 3),
        ("end", "f8", 3),
        ("radius", "f8"),
        ("bulk", "f8"),  # its radius toward solids: less, by what it need not keep of the clearance
        ("room", "f8"),  # m to the nearest obstacle, or less; set by `measure`
    ]
)

BOX, CYLINDER, SPHERE, PLANES = range(4)
MAX_PLANES = 64
# The first solid is the table, which is always watched. The others are obstacles.
SOLID = np.dtype(
    [
        ("low", "f8", 3),  # with `high`, its bounds in the world
        ("high", "f8", 3),
        ("kind", "i8"),
        ("pose", "f8", 7),
        ("size", "f8", 3),  # half edges; radius and half the length; or radius
        ("plane_count", "i8"),
        ("planes", "f8", (MAX_PLANES, 4)),
    ]
)
EXACT_WITHIN = 0.15  # m; a pair that is further apart gets only a lower bound on its distance
NEAR = 0.08  # m; an obstacle that is further from a capsule has no say in where the arm goes next
OBSTACLE_PAIRS = 96  # at most, at one time: the nearest

# What a pair's `second` is, if not a capsule. A capsule that lies level over a solid has no one
# nearest point, so each end is watched as well as the whole.
WHOLE, AT_START, AT_END = -1, -2, -3

PAIR = np.dtype(
    [
        ("first", "i8"),
        ("second", "i8"),
        ("first_arm", "i8"),
        ("second_arm", "i8"),  # -1 if no arm moves it
        ("solid", "i8"),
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
def nearest_points(a0: Vector, a1: Vector, b0: Vector, b1: Vector) -> tuple[Vector, Vector]:
    u, v, w = subtract(a1, a0), subtract(b1, b0), subtract(a0, b0)
    uu, uv, vv, uw, vw = dot(u, u) + 1e-18, dot(u, v), dot(v, v) + 1e-18, dot(u, w), dot(v, w)
    skew = uu * vv - uv * uv
    s = _unit_interval((uv * vw - vv * uw) / skew) if skew > 1e-10 * uu * vv else 0.5
    t = _unit_interval((uv * s + vw) / vv)
    s = _unit_interval((uv * t - uw) / uu)
    return lerp(a0, a1, s), lerp(b0, b1, t)


@jit_helper
def _from_box(point: Vector, half: Vector) -> tuple[float, Vector]:
    x, y, z = point
    signs = (1.0 if x >= 0.0 else -1.0, 1.0 if y >= 0.0 else -1.0, 1.0 if z >= 0.0 else -1.0)
    x, y, z = abs(x) - half[0], abs(y) - half[1], abs(z) - half[2]
    deepest = max(x, max(y, z))
    if deepest > 1e-12:
        out = (max(x, 0.0) * signs[0], max(y, 0.0) * signs[1], max(z, 0.0) * signs[2])
        distance = length(out)
        return distance, scale(out, 1.0 / distance)
    if z >= deepest:
        return deepest, (0.0, 0.0, signs[2])
    return deepest, (signs[0], 0.0, 0.0) if x >= deepest else (0.0, signs[1], 0.0)


@jit_helper
def _from_solid(point: Vector, solid: Array) -> tuple[float, Vector]:
    """Return the signed distance to `solid` and its gradient. Beside a hull's edges it is a lower bound."""
    turn = orientation(solid.pose)
    local = rotate(inverse(turn), subtract(point, position(solid.pose)))
    if solid.kind == BOX:
        distance, normal = _from_box(local, position(solid.size))
    elif solid.kind == CYLINDER:  # Seen from the side, it is a rectangle.
        out = max(math.hypot(local[0], local[1]), 1e-12)
        distance, flat = _from_box((out, 0.0, local[2]), (solid.size[0], 1e9, solid.size[1]))
        normal = (flat[0] * local[0] / out, flat[0] * local[1] / out, flat[2])
    elif solid.kind == SPHERE:
        out = max(length(local), 1e-12)
        distance, normal = out - solid.size[0], scale(local, 1.0 / out)
    else:
        distance, normal = -math.inf, (0.0, 0.0, 1.0)
        for k in range(solid.plane_count):
            facing = (solid.planes[k, 0], solid.planes[k, 1], solid.planes[k, 2])
            if dot(facing, local) - solid.planes[k, 3] > distance:
                distance, normal = dot(facing, local) - solid.planes[k, 3], facing
    return distance, rotate(turn, normal)


@jit_helper
def _nearest_to_solid(start: Vector, end: Vector, solid: Array) -> Vector:
    # The distance is convex along the segment, so bisect on its slope.
    along = subtract(end, start)
    if dot(_from_solid(start, solid)[1], along) >= 0.0:
        return start
    if dot(_from_solid(end, solid)[1], along) <= 0.0:
        return end
    low, high = 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2.0
        if dot(_from_solid(lerp(start, end, middle), solid)[1], along) > 0.0:
            high = middle
        else:
            low = middle
    return lerp(start, end, (low + high) / 2.0)


@jit_helper
def axis_of(ends: Array, i: int) -> tuple[Vector, Vector]:
    return (ends[i, 0], ends[i, 1], ends[i, 2]), (ends[i, 3], ends[i, 4], ends[i, 5])


@jit_helper
def from_axis(start: Vector, end: Vector, where: int, solid: Array) -> tuple[float, Vector, Vector]:
    """Return the distance from a capsule's axis or end to `solid`, the normal, and the nearest point."""
    point = start if where == AT_START else end
    if where == WHOLE:
        point = _nearest_to_solid(start, end, solid)
    distance, normal = _from_solid(point, solid)
    return distance, normal, point


@jit_helper
def bounds_gap(a: Vector, b: Vector, solid: Array) -> float:
    """Return a lower bound on the distance from the box with corners `a` and `b` to `solid`."""
    gap = 0.0
    for i in range(3):
        gap = max(gap, max(solid.low[i] - max(a[i], b[i]), min(a[i], b[i]) - solid.high[i]))
    return gap


@jit_helper
def separation(
    pair: Array, capsules: Array, solids: Array, first_ends: Array, second_ends: Array
) -> tuple[float, Vector, Vector, Vector]:
    """Return the pair's distance, its normal and its nearest points. Each side has its own placed ends."""
    i, j = pair.first, pair.second
    start, end = axis_of(first_ends, i)
    if j < 0:
        distance, normal, a = from_axis(start, end, j, solids[pair.solid])
        return distance - capsules[i].bulk, normal, a, add(a, scale(normal, -distance))
    other_start, other_end = axis_of(second_ends, j)
    a, b = nearest_points(start, end, other_start, other_end)
    distance = length(subtract(a, b))
    normal = scale(subtract(a, b), 1.0 / max(distance, 1e-12))
    return distance - capsules[i].radius - capsules[j].radius, normal, a, b


@jit_helper
def _rough_separation(pair: Array, capsules: Array, solids: Array, ends: Array) -> float:
    """Return a lower bound on the pair's distance, from the bounding boxes of its two sides."""
    i, j, gap = pair.first, pair.second, 0.0
    if j < 0:
        start, end = axis_of(ends, i)
        return bounds_gap(start, end, solids[pair.solid]) - capsules[i].bulk
    for x in range(3):
        a, b, c, d = ends[i, x], ends[i, 3 + x], ends[j, x], ends[j, 3 + x]
        gap = max(gap, max(min(a, b) - max(c, d), min(c, d) - max(a, b)))
    return gap - capsules[i].radius - capsules[j].radius


@jit_helper
def place_capsules(capsules: Array, poses: Array, ends: Array) -> None:
    for i in range(len(capsules)):
        pose = poses[capsules[i].body]
        ends[i, 0], ends[i, 1], ends[i, 2] = place(pose, position(capsules[i].start))
        ends[i, 3], ends[i, 4], ends[i, 5] = place(pose, position(capsules[i].end))


@jit_helper
def _furthest(pairs: Array, first: int) -> int:
    furthest = first
    for k in range(first, len(pairs)):
        if pairs[k].distance > pairs[furthest].distance:
            furthest = k
    return furthest


@jit_helper
def _pick_obstacles(pairs: Array, capsules: Array, solids: Array, ends: Array) -> None:
    """Fill the last `OBSTACLE_PAIRS` pairs with the nearest pairs of a capsule and an obstacle."""
    first = slot = len(pairs) - OBSTACLE_PAIRS
    for k in range(first, len(pairs)):
        pairs[k].first_arm, pairs[k].distance = -1, NEAR
    taken = 0
    for i in range(len(capsules)):
        capsule, (start, end) = capsules[i], axis_of(ends, i)
        capsule.room = math.inf
        for s in range(1, len(solids) if capsule.arm >= 0 else 0):
            gap = bounds_gap(start, end, solids[s]) - capsule.bulk
            capsule.room = min(capsule.room, gap)
            for where in range(WHOLE, AT_END - 1 if gap < pairs[slot].distance else WHOLE, -1):
                distance = from_axis(start, end, where, solids[s])[0] - capsule.bulk
                pair = pairs[slot]
                if distance < pair.distance:
                    pair.first, pair.second, pair.solid = i, where, s
                    pair.first_arm, pair.distance = capsule.arm, distance
                    taken += 1
                    slot = first + taken if taken < OBSTACLE_PAIRS else _furthest(pairs, first)
                elif where == WHOLE:
                    break


@kernel
def measure(
    pairs: Array, capsules: Array, solids: Array, poses: Array, ends: Array, measured_at: Array
) -> None:
    """Set each pair's distance, nearest points and normal, unless `poses` equal `measured_at`."""
    has_moved = False
    for i in range(len(poses)):
        for j in range(7):
            has_moved |= measured_at[i, j] != poses[i, j]
            measured_at[i, j] = poses[i, j]
    if not has_moved:
        return
    place_capsules(capsules, poses, ends)
    if len(solids) > 1:
        _pick_obstacles(pairs, capsules, solids, ends)
    for k in range(len(pairs)):
        pair = pairs[k]
        if pair.first_arm < 0:
            pair.distance = math.inf
            continue
        pair.distance = _rough_separation(pair, capsules, solids, ends)
        if pair.distance > EXACT_WITHIN:
            continue
        pair.distance, normal, a, b = separation(pair, capsules, solids, ends, ends)
        for i in range(3):
            pair.normal[i], pair.first_point[i], pair.second_point[i] = normal[i], a[i], b[i]
