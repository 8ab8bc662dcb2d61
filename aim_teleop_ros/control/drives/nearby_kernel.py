"""Where an arm's capsules are near known parts, and how fast the arm may close in on those."""

import math

import numpy as np

from aim_teleop_ros.control.drives.load_kernel import inertia_column
from aim_teleop_ros.control.ik.qp_kernel import invert
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.clearance_kernel import WHOLE, bounds_gap, from_axis
from aim_teleop_ros.robot.compiled import add, dot, jit_helper, kernel, scale, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, length, place, position

MOST_NEAR = 48
NEAR = np.dtype(
    [
        ("capsule", "i8"),
        ("solid", "i8"),
        ("distance", "f8"),  # m between the surfaces
        ("point", "f8", 3),  # on the capsule's surface, or on the solid's where they overlap
        ("normal", "f8", 3),  # away from the solid
        ("force", "f8"),  # N; this and the next are set by `fit_forces`
        ("misfit", "f8"),  # the share of the torques that it leaves, plus up to 1 if it pulls
    ]
)
Touch = tuple[float, float, float]  # the newtons of a first touch, and its least and most m/s
MARGIN = 0.002  # m from a part, within which the arm keeps to the speed of touching
SLOWING_TIME = 0.15  # s; further out, it may also cover the rest of the gap in this time
_IMPACT_TIME = 0.0025  # s in which a rigid contact stops the arm's own mass
_FRICTION_COST = 0.001  # of explaining torques by friction, against leaving them unexplained
_ROTOR = 0.1  # kg m^2 that a joint's motor is taken to add to its inertia
_WEDGING = 2.5  # times as hard, at most, that friction makes a touch
_LEAVING = 0.5  # the cosine to the normal, above which a capsule surely moves off a part


@kernel
def find_near(
    capsules: Array,
    own: int,
    poses: Array,
    solids: Array,
    first_part: int,
    watched: Array,
    within: float,
    near: Array,
) -> int:
    """Fill `near` with the nearest pairs that are `within` that many metres; return their number.

    The first `own` capsules are the arm's, and are paired with the `watched` solids from
    `first_part` on. The others enclose a held part, and are paired with all `watched` solids.
    """
    count = 0
    for i in range(len(capsules)):
        capsule = capsules[i]
        pose = poses[capsule.body]
        start, end = place(pose, position(capsule.start)), place(pose, position(capsule.end))
        for s in range(first_part if i < own else 0, len(solids) if capsule.radius > 0.0 else 0):
            if not watched[s] or bounds_gap(start, end, solids[s]) > capsule.radius + within:
                continue
            to_axis, normal, on_axis = from_axis(start, end, WHOLE, solids[s])
            distance, slot = to_axis - capsule.radius, count
            if count == MOST_NEAR:
                slot = 0
                for k in range(count):
                    slot = k if near[k].distance > near[slot].distance else slot
            if distance < (near[slot].distance if count == MOST_NEAR else within):
                pair, count = near[slot], max(count, slot + 1)
                pair.capsule, pair.solid, pair.distance = i, s, distance
                point = subtract(on_axis, scale(normal, min(capsule.radius, max(0.0, to_axis))))
                for r in range(3):
                    pair.point[r], pair.normal[r] = point[r], normal[r]
    return count


@jit_helper
def _columns(
    first: int, count: int, bodies: Array, poses: Array, capsules: Array, pair: Array
) -> Array:
    """Return how the pair's point moves for each of the arm's `count` joints."""
    columns = np.zeros((count, 3))
    for i in range(min(count, capsules[pair.capsule].body - first + 1)):
        moved = joint_twist(bodies[first + i], poses[first + i], position(pair.point))[0]
        columns[i, 0], columns[i, 1], columns[i, 2] = moved
    return columns


@kernel
def fit_forces(
    first: int, bodies: Array, poses: Array, capsules: Array, near: Array, torques: Array
) -> None:
    """For each pair, find the force at its point that explains the arm's `torques` best.

    Where the joints leave the force open, as for a link near the base, it is along the normal.
    """
    for k in range(len(near)):
        pair, square, force = near[k], np.zeros((3, 3)), np.zeros(3)
        columns, size = _columns(first, len(torques), bodies, poses, capsules, pair), 1e-9
        for i in range(len(torques)):
            size += dot(position(columns[i]), position(columns[i]))
        for r in range(3):
            for c in range(3):
                sideways = (r == c) - pair.normal[r] * pair.normal[c]
                square[r, c] = size * (_FRICTION_COST * sideways + 1e-5 * (r == c))
                for i in range(len(torques)):
                    square[r, c] += columns[i, r] * columns[i, c]
        invert(square, 3)
        for r in range(3):
            for i in range(len(torques)):
                force[r] += dot(position(square[r]), position(columns[i])) * torques[i]
        whole, left = 1e-18, 0.0
        for i in range(len(torques)):
            whole += torques[i] ** 2
            left += (torques[i] - dot(position(columns[i]), position(force))) ** 2
        pair.force = length(position(force))
        pulling = dot(position(force), position(pair.normal)) / (pair.force + 1e-9)
        pair.misfit = math.sqrt(left / whole) + 0.5 * (1.0 + pulling)


@jit_helper
def _inverse_inertia(arm: Array, bodies: Array, poses: Array, lumps: Array) -> Array:
    inertia = np.zeros((arm.count, arm.count))
    for i in range(arm.count):
        inertia_column(arm, bodies, poses, lumps, i, inertia)
        inertia[i, i] += _ROTOR
    invert(inertia, arm.count)
    return inertia


@jit_helper
def _resistance(columns: Array, softness: Array, way: Vector) -> float:
    """Return the newtons that stop a point which moves along `way` at 1 m/s, with friction.

    `softness` takes joint torques to joint speeds, and `columns` take those to the point's.
    """
    square, along = np.zeros((3, 3)), 1e-12
    for i in range(len(columns)):
        for j in range(len(columns)):
            along += (
                softness[i, j] * dot(position(columns[i]), way) * dot(position(columns[j]), way)
            )
            for r in range(3):
                for c in range(3):
                    square[r, c] += columns[i, r] * softness[i, j] * columns[j, c]
    for r in range(3):
        square[r, r] += 0.01 * along
    invert(square, 3)
    x, y, z = position(square[0]), position(square[1]), position(square[2])
    return min(length((dot(x, way), dot(y, way), dot(z, way))), _WEDGING / along)


@jit_helper
def _touch_speed(
    columns: Array, way: Vector, yielding: Array, mobility: Array, touch: Touch
) -> float:
    """Return the speed along `way` at which neither the drives nor the arm's mass hit hard."""
    pushing = _resistance(columns, yielding, way)
    hitting = _resistance(columns, mobility, way) / _IMPACT_TIME
    force, slowest, fastest = touch
    return min(fastest, max(slowest, force / max(pushing, hitting)))


@kernel
def approach_rate(
    arms: Array,
    bodies: Array,
    poses: Array,
    lumps: Array,
    capsules: Array,
    near: Array,
    displacement: Array,
    yielding: Array,
    touch: Touch,
) -> float:
    """Return the share of the first arm's `displacement` that it may cover in a second.

    `yielding` takes joint torques to the speeds at which the drives build them up before the bound acts.
    """
    arm, rate = arms[0], math.inf
    if len(near) == 0:
        return rate
    mobility = _inverse_inertia(arm, bodies, poses, lumps)
    for k in range(len(near)):
        pair, moved = near[k], (0.0, 0.0, 0.0)
        columns = _columns(arm.first, arm.count, bodies, poses, capsules, pair)
        for i in range(arm.count):
            moved = add(moved, scale(position(columns[i]), displacement[arm.first + i]))
        way = scale(position(pair.normal), -1.0)
        closing, distance = dot(moved, way), length(moved) + 1e-12
        spare = max(0.0, pair.distance - MARGIN) / SLOWING_TIME
        if closing * rate > touch[1] + spare:
            speed = _touch_speed(columns, way, yielding, mobility, touch) + spare
            rate = min(rate, speed / closing)
        # A capsule that overlaps a part does not tell where the link inside it will touch.
        if pair.distance < 0.0 and -closing < _LEAVING * distance:
            heading = scale(moved, 1.0 / distance)
            rate = min(rate, _touch_speed(columns, heading, yielding, mobility, touch) / distance)
    return rate
