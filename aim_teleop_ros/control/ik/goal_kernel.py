"""Where one arm's joints should go: the QP.

The QP finds the joint displacement that best closes the tool's error, inside the joint limits and
without closing in on any obstacle. How fast to go there is limiter_kernel's business.
"""

import math

from aim_teleop_ros.control.ik.arm_kernel import (
    FREE,
    HOLD,
    INSERT,
    error_cost,
    rotation_vector,
    set_jacobian,
    tool_pose,
)
from aim_teleop_ros.control.ik.restraint_kernel import spare_the_wrist
from aim_teleop_ros.geometry import Quaternion, Vector
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.compiled import (
    add,
    cross,
    dot,
    inverse,
    jit_helper,
    kernel,
    multiply,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import (
    Array,
    joint_twist,
    length,
    orientation,
    position,
)

LEASH = 0.06  # m; a far goal is pulled in to this, so that the arm comes to rest at full stretch
LEASH_TURN = 0.3  # rad
LEASH_TIME = 0.1  # s; at low speeds the leash is this much travel
TRUST = 0.5  # rad; no joint is asked to go further than the Jacobian can speak for
HELD = 30.0  # weight of what a mode holds, over what it follows
TURN_WEIGHT = 0.12  # a radian counts as this share of the arm's reach
# More is added as the goal gets FAR, or the pull toward it would straighten the wrist into its
# singularity, from which it may come back flipped.
FAR_TURN_WEIGHT = 0.25
FAR = 0.2  # m
NEAR_SINGULAR = 0.02  # singular value, as a share of the reach, at which damping sets in
DAMPING = 60.0  # per squared error; bounds the joint step along a singular direction
EASED, EASING = 0.15, (0.15, 0.55)  # it falls to this share, between those seconds of a still goal
_AT_CLEARANCE = 0.005  # m beyond the clearance, within which a pair may block the hand
PUSH_OUT = 0.0007  # m; the most that a pair inside the clearance is pushed apart in one step


@jit_helper
def _at_most(v: Vector, limit: float) -> Vector:
    return scale(v, limit / max(length(v), limit))


@jit_helper
def _set_task(
    arm: Array, row: int, error: Vector, leash: float, axis: Vector, along: float, across: float
) -> None:
    """Rows `row` to `row` + 2 of the error, and their weights along `axis` and across it."""
    if along == across:
        error = _at_most(error, leash)
    else:
        axial = scale(axis, dot(error, axis))
        error = add(_at_most(axial, leash), _at_most(subtract(error, axial), leash))
    for i in range(3):
        arm.error[row + i] = error[i]
        for j in range(3):
            arm.weights[row + i, row + j] = (along * along - across * across) * axis[i] * axis[j]
        arm.weights[row + i, row + i] += across * across


@jit_helper
def _blocked_way(
    number: int, arm: Array, capsules: Array, pairs: Array, error: Vector
) -> tuple[Vector, float]:
    """Return the normal of whatever blocks the hand most, and how far beyond that the goal is."""
    way, depth = (0.0, 0.0, 1.0), 0.0
    for k in range(len(pairs)):
        pair, room = pairs[k], pairs[k].distance - CLEARANCE
        is_hand = capsules[pair.first].body == arm.first + arm.count - 1
        if room < _AT_CLEARANCE and is_hand and pair.second_arm != number:
            beyond = -dot(position(pair.normal), error) - room
            if beyond > depth:
                way, depth = position(pair.normal), beyond
    return way, depth


@jit_helper
def invert(m: Array, n: int) -> None:
    """In place, for a positive definite matrix, which needs no pivoting."""
    for k in range(n):
        pivot = 1.0 / m[k, k]
        m[k, k] = 1.0
        for j in range(n):
            m[k, j] *= pivot
        for i in range(n):
            if i != k:
                factor, m[i, k] = m[i, k], 0.0
                for j in range(n):
                    m[i, j] -= factor * m[k, j]


@jit_helper
def _set_cost(arm: Array, hessian: Array, gradient: Array, scratch: Array) -> None:
    n, jacobian = arm.count, arm.jacobian
    turn, near = (TURN_WEIGHT * arm.reach) ** 2, (NEAR_SINGULAR * arm.reach) ** 2
    for i in range(n):
        gradient[i] = 0.0
        for j in range(n):
            hessian[i, j] = 0.0
            scratch[i, j] = near if i == j else 0.0
        for r in range(6):
            weighted = 0.0
            for c in range(6):
                weighted += arm.weights[r, c] * jacobian[c, i]
            gradient[i] -= weighted * arm.error[r]
            for j in range(n):
                hessian[i, j] += weighted * jacobian[r, j]
                scratch[i, j] += jacobian[r, i] * jacobian[r, j] * (1.0 if r < 3 else turn)

    # Selective damping. (near * inverse(J'J + near))^2 is 1 along a singular direction and falls
    # with the fourth power of the singular value, so the other directions are left alone.
    invert(scratch, n)
    size = error_cost(arm, position(arm.error), (arm.error[3], arm.error[4], arm.error[5]))
    # A goal that stands still cannot whip the arm round, and time is short.
    size *= min(1.0, max(EASED, (EASING[1] - arm.still_for) / (EASING[1] - EASING[0])))
    lost = 0.0
    for i in range(n):
        for j in range(n):
            selected = 0.0
            for k in range(n):
                selected += scratch[i, k] * scratch[k, j] * near * near
            hessian[i, j] += (DAMPING * size + 1e-3 * near) * selected
            lost += selected if i == j else 0.0
    arm.singular = lost > max(0, n - 6) + 0.3

    # An error that cannot be closed bends the cost. Without that term the arm would chatter.
    force, torque = (arm.pull[0], arm.pull[1], arm.pull[2]), (arm.pull[3], arm.pull[4], arm.pull[5])
    for i in range(n):
        axis = (jacobian[3, i], jacobian[4, i], jacobian[5, i])
        for j in range(i, n):
            moved = cross(axis, (jacobian[0, j], jacobian[1, j], jacobian[2, j]))
            turned = cross(axis, (jacobian[3, j], jacobian[4, j], jacobian[5, j]))
            bend = abs(dot(force, moved)) + abs(dot(torque, turned))
            hessian[i, i] += bend
            hessian[j, j] += bend if j > i else 0.0


@jit_helper
def _set_constraints(
    number: int,
    arms: Array,
    bodies: Array,
    poses: Array,
    capsules: Array,
    pairs: Array,
    rows: Array,
    lower: Array,
) -> int:
    """A row for each obstacle within reach of this step; returns how many."""
    arm, count = arms[number], 0
    first, n = arm.first, arm.count
    for k in range(len(pairs)):
        pair = pairs[k]
        if pair.distance > 0.15 or (pair.first_arm != number and pair.second_arm != number):
            continue
        normal = position(pair.normal)
        for i in range(n):
            body, rate = first + i, 0.0
            if pair.first_arm == number and body <= capsules[pair.first].body:
                rate += dot(
                    normal, joint_twist(bodies[body], poses[body], position(pair.first_point))[0]
                )
            if pair.second_arm == number and body <= capsules[pair.second].body:
                rate -= dot(
                    normal, joint_twist(bodies[body], poses[body], position(pair.second_point))[0]
                )
            rows[count, i] = rate
        room = pair.distance - CLEARANCE
        other = pair.second_arm if pair.first_arm == number else pair.first_arm
        if other >= 0 and other != number and arms[other].mode != HOLD:
            room /= 2.0  # Each arm may take half, and so neither pushes the other off its target.
        # An arm that starts deep inside the clearance may leave, but is not thrown out.
        lower[n + count] = min(-room, PUSH_OUT) if room > -0.002 else 0.0
        count += 1
    return count


@jit_helper
def _set_jacobian_and_bounds(
    arm: Array, bodies: Array, q: Array, poses: Array, lower: Array, upper: Array
) -> None:
    set_jacobian(arm, bodies, poses)
    for i in range(arm.count):
        body, at = bodies[arm.first + i], q[arm.first + i]
        lower[i] = min(max(body.lower - at, -TRUST), TRUST)
        upper[i] = max(min(body.upper - at, TRUST), -TRUST)


@kernel
def build_constraints(
    number: int,
    arms: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    capsules: Array,
    pairs: Array,
    rows: Array,
    lower: Array,
    upper: Array,
) -> int:
    """Pose only the constraints of arm `number`'s QP, and return the number of rows."""
    _set_jacobian_and_bounds(arms[number], bodies, q, poses, lower, upper)
    return _set_constraints(number, arms, bodies, poses, capsules, pairs, rows, lower)


@kernel
def build_qp(
    number: int,
    mode: int,
    goal_p: Vector,
    goal_wxyz: Quaternion,
    linear_speed: float,
    angular_speed: float,
    arms: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    capsules: Array,
    pairs: Array,
    hessian: Array,
    gradient: Array,
    rows: Array,
    lower: Array,
    upper: Array,
    scratch: Array,
    displacement: Array,
) -> int:
    """Pose arm `number`'s QP, in daqp's form: bounds on the joints first, then on the rows.

    If no constraint binds, the answer is put in `displacement` and -1 is returned. Otherwise the
    number of rows is.
    """
    arm = arms[number]
    first, n = arm.first, arm.count
    was_following = arm.mode != HOLD
    arm.mode, arm.linear_speed, arm.angular_speed = mode, linear_speed, angular_speed
    p, wxyz = tool_pose(arm, poses)
    _set_jacobian_and_bounds(arm, bodies, q, poses, lower, upper)
    arm.beyond_reach = length(subtract(goal_p, position(poses[first]))) > arm.reach
    arm.distance = length(subtract(goal_p, p))

    axis = rotate(goal_wxyz, (0.0, 0.0, 1.0))
    turn = (TURN_WEIGHT + FAR_TURN_WEIGHT * min(1.0, arm.distance / FAR)) * arm.reach
    held = 1.0 if mode == FREE else HELD
    # With fewer than six joints, position comes before any orientation.
    tilt, across = (held, held) if n >= 6 else (math.sqrt(held), HELD)
    way, along, leash = (
        axis,
        1.0 if mode == INSERT else across,
        min(LEASH, linear_speed * LEASH_TIME),
    )
    if n < 6:
        # Into an obstacle, it pulls no harder than six joints do, or it would tilt far to gain little.
        way, depth = _blocked_way(number, arm, capsules, pairs, subtract(goal_p, p))
        along = min(HELD, math.sqrt(max(1.0, LEASH / (depth + 1e-9))))
    _set_task(arm, 0, subtract(goal_p, p), leash, way, along, across)
    error = rotation_vector(multiply(goal_wxyz, inverse(wxyz)))
    _set_task(arm, 3, error, min(LEASH_TURN, angular_speed * LEASH_TIME), axis, turn, turn * tilt)
    goal_moved = subtract(goal_p, position(arm.goal))
    goal_turned = rotation_vector(multiply(goal_wxyz, inverse(orientation(arm.goal))))
    along_error = dot(goal_moved, subtract(goal_p, p)) + turn**2 * dot(goal_turned, error)
    whole_error = arm.distance**2 + turn**2 * dot(error, error) + 1e-18
    arm.receded = max(0.0, along_error / whole_error) if was_following else 0.0
    arm.angle = length(error)
    arm.goal_step = length(goal_moved) + TURN_WEIGHT * arm.reach * length(goal_turned)
    if not was_following:
        arm.patience = arm.still_for = arm.bend = 0.0
        arm.hindered = arm.passing = 0
    if n == 6:
        spare_the_wrist(arm, bodies, q, lower, upper)
    arm.goal[0], arm.goal[1], arm.goal[2] = goal_p
    arm.goal[3], arm.goal[4], arm.goal[5], arm.goal[6] = goal_wxyz
    _set_cost(arm, hessian, gradient, scratch)
    count = _set_constraints(number, arms, bodies, poses, capsules, pairs, rows, lower)

    for i in range(n):
        for j in range(n):
            scratch[i, j] = hessian[i, j]
    invert(scratch, n)
    feasible = True
    for i in range(n):
        step = 0.0
        for j in range(n):
            step -= scratch[i, j] * gradient[j]
        displacement[first + i] = step
        feasible = feasible and lower[i] <= step <= upper[i]
        upper[i] = max(upper[i], lower[i])
    for k in range(count):
        opening = 0.0
        for i in range(n):
            opening += rows[k, i] * displacement[first + i]
        feasible = feasible and opening >= lower[n + k]
    return -1 if feasible else count
