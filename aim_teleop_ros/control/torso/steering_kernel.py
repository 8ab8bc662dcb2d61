"""The QP that steers the torso. Its motion is in the null space of the tools, so it never moves them.

The variables are the torso's joints, and then two slacks for each arm, which `arms_kernel` explains.
"""

import math

from aim_teleop_ros.control.ik.arm_kernel import (
    JOINTS,
    World,
    measure_world,
)
from aim_teleop_ros.control.ik.limits_kernel import UNBOUNDED
from aim_teleop_ros.control.ik.qp_kernel import Problems, clear_cost, solve_as_before
from aim_teleop_ros.control.ik.reduced_kernel import (
    SHARED_SOURCES,
    add_arm_limits,
    add_row,
    add_squares,
)
from aim_teleop_ros.control.ik.torso_kernel import (
    carried_twist,
    frame_origin,
    limit_count,
    limit_room,
)
from aim_teleop_ros.control.torso.arms_kernel import (
    OWN_SOURCES,
    RELIEF,
    add_relief,
    has_work,
    keep_tool,
)
from aim_teleop_ros.control.torso.task_kernel import ASSIST, JOG, LEVER, POSTURE, TRUST_REGION
from aim_teleop_ros.robot.clearance_kernel import NEAR
from aim_teleop_ros.robot.compiled import (
    dot,
    inverse,
    jit_helper,
    kernel,
    multiply,
    rotate,
    scale,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, length, orientation

IDLE, SOLVED, UNSOLVED = range(3)  # what `build_steering` returns
RATE = 5.0  # 1/s; the share of its solution that the torso covers in a second
_RETURN_STEP = 0.15  # rad toward the resting posture that one solution asks for
_HELD = 3000.0  # the weight of a motion that the operator has not asked for
_TOP = 0.9  # the share of each speed limit that the torso aims for
_ARMS_SHARE = 0.5  # of their joints' speeds, which they may spend on keeping the tools still
_LINKED_SHARES = (0.55, 0.17)  # those two for linked hands, which a long stop would bend apart
_SPEEDING_TIME = 0.3  # s from rest to its top speed
_STOPPING_TIME = 0.15  # s from its top speed to rest at a posture


@jit_helper
def _lever(body: Array) -> float:
    return 1.0 if body.slides else LEVER


@jit_helper
def _add_jog(steering: Array, world: World, problems: Problems, twists: Array) -> None:
    """Add the task of raising the torso's frame and turning it about its own z axis, and nothing else."""
    torso, poses = world.torso[0], world.poses
    turn = multiply(orientation(poses[torso.first + torso.count - 1]), orientation(torso.frame))
    lift = steering.lift * _TOP * torso.linear_speed / RATE
    swing = steering.turn * _TOP * torso.angular_speed * LEVER / RATE
    for v in range(torso.count):
        i = torso.first + v
        moved, turned = joint_twist(world.bodies[i], poses[i], frame_origin(torso, poses))
        row, turned = twists[v], scale(rotate(inverse(turn), turned), LEVER)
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
        problems.lower[0, v] = min(0.0, max(body.lower - at, -TRUST_REGION))
        problems.upper[0, v] = max(0.0, min(body.upper - at, TRUST_REGION))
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
    if steering.task == ASSIST and not has_work(steering, world):
        return IDLE
    measure_world(world)
    clear_cost(problems, 0)
    problems.row_count[0] = len(solution)
    for v in range(torso.count):
        for i in range(basis.shape[1]):
            basis[v, i] = i == torso.first + v
    for v in range(torso.count, len(solution)):
        problems.hessian[0, v, v], problems.lower[0, v], problems.upper[0, v] = RELIEF, -1.0, 1.0
    for number in range(len(world.arms)):
        if world.arms[number].mode != JOINTS:  # An arm that follows joint positions rides along.
            keep_tool(number, steering, world, problems, basis, scratch)
            if steering.task == ASSIST:
                add_relief(number, world, problems, basis)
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
