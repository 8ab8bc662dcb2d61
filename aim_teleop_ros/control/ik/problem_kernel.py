"""Building each group's QP from its tasks and limits."""

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    IDLE,
    POSE,
    World,
    hold,
    measure_world,
    set_jacobian,
    tool_pose,
)
from aim_teleop_ros.control.ik.limits_kernel import set_clearance_limits, set_joint_limits
from aim_teleop_ros.control.ik.qp_kernel import Problems, solve_as_before
from aim_teleop_ros.control.ik.restraint_kernel import limit_wrist_roll
from aim_teleop_ros.control.ik.task_kernel import (
    REQUEST,
    add_damping_task,
    add_posture_task,
    add_tool_task,
    aim_tool,
)
from aim_teleop_ros.robot.compiled import jit_helper, kernel
from aim_teleop_ros.robot.kinematics_kernel import Array


@jit_helper
def _stay(arm: Array, poses: Array, leader: Array, request: Array) -> None:
    """Fill `request` with the pose at which the arm fell idle, at the speeds in the request `leader`."""
    p, wxyz = tool_pose(arm, poses)
    for i in range(REQUEST):
        request[i] = arm.goal[i] if i < 7 else leader[i] if i < 9 else 1.0
    if arm.mode != IDLE:
        request[0], request[1], request[2] = p
        request[3], request[4], request[5], request[6] = wxyz


@jit_helper
def _set_tasks_and_bounds(
    g: int,
    group: Array,
    leader: int,
    requests: Array,
    home: Array,
    world: World,
    problems: Problems,
    displacement: Array,
) -> None:
    hessian, gradient = problems.hessian[g], problems.gradient[g]
    lower, upper = problems.lower[g], problems.upper[g]
    for i in range(group.count):
        gradient[i] = 0.0
        for j in range(group.count):
            hessian[i, j] = 0.0
    set_joint_limits(group, world, lower, upper)
    add_posture_task(world.arms[leader], world.q, home, hessian, gradient)
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm, request = world.arms[number], requests[number]
        at, has_goal = arm.first - group.first, request[7] > 0.0
        if request[7] < 0.0:  # Its joints have goals, so the joints that it shares must stay.
            for i in range(arm.shared):
                lower[i] = upper[i] = 0.0
            for i in range(at, at + arm.count):
                hessian[i, i], gradient[i] = 1.0, -displacement[group.first + i]
            continue
        if not has_goal:
            _stay(arm, world.poses, requests[leader], request)
        set_jacobian(arm, world.bodies, world.poses)
        aim_tool(number, request, world)
        arm.mode = POSE if has_goal else IDLE
        add_tool_task(arm, group.first, hessian, gradient)
        add_damping_task(arm, group.first, hessian, problems.scratch[0])
        if arm.count == 6:
            limit_wrist_roll(arm, world.bodies, world.q, lower[at:], upper[at:])
    for i in range(group.count):
        upper[i] = max(upper[i], lower[i])


@kernel
def solve_groups(
    groups: Array,
    requests: Array,
    home: Array,
    world: World,
    problems: Problems,
    displacement: Array,
) -> int:
    """Put in `displacement` the solution for each group that has a pose in `requests`.

    An arm whose request has a negative speed already has a joint goal in `displacement`. The result
    has a bit set for each group whose QP has been built but still needs the QP solver.
    """
    unsolved = 0
    for g in range(len(groups)):
        group, leader = groups[g], -1
        for number in range(group.first_arm, group.first_arm + group.arm_count):
            leader = number if requests[number, 7] > 0.0 else leader
        if leader < 0:
            for number in range(group.first_arm, group.first_arm + group.arm_count):
                if world.arms[number].mode != HOLD and requests[number, 7] == 0.0:
                    hold(world.arms, number)
            continue
        measure_world(world)
        _set_tasks_and_bounds(g, group, leader, requests, home, world, problems, displacement)
        set_clearance_limits(g, group, world, problems)
        if not solve_as_before(problems, g, group.count, displacement[group.first :]):
            unsolved |= 1 << g
    return unsolved


@kernel
def set_limits(number: int, groups: Array, world: World, problems: Problems) -> None:
    """Set only the limits of the QP that includes the arm with that `number`."""
    arm = world.arms[number]
    measure_world(world)
    set_jacobian(arm, world.bodies, world.poses)
    set_joint_limits(groups[arm.group], world, problems.lower[arm.group], problems.upper[arm.group])
    set_clearance_limits(arm.group, groups[arm.group], world, problems)
