"""Finds why the QP's solution falls short of the goal."""

from aim_teleop_ros.control.ik.arm_kernel import World, error_cost, tool_twist
from aim_teleop_ros.control.ik.reduced_kernel import JOINT_SPARE
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.compiled import jit_helper, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, length, position

# The bits of `causes`, from the lowest.
CAUSES = (Cause.UNREACHABLE, Cause.JOINT_LIMIT, Cause.SINGULARITY, Cause.COLLISION)


@jit_helper
def judge(
    number: int, arm: Array, world: World, displacement: Array, is_linked: bool, dt: float
) -> None:
    """Record the error that the solution in `displacement` leaves, and the causes of it."""
    bodies, q, pairs, spare = world.bodies, world.q, world.pairs, 1e-5 + is_linked * JOINT_SPARE
    moved, turned = tool_twist(arm.jacobian, arm, displacement)
    offset, turn = position(arm.error), (arm.error[3], arm.error[4], arm.error[5])
    offset_left, turn_left = subtract(offset, moved), subtract(turn, turned)
    for r in range(6):
        pull = 0.0
        for c in range(3):
            pull += arm.weights[r, c] * offset_left[c] + arm.weights[r, 3 + c] * turn_left[c]
        arm.pull[r] = pull

    missed_p, missed_turn = length(offset_left) > 0.001, length(turn_left) > 0.01
    # With fewer than six joints, missing the orientation is the rule.
    short = missed_p or (missed_turn and arm.count >= 6)
    stuck = short and error_cost(arm, offset_left, turn_left) > 0.8 * error_cost(arm, offset, turn)
    arm.short_for = arm.short_for + dt if stuck else 0.0
    at_limit = touching = False
    if missed_p or missed_turn:
        for i in range(arm.first, arm.first + arm.count):
            to_limit = min(
                q[i] + displacement[i] - bodies[i].lower, bodies[i].upper - q[i] - displacement[i]
            )
            at_limit = at_limit or (to_limit < spare and abs(displacement[i]) < 0.02)
        for k in range(len(pairs)):
            ours = pairs[k].first_arm == number or pairs[k].second_arm == number
            touching = touching or (ours and pairs[k].distance < CLEARANCE + 0.001)
    stuck = arm.short_for > 0.15
    unreachable = arm.beyond_reach != 0 or (
        stuck and not touching and (arm.distance > 0.03 or not at_limit)
    )
    arm.causes = unreachable + 2 * at_limit + 4 * (stuck and arm.singular != 0) + 8 * touching
