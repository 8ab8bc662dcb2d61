"""Building each arm's QP from its tasks and limits."""

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    POSE,
    World,
    hold,
    measure_world,
    set_jacobian,
)
from aim_teleop_ros.control.ik.limits_kernel import set_clearance_limits, set_joint_limits
from aim_teleop_ros.control.ik.qp_kernel import Problems, clear_cost, solve_as_before
from aim_teleop_ros.control.ik.restraint_kernel import elbow_room, limit_wrist_roll
from aim_teleop_ros.control.ik.task_kernel import add_damping_task, add_tool_task, aim_tool
from aim_teleop_ros.robot.compiled import kernel
from aim_teleop_ros.robot.kinematics_kernel import Array


@kernel
def set_limits(number: int, world: World, problems: Problems) -> None:
    """Set the Jacobian of the arm with that `number`, and the limits of its QP."""
    arm = world.arms[number]
    measure_world(world)
    set_jacobian(arm.jacobian, arm, world.bodies, world.poses)
    set_joint_limits(arm, world, problems.lower[number], problems.upper[number])
    set_clearance_limits(number, world, problems)


@kernel
def solve_arms(requests: Array, world: World, problems: Problems, displacement: Array) -> int:
    """Put in `displacement` the solution for each arm that has a pose in `requests`.

    An arm whose request has a negative speed already has a joint goal in `displacement`. The result
    has a bit set for each arm whose QP has been built but still needs the QP solver.
    """
    unsolved = 0
    for number in range(len(world.arms)):
        arm, request = world.arms[number], requests[number]
        if request[7] <= 0.0:
            if arm.mode != HOLD and request[7] == 0.0:
                hold(world.arms, number)
            continue
        hessian, lower, upper = (
            problems.hessian[number],
            problems.lower[number],
            problems.upper[number],
        )
        set_limits(number, world, problems)
        aim_tool(number, request, world)
        arm.mode = POSE
        clear_cost(problems, number)
        add_tool_task(arm, hessian, problems.gradient[number])
        add_damping_task(arm, hessian, problems.scratch[0])
        if arm.count == 6:
            limit_wrist_roll(arm, world.bodies, world.q, lower, upper)
        if arm.is_carried:
            at, (least, most) = arm.elbow - arm.first, elbow_room(arm, world.bodies, world.q)
            lower[at], upper[at] = max(lower[at], least), min(upper[at], most)
        for i in range(arm.count):
            upper[i] = max(upper[i], lower[i])
        if not solve_as_before(problems, number, arm.count, displacement[arm.first :]):
            unsolved |= 1 << number
    return unsolved
