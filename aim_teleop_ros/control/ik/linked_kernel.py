"""The QP of linked hands, whose variables move both tools as one rigid body.

Three variables translate the pair. The fourth turns it toward its goal, and about no other axis. So at a
limit the pair may slide, but it never tilts to get further.
"""

import math

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import (
    MAX_JOINTS,
    POSE,
    World,
    measure_world,
    rotation_vector,
    set_jacobian,
    shoulder_and_wrist,
    tool_pose,
    tool_twist,
)
from aim_teleop_ros.control.ik.limits_kernel import UNBOUNDED
from aim_teleop_ros.control.ik.qp_kernel import Problems, clear_cost, solve_as_before
from aim_teleop_ros.control.ik.reduced_kernel import (
    SHARED_SOURCES,
    add_arm_limits,
    add_motion,
    add_row,
    add_squares,
    note_miss,
    project,
    set_inverse,
)
from aim_teleop_ros.control.ik.task_kernel import ERROR_TIME, TURN_WEIGHT, aim_tool
from aim_teleop_ros.geometry import Quaternion, Vector
from aim_teleop_ros.robot.compiled import (
    add,
    cross,
    dot,
    inverse,
    jit_helper,
    kernel,
    lerp,
    multiply,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, length, orientation, position

VARIABLES = 4
OWN_SOURCES = 4  # a stretch and a contact for each arm
# A contact keeps the product of its `normal` and the arm's displacement within its `room`.
CONTACT = np.dtype([("normal", "f8", MAX_JOINTS), ("room", "f8")])
LONGEST = 0.975  # of an arm's span; nearer to full stretch it could not keep in step
JOINT_SPEED = 1.2  # rad/s; braking from more would bend the tools' paths apart
_PACE = 0.8  # of the speed limits; at the very limit, feed-forward would come and go
_CORRECTION_RATE = 30.0  # 1/s at which an error in the relative pose is closed
LINKED_DAMPING = 0.002
_RIGID = 3000.0  # the weight of motion that only one arm can make


@jit_helper
def _relative_error(world: World, requests: Array) -> tuple[Vector, Vector]:
    """Return how the second tool must move and turn to stand to the first as their goals do."""
    p, wxyz = tool_pose(world.arms[0], world.poses)
    other_p, other_wxyz = tool_pose(world.arms[1], world.poses)
    turn: Quaternion = multiply(wxyz, inverse(orientation(requests[0])))
    at = add(p, rotate(turn, subtract(position(requests[1]), position(requests[0]))))
    wanted = multiply(turn, orientation(requests[1]))
    return subtract(at, other_p), rotation_vector(multiply(wanted, inverse(other_wxyz)))


@jit_helper
def _add_stretch_limit(
    number: int, world: World, middle: Vector, axis: Vector, problems: Problems
) -> None:
    arm = world.arms[number]
    shoulder, wrist = shoulder_and_wrist(arm, world.poses)
    stretch = length(subtract(wrist, shoulder))
    way = scale(subtract(wrist, shoulder), 1.0 / stretch)
    source = SHARED_SOURCES + len(world.pairs) + number
    row = problems.rows[
        0, add_row(problems, source, -UNBOUNDED, max(0.0, LONGEST * arm.span - stretch))
    ]
    row[0], row[1], row[2] = way
    row[3] = dot(way, cross(axis, subtract(wrist, middle)))


@kernel
def build_linked(
    requests: Array,
    world: World,
    problems: Problems,
    basis: Array,
    scratch: Array,
    extra_speeds: Array,
    dt: float,
) -> None:
    """Build the QP toward both poses in `requests`, and correct the relative pose by `extra_speeds`."""
    arms, square, misses = world.arms, scratch[:6], scratch[6:]
    measure_world(world)
    middle = lerp(tool_pose(arms[0], world.poses)[0], tool_pose(arms[1], world.poses)[0], 0.5)
    offset = subtract(lerp(position(requests[0]), position(requests[1]), 0.5), middle)
    apart, twisted = _relative_error(world, requests)
    now = tool_pose(arms[0], world.poses)[1]
    turn = rotation_vector(multiply(orientation(requests[0]), inverse(now)))
    axis = scale(turn, 1.0 / max(length(turn), 1e-12))
    # Both errors are clamped by one share, so that the pair heads straight for its goal.
    seconds = max(length(offset) / requests[0, 7], length(turn) / requests[0, 8])
    share = ERROR_TIME / max(seconds, ERROR_TIME)
    offset, angle = scale(offset, share), length(turn) * share

    hessian, gradient = problems.hessian[0], problems.gradient[0]
    clear_cost(problems, 0)
    for v in range(VARIABLES):
        hessian[v, v] = 1.0 if v < 3 else (TURN_WEIGHT * arms[0].reach) ** 2
        gradient[v] = -hessian[v, v] * (offset[v] if v < 3 else angle)
        problems.lower[0, v], problems.upper[0, v] = (-1.0, 1.0) if v < 3 else (0.0, angle)
        for i in range(basis.shape[1]):
            basis[v, i] = 0.0
    problems.row_count[0] = VARIABLES
    for number in range(2):
        arm = arms[number]
        set_jacobian(arm.jacobian, arm, world.bodies, world.poses)
        aim_tool(number, requests[number], world)
        arm.mode, arm.singular = POSE, 0
        swung = cross(axis, subtract(tool_pose(arm, world.poses)[0], middle))
        arm.error[0], arm.error[1], arm.error[2] = add(offset, scale(swung, angle))
        arm.error[3], arm.error[4], arm.error[5] = scale(axis, angle)
        set_inverse(arm, LINKED_DAMPING, square)
        for v in range(VARIABLES):
            moved = swung if v == 3 else (1.0 * (v == 0), 1.0 * (v == 1), 1.0 * (v == 2))
            turned = scale(axis, 1.0 * (v == 3))
            add_motion(arm, square, moved, turned, basis[v])
            note_miss(arm, moved, turned, basis[v], misses[v])
        add_squares(misses, VARIABLES, 0, 6, _RIGID, hessian)
        if number:
            rate = min(_CORRECTION_RATE, 0.5 / dt)
            add_motion(arm, square, scale(apart, rate), scale(twisted, rate), extra_speeds)
        _add_stretch_limit(number, world, middle, axis, problems)
    add_arm_limits(world, arms[0].first, basis, VARIABLES, scratch[0], problems)


@kernel
def solve_linked(
    contacts: Array, world: World, problems: Problems, basis: Array, solution: Array
) -> bool:
    """Add the `contacts` that have any, and return whether `solution` is the optimum."""
    for number in range(2):
        arm, contact = world.arms[number], contacts[number]
        if contact.room < math.inf:
            source = SHARED_SOURCES + len(world.pairs) + 2 + number
            row = problems.rows[0, add_row(problems, source, -UNBOUNDED, contact.room)]
            project(basis, VARIABLES, arm.first, contact.normal, arm.count, row)
            contact.room = math.inf
    return solve_as_before(problems, 0, VARIABLES, solution)


@kernel
def spread_linked(arms: Array, basis: Array, solution: Array, displacement: Array) -> None:
    """Put the joint motion of the pair's `solution` in `displacement`."""
    for number in range(2):
        arm, longest = arms[number], 1e-12
        for i in range(arm.first, arm.first + arm.count):
            displacement[i] = 0.0
            for v in range(VARIABLES):
                displacement[i] += solution[v] * basis[v, i]
            longest = max(longest, abs(displacement[i]))
        moved, turned = tool_twist(arm.jacobian, arm, displacement)
        seconds = max(length(moved) / arm.linear_speed, length(turned) / arm.angular_speed) / _PACE
        rate = 1.0 / max(seconds, longest / JOINT_SPEED)
        arm.top_rate = min(arm.top_rate if arm.top_rate > 0.0 else math.inf, rate)
