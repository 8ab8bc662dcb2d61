"""The tasks of the IK problem. Each adds a quadratic cost on an arm's joint displacement `x`.

A cost is `x'Hx / 2 + g'x`, where `H` is the `hessian` and `g` is the `gradient`.
"""

import math

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    World,
    error_cost,
    rotation_vector,
    tool_pose,
)
from aim_teleop_ros.control.ik.qp_kernel import invert
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.compiled import (
    add,
    cross,
    dot,
    inverse,
    jit_helper,
    multiply,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, length, orientation, position

# A request is a goal's position and quaternion, its linear and angular speed limits, and the weights
# of errors along the goal's z axis, across it, about it and in tilt. A speed of 0 means no goal.
REQUEST = 13
MAX_ERROR = 0.06  # m; a far goal is clamped to this, so that the arm comes to rest at full stretch
MAX_TURN_ERROR = 0.3  # rad
ERROR_TIME = 0.1  # s; at low speeds the clamp is this much travel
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


@jit_helper
def _at_most(v: Vector, limit: float) -> Vector:
    return scale(v, limit / max(length(v), limit))


@jit_helper
def _set_rows(
    arm: Array, row: int, error: Vector, most: float, axis: Vector, along: float, across: float
) -> None:
    """Set three rows of the error from `row` on, with their weights along `axis` and across it."""
    if along == across:
        error = _at_most(error, most)
    else:
        axial = scale(axis, dot(error, axis))
        error = add(_at_most(axial, most), _at_most(subtract(error, axial), most))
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
def aim_tool(number: int, request: Array, world: World) -> None:
    """Set an arm's error and weights for `request`, which is laid out as `REQUEST` says."""
    arm, goal_p, goal_wxyz = world.arms[number], position(request), orientation(request)
    was_following = arm.mode != HOLD
    arm.linear_speed, arm.angular_speed = request[7], request[8]
    p, wxyz = tool_pose(arm, world.poses)
    offset, error = subtract(goal_p, p), rotation_vector(multiply(goal_wxyz, inverse(wxyz)))
    from_base = length(subtract(goal_p, position(world.poses[arm.first])))
    arm.beyond_reach = from_base > arm.reach
    arm.distance, arm.angle = length(offset), length(error)
    way = axis = rotate(goal_wxyz, (0.0, 0.0, 1.0))
    turn = (TURN_WEIGHT + FAR_TURN_WEIGHT * min(1.0, arm.distance / FAR)) * arm.reach
    along, across, spin, tilt = request[9], request[10], request[11], request[12]
    if arm.count < 6:  # With fewer than six joints, position comes before any orientation.
        # Into an obstacle it pulls no harder than six joints do, or it would tilt far to gain little.
        way, depth = _blocked_way(number, arm, world.capsules, world.pairs, offset)
        along, across = min(HELD, math.sqrt(max(1.0, MAX_ERROR / (depth + 1e-9)))), HELD
        spin, tilt = math.sqrt(spin), math.sqrt(tilt)
    _set_rows(arm, 0, offset, min(MAX_ERROR, arm.linear_speed * ERROR_TIME), way, along, across)
    most = min(MAX_TURN_ERROR, arm.angular_speed * ERROR_TIME)
    _set_rows(arm, 3, error, most, axis, turn * spin, turn * tilt)

    goal_moved = subtract(goal_p, position(arm.goal))
    goal_turned = rotation_vector(multiply(goal_wxyz, inverse(orientation(arm.goal))))
    along_error = dot(goal_moved, offset) + turn**2 * dot(goal_turned, error)
    whole_error = arm.distance**2 + turn**2 * dot(error, error) + 1e-18
    arm.receded = max(0.0, along_error / whole_error) if was_following else 0.0
    arm.goal_step = length(goal_moved) + TURN_WEIGHT * arm.reach * length(goal_turned)
    if not was_following:
        arm.patience = arm.still_for = arm.bend = 0.0
        arm.hindered = arm.passing = 0
    for i in range(7):
        arm.goal[i] = request[i]


@jit_helper
def add_tool_task(arm: Array, hessian: Array, gradient: Array) -> None:
    """Add the weighted error of the arm's tool."""
    n, jacobian = arm.count, arm.jacobian
    force, torque = position(arm.pull), (arm.pull[3], arm.pull[4], arm.pull[5])
    for i in range(n):
        axis = (jacobian[3, i], jacobian[4, i], jacobian[5, i])
        for r in range(6):
            weighted = 0.0
            for c in range(r - r % 3, r - r % 3 + 3):
                weighted += arm.weights[r, c] * jacobian[c, i]
            gradient[i] -= weighted * arm.error[r]
            for j in range(n):
                hessian[i, j] += weighted * jacobian[r, j]
        # An error that cannot be closed bends the cost. Without that term the arm would chatter.
        for j in range(i, n):
            moved = cross(axis, (jacobian[0, j], jacobian[1, j], jacobian[2, j]))
            turned = cross(axis, (jacobian[3, j], jacobian[4, j], jacobian[5, j]))
            bend = abs(dot(force, moved)) + abs(dot(torque, turned))
            hessian[i, i] += bend
            hessian[j, j] += bend if j > i else 0.0


@jit_helper
def add_damping_task(arm: Array, hessian: Array, scratch: Array) -> None:
    """Damp the arm's joints, but only along directions that are near singular.

    `(near * inverse(J'J + near))^2` is 1 along a singular direction, and falls with the fourth power
    of the singular value.
    """
    n, jacobian = arm.count, arm.jacobian
    turn, near = (TURN_WEIGHT * arm.reach) ** 2, (NEAR_SINGULAR * arm.reach) ** 2
    for i in range(n):
        for j in range(i + 1):
            total = near if i == j else 0.0
            for r in range(6):
                total += jacobian[r, i] * jacobian[r, j] * (1.0 if r < 3 else turn)
            scratch[i, j] = scratch[j, i] = total
    invert(scratch, n)
    size = error_cost(arm, position(arm.error), (arm.error[3], arm.error[4], arm.error[5]))
    # A goal that stands still cannot whip the arm round, so the damping eases off.
    size *= min(1.0, max(EASED, (EASING[1] - arm.still_for) / (EASING[1] - EASING[0])))
    lost = 0.0
    for i in range(n):
        for j in range(n):
            selected = 0.0
            for k in range(n):
                selected += scratch[i, k] * scratch[k, j]
            hessian[i, j] += (DAMPING * size + 1e-3 * near) * selected * near * near
            lost += selected * near * near if i == j else 0.0
    arm.singular = lost > max(0, n - 6) + 0.3
