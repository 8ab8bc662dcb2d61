"""Finds joints that put the tool at a pose, by Levenberg-Marquardt within the joint limits."""

from aim_teleop_ros.control.ik.arm_kernel import rotation_vector, tool_pose
from aim_teleop_ros.control.ik.qp_kernel import invert
from aim_teleop_ros.robot.compiled import inverse, kernel, multiply, rotate, subtract
from aim_teleop_ros.robot.kinematics_kernel import (
    Array,
    forward,
    joint_twist,
    length,
    orientation,
    position,
)

ITERATIONS = 40
LONGEST_STEP = 0.5  # rad
COST = 2.0  # of an iteration


@kernel
def reach(
    goals: Array,
    joints: Array,
    errors: Array,
    chained: bool,
    weights: Array,
    limits: Array,
    number: int,
    arms: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    rows: Array,
    hessian: Array,
) -> float:
    """Take each row of `joints` to its row of `goals`, and return the cost.

    If `chained`, each row but the first starts from the answer before it. `weights` are those of
    the six errors along the goal's own axes. A row of `errors` is the distance, the tilt and the
    whole angle that are left. `rows` has room for the Jacobian, the error and the gradient.
    """
    arm, cost = arms[number], 0.0
    first, n = arm.first, arm.count
    for row in range(len(goals)):
        for i in range(n):
            seed = joints[row - 1 if chained and row > 0 else row, i]
            q[first + i] = min(limits[1, i], max(limits[0, i], seed))
        back, longest = inverse(orientation(goals[row])), 1.0
        for iteration in range(ITERATIONS + 1):
            cost += COST
            forward(bodies, q, first, poses)
            p, wxyz = tool_pose(arm, poses)
            offset = rotate(back, subtract(position(goals[row]), p))
            turn = rotation_vector(inverse(multiply(back, wxyz)))
            errors[row, 0], errors[row, 2] = length(offset), length(turn)
            errors[row, 1] = length((turn[0], turn[1], 0.0))
            if iteration == ITERATIONS or longest < 1e-6:
                break
            damping = 1e-9
            for r in range(3):
                rows[n, r], rows[n, 3 + r] = offset[r] * weights[r], turn[r] * weights[3 + r]
                damping += 0.3 * (rows[n, r] ** 2 + rows[n, 3 + r] ** 2)
            for i in range(n):
                moved, turned = joint_twist(bodies[first + i], poses[first + i], p)
                moved, turned, pull = rotate(back, moved), rotate(back, turned), 0.0
                for r in range(3):
                    rows[i, r], rows[i, 3 + r] = moved[r] * weights[r], turned[r] * weights[3 + r]
                    pull += rows[i, r] * rows[n, r] + rows[i, 3 + r] * rows[n, 3 + r]
                if q[first + i] <= limits[0, i] if pull < 0.0 else q[first + i] >= limits[1, i]:
                    pull = 0.0
                    for r in range(6):
                        rows[i, r] = 0.0
                rows[i, 6] = pull
                for j in range(i + 1):
                    product = damping if i == j else 0.0
                    for r in range(6):
                        product += rows[i, r] * rows[j, r]
                    hessian[i, j] = hessian[j, i] = product
            invert(hessian, n)
            longest = 0.0
            for i in range(n):
                rows[i, 0] = 0.0
                for j in range(n):
                    rows[i, 0] += hessian[i, j] * rows[j, 6]
                longest = max(longest, abs(rows[i, 0]))
            for i in range(n):
                stepped = q[first + i] + rows[i, 0] * LONGEST_STEP / max(longest, LONGEST_STEP)
                q[first + i] = min(limits[1, i], max(limits[0, i], stepped))
        for i in range(n):
            joints[row, i] = q[first + i]
    return cost
