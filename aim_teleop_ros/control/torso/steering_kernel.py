"""The QP that steers the torso. Its motion is in the null space of the tools, so it never moves them.

The variables are the torso's joints, and then two slacks for each arm: the metres by which it would still
be stretched too far, and by which a joint would still be too near its limit. Each of those measures has
two thresholds. The torso relieves an arm that is past the outer one, and returns toward its resting
posture only as far as the inner one. Between the two it stays, so it does not hunt.
"""

import math

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    JOINTS,
    MAX_JOINTS,
    POSE,
    World,
    measure_world,
    set_jacobian,
    shoulder_and_wrist,
    tool_pose,
)
from aim_teleop_ros.control.ik.limits_kernel import UNBOUNDED
from aim_teleop_ros.control.ik.linked_kernel import LINKED_DAMPING
from aim_teleop_ros.control.ik.qp_kernel import Problems, clear_cost, solve_as_before
from aim_teleop_ros.control.ik.reduced_kernel import (
    SHARED_SOURCES,
    add_arm_limits,
    add_motion,
    add_row,
    add_squares,
    note_miss,
    set_inverse,
)
from aim_teleop_ros.control.ik.torso_kernel import (
    carried_twist,
    frame_origin,
    limit_count,
    limit_room,
)
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.clearance_kernel import NEAR
from aim_teleop_ros.robot.compiled import (
    add,
    dot,
    inverse,
    jit_helper,
    kernel,
    multiply,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, length, orientation, position

ASSIST, JOG, POSTURE = range(3)  # the tasks
IDLE, SOLVED, UNSOLVED = range(3)  # what `build_steering` returns

STEERING = np.dtype(
    [
        ("task", "i8"),
        ("goal", "f8", MAX_JOINTS),  # the posture to go to, or to rest in
        ("goal_speed", "f8"),  # at which that moves, as a share of the top speed
        ("lift", "f8"),
        ("turn", "f8"),
        ("is_linked", "i8"),
        ("pace", "f8"),  # the share of its top speed that the torso may use
        ("bounds", "f8", (MAX_JOINTS, 2)),  # that keep each joint near its measured position
    ]
)
OWN_SOURCES = 2 * (2 + MAX_JOINTS)

STRETCHED = (0.9, 0.95)  # the inner and the outer threshold, as shares of an arm's span
CRAMPED = (0.15, 0.04)  # likewise, in rad from a joint's limit
STRAIGHT = (0.975, 0.995)  # shares of the span over which an arm begins to be carried to its goal
RATE = 5.0  # 1/s; the share of its solution that the torso covers in a second
_MOST_EXCESS = 0.06  # m that one solution sets out to relieve
_RETURN_STEP = 0.15  # rad toward the resting posture that one solution asks for
_TRUST_REGION = 0.3  # rad
_LEVER = 0.5  # m that a radian of the torso counts as; for a joint of an arm, half that
_RELIEF, _ARM_MOTION, _TOOL_MOTION, _HELD = 200.0, 0.003, 1000.0, 3000.0  # weights
_DAMPING = 0.008
_TOP = 0.9  # the share of each speed limit that the torso aims for
_ARMS_SHARE = 0.5  # of their joints' speeds, which they may spend on keeping the tools still
_LINKED_SHARES = (0.55, 0.17)  # those two for linked hands, which a long stop would bend apart
_SPEEDING_TIME = 0.3  # s from rest to its top speed
_STOPPING_TIME = 0.15  # s from its top speed to rest at a posture


@jit_helper
def _lever(body: Array) -> float:
    return 1.0 if body.slides else _LEVER


@jit_helper
def _stretch_at_goal(arm: Array, poses: Array) -> tuple[float, Vector]:
    """Return the metres and the direction from the shoulder to where the goal puts the wrist."""
    shoulder, wrist = shoulder_and_wrist(arm, poses)
    if arm.mode == POSE:
        p, wxyz = tool_pose(arm, poses)
        turn = multiply(orientation(arm.goal), inverse(wxyz))
        wrist = add(position(arm.goal), rotate(turn, subtract(wrist, p)))
    stretch = length(subtract(wrist, shoulder))
    return stretch, scale(subtract(wrist, shoulder), 1.0 / stretch)


@jit_helper
def _spare(world: World, i: int) -> tuple[float, float]:
    """Return how far joint `i` is from its nearer limit, and the sign of a motion toward that."""
    above, below = world.bodies[i].upper - world.q[i], world.q[i] - world.bodies[i].lower
    return min(above, below), 1.0 if above < below else -1.0


@jit_helper
def _has_work(steering: Array, world: World) -> bool:
    """Return whether an assisting torso is away from its resting posture, or an arm needs it."""
    torso = world.torso[0]
    for v in range(torso.count):
        if abs(steering.goal[v] - world.q[torso.first + v]) > 1e-3:
            return True
    for number in range(len(world.arms)):
        arm = world.arms[number]
        if arm.mode == POSE:
            if _stretch_at_goal(arm, world.poses)[0] > STRETCHED[1] * arm.span:
                return True
            for i in range(arm.first, arm.first + arm.count - 1):
                if _spare(world, i)[0] < CRAMPED[1]:
                    return True
    return False


@jit_helper
def _keep_tool(
    number: int, steering: Array, world: World, problems: Problems, basis: Array, scratch: Array
) -> None:
    """Add to `basis` how an arm keeps its tool still, with the costs and the limit of that."""
    arm, torso, poses = world.arms[number], world.torso[0], world.poses
    square, misses, n = scratch[:6], scratch[6:], torso.count
    if arm.mode == HOLD:
        set_jacobian(arm, world.bodies, poses)
    shoulder, wrist = shoulder_and_wrist(arm, poses)
    stretch, tool = length(subtract(wrist, shoulder)), tool_pose(arm, poses)[0]
    way, carried = scale(subtract(wrist, shoulder), 1.0 / stretch), 0.0
    # An arm that is straight, and short of its goal, has nothing to gain by bending.
    if steering.task != JOG and not steering.is_linked:
        straight = (stretch / arm.span - STRAIGHT[0]) / (STRAIGHT[1] - STRAIGHT[0])
        short = (_stretch_at_goal(arm, poses)[0] - stretch) / 0.01
        carried = min(1.0, max(0.0, min(straight, short)))
    set_inverse(
        arm, LINKED_DAMPING if steering.is_linked else _DAMPING * (1.0 + 3.0 * carried), square
    )
    longest = STRETCHED[1] if steering.task == JOG else STRAIGHT[0 if steering.is_linked else 1]
    source = SHARED_SOURCES + len(world.pairs) + number * (2 + MAX_JOINTS)
    row = problems.rows[
        0, add_row(problems, source, -UNBOUNDED, max(0.0, longest * arm.span - stretch))
    ]
    for v in range(n):
        body, pose = world.bodies[torso.first + v], poses[torso.first + v]
        moved, turned = joint_twist(body, pose, tool)
        onward = dot(way, joint_twist(body, pose, shoulder)[0])
        moved, turned = subtract(scale(way, carried * onward), moved), scale(turned, -1.0)
        add_motion(arm, square, moved, turned, basis[v])
        note_miss(arm, moved, turned, basis[v], misses[v])
        row[v] = (carried - 1.0) * onward
    if steering.task != POSTURE:
        add_squares(misses, n, 0, 6, _TOOL_MOTION * (1.0 - carried) ** 2, problems.hessian[0])
    if steering.task == ASSIST:
        add_squares(basis, n, arm.first, arm.first + arm.count, _ARM_MOTION, problems.hessian[0])


@jit_helper
def _add_relief(number: int, world: World, problems: Problems, basis: Array) -> None:
    """Add the limits that keep an arm comfortable, each of which gives way by one of its slacks."""
    arm, torso, hessian = world.arms[number], world.torso[0], problems.hessian[0]
    slack = torso.count + 2 * number
    source = SHARED_SOURCES + len(world.pairs) + number * (2 + MAX_JOINTS) + 1
    stretch, way = _stretch_at_goal(arm, world.poses)
    allowed = min(STRETCHED[1] * arm.span, max(STRETCHED[0] * arm.span, stretch))
    excess = min(_MOST_EXCESS, stretch - allowed)
    row = problems.rows[0, add_row(problems, source, -UNBOUNDED, -excess)]
    shoulder = shoulder_and_wrist(arm, world.poses)[0]
    row[slack] = -1.0
    for v in range(torso.count):
        i = torso.first + v
        row[v] = -dot(way, joint_twist(world.bodies[i], world.poses[i], shoulder)[0])
    most = excess
    for j in range(arm.count - 1):  # The last joint only spins the tool, which is no cause to lean.
        spare, sign = _spare(world, arm.first + j)
        excess = max(CRAMPED[1], min(CRAMPED[0], spare)) - spare
        if arm.mode == POSE and spare < 0.25 * CRAMPED[1]:  # The limit holds the tool back.
            excess += min(0.1, arm.angle + arm.distance / _LEVER) * (1.0 - 4.0 * spare / CRAMPED[1])
        if excess > -2.0 * _TRUST_REGION:
            row = problems.rows[
                0, add_row(problems, source + 1 + j, -UNBOUNDED, -excess * _LEVER / 2.0)
            ]
            row[slack + 1], most = -1.0, max(most, excess * _LEVER / 2.0)
            for v in range(torso.count):
                row[v] = sign * basis[v, arm.first + j] * _LEVER / 2.0
    # An excess that cannot be relieved bends the cost. Without that term the torso would chatter.
    for v in range(torso.count):
        hessian[v, v] += (
            _RELIEF * max(0.0, most) * _LEVER * (1 - world.bodies[torso.first + v].slides)
        )


@jit_helper
def _add_jog(steering: Array, world: World, problems: Problems, twists: Array) -> None:
    """Add the task of raising the torso's frame and turning it about its own z axis, and nothing else."""
    torso, poses = world.torso[0], world.poses
    turn = multiply(orientation(poses[torso.first + torso.count - 1]), orientation(torso.frame))
    lift = steering.lift * _TOP * torso.linear_speed / RATE
    swing = steering.turn * _TOP * torso.angular_speed * _LEVER / RATE
    for v in range(torso.count):
        i = torso.first + v
        moved, turned = joint_twist(world.bodies[i], poses[i], frame_origin(torso, poses))
        row, turned = twists[v], scale(rotate(inverse(turn), turned), _LEVER)
        row[0], row[1], row[2], row[3] = moved[0], moved[1], turned[0], turned[1]
        row[4], row[5] = moved[2], turned[2]
        problems.gradient[0, v] -= row[4] * lift + row[5] * swing
        problems.hessian[0, v, v] += 3e-4 * _lever(world.bodies[i]) ** 2
    add_squares(twists, torso.count, 0, 4, _HELD, problems.hessian[0])
    add_squares(twists, torso.count, 4, 5, 1.0 if lift else _HELD, problems.hessian[0])
    add_squares(twists, torso.count, 5, 6, 1.0 if swing else _HELD, problems.hessian[0])


@jit_helper
def _add_posture(steering: Array, world: World, problems: Problems) -> None:
    torso, furthest = world.torso[0], _RETURN_STEP
    for v in range(torso.count):
        furthest = max(furthest, abs(steering.goal[v] - world.q[torso.first + v]))
    for v in range(torso.count):
        weight, away = (
            _lever(world.bodies[torso.first + v]) ** 2,
            world.q[torso.first + v] - steering.goal[v],
        )
        problems.hessian[0, v, v] += weight
        problems.gradient[0, v] += weight * away * _RETURN_STEP / furthest


@jit_helper
def _add_torso_limits(world: World, problems: Problems) -> None:
    torso, first = world.torso[0], SHARED_SOURCES + len(world.pairs) + OWN_SOURCES
    for v in range(torso.count):
        body, at = world.bodies[torso.first + v], world.q[torso.first + v]
        problems.lower[0, v] = min(0.0, max(body.lower - at, -_TRUST_REGION))
        problems.upper[0, v] = max(0.0, min(body.upper - at, _TRUST_REGION))
    for k in range(limit_count(torso, world.capsules)):
        room, body, point, way = limit_room(k, torso, world.capsules, world.solids, world.poses)
        if room < 2.0 * NEAR:
            row = problems.rows[0, add_row(problems, first + k, min(-room, 0.0005), UNBOUNDED)]
            while body >= torso.first:
                if body < torso.first + torso.count:
                    moved = joint_twist(world.bodies[body], world.poses[body], point)[0]
                    row[body - torso.first] = dot(way, moved)
                body = world.bodies[body].parent


@kernel
def build_steering(
    records: Array, world: World, problems: Problems, basis: Array, scratch: Array, solution: Array
) -> int:
    """Build the QP for the task in the one record of `records`, and try to put its optimum in `solution`."""
    steering, torso = records[0], world.torso[0]
    if steering.task == ASSIST and not _has_work(steering, world):
        return IDLE
    measure_world(world)
    clear_cost(problems, 0)
    problems.row_count[0] = len(solution)
    for v in range(torso.count):
        for i in range(basis.shape[1]):
            basis[v, i] = i == torso.first + v
    for v in range(torso.count, len(solution)):
        problems.hessian[0, v, v], problems.lower[0, v], problems.upper[0, v] = _RELIEF, -1.0, 1.0
    for number in range(len(world.arms)):
        if world.arms[number].mode != JOINTS:  # An arm that follows joint positions rides along.
            _keep_tool(number, steering, world, problems, basis, scratch)
            if steering.task == ASSIST:
                _add_relief(number, world, problems, basis)
    if steering.task == JOG:
        _add_jog(steering, world, problems, scratch)
    else:
        _add_posture(steering, world, problems)
    _add_torso_limits(world, problems)
    add_arm_limits(world, torso.first, basis, torso.count, scratch[0], problems)
    return SOLVED if solve_as_before(problems, 0, len(solution), solution) else UNSOLVED


@kernel
def steering_speeds(
    records: Array,
    world: World,
    basis: Array,
    solution: Array,
    speeds: Array,
    wanted: Array,
    dt: float,
) -> float:
    """Fill `wanted` with the joints' speeds along the `solution`, and return its size.

    The size is the seconds that the solution would take at top speed.
    """
    steering, torso, bodies = records[0], world.torso[0], world.bodies
    size, pace, rate = 1e-12, 0.0, math.inf
    top, arms_share = (
        _LINKED_SHARES if steering.is_linked and steering.task != POSTURE else (_TOP, _ARMS_SHARE)
    )
    for i in range(len(wanted)):
        wanted[i] = 0.0
        for v in range(torso.count):
            wanted[i] += solution[v] * basis[v, i]
        if wanted[i] != 0.0 and i >= torso.first + torso.count:
            rate = min(rate, arms_share * bodies[i].speed / abs(wanted[i]))
    for v in range(torso.count):
        i = torso.first + v
        size, pace = (
            max(size, abs(wanted[i]) / bodies[i].speed),
            max(pace, abs(speeds[i]) / bodies[i].speed),
        )
        room = (
            steering.bounds[v, 1] - world.q[i]
            if wanted[i] > 0.0
            else world.q[i] - steering.bounds[v, 0]
        )
        if abs(wanted[i]) > 1e-3 * abs(solution[0]) + 1e-9:
            rate = min(rate, max(0.0, room) / (max(0.02, dt) * abs(wanted[i])))
    origin = frame_origin(torso, world.poses)
    moved, turned = carried_twist(torso, bodies, world.poses, origin, wanted)
    longest = max(
        size, max(length(moved) / torso.linear_speed, length(turned) / torso.angular_speed)
    )
    rate = min(rate, steering.pace * top / longest)
    if steering.task == POSTURE:
        approach = (
            math.sqrt(2.0 * size / _STOPPING_TIME + (dt / _STOPPING_TIME) ** 2)
            - dt / _STOPPING_TIME
        )
        rate = min(rate, min(1.0 / dt, math.hypot(approach, steering.goal_speed) / size))
    else:
        rate = min(rate, min(min(RATE, 0.5 / dt), (pace + dt / _SPEEDING_TIME) / size))
    for i in range(len(wanted)):
        wanted[i] *= rate
    return size
