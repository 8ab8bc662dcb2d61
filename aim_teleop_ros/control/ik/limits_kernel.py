"""The limits of the IK problem. Each bounds a linear function of an arm's joint displacement."""

from aim_teleop_ros.control.ik.arm_kernel import HOLD, World
from aim_teleop_ros.control.ik.qp_kernel import Problems
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import EXACT_WITHIN
from aim_teleop_ros.robot.compiled import dot, jit_helper
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, position

TRUST_REGION = 0.5  # rad; the Jacobian does not hold for a longer step of a joint
PUSH_OUT = 0.0007  # m; the most that a pair inside the clearance is pushed apart in one step
UNBOUNDED = 1e30


@jit_helper
def set_joint_limits(arm: Array, world: World, lower: Array, upper: Array) -> None:
    """Bound each joint of `arm` by its position limits and by the trust region."""
    for i in range(arm.count):
        body, at = world.bodies[arm.first + i], world.q[arm.first + i]
        lower[i] = min(max(body.lower - at, -TRUST_REGION), TRUST_REGION)
        upper[i] = max(min(body.upper - at, TRUST_REGION), -TRUST_REGION)


@jit_helper
def set_opening(pair: Array, first: int, count: int, world: World, row: Array) -> None:
    """Set `row` to how fast `pair` opens with each of the `count` joints from body `first` on."""
    for i in range(count):
        row[i] = 0.0
    for side in range(2 if pair.second >= 0 else 1):
        body = world.capsules[pair.second if side else pair.first].body
        point = position(pair.second_point if side else pair.first_point)
        while body >= first:
            if body < first + count:
                moved = joint_twist(world.bodies[body], world.poses[body], point)[0]
                row[body - first] += dot(position(pair.normal), moved) * (-1.0 if side else 1.0)
            body = world.bodies[body].parent


@jit_helper
def set_clearance_limits(g: int, world: World, problems: Problems) -> None:
    """Add a row for each near pair that the arm with the number `g` can open or close."""
    arms, arm, count = world.arms, world.arms[g], world.arms[g].count
    for k in range(len(world.pairs)):
        pair = world.pairs[k]
        if pair.distance > EXACT_WITHIN or (pair.first_arm != g and pair.second_arm != g):
            continue
        other = pair.second_arm if pair.first_arm == g else pair.first_arm
        set_opening(pair, arm.first, arm.count, world, problems.rows[g, count])
        room = pair.distance - CLEARANCE
        if other >= 0 and other != g and arms[other].mode != HOLD:
            room /= 2.0  # Each arm may take half, and so neither pushes the other off its target.
        # An arm that starts deep inside the clearance may leave, but is not thrown out.
        problems.lower[g, count] = min(-room, PUSH_OUT) if room > -0.002 else 0.0
        problems.upper[g, count], problems.sources[g, count] = UNBOUNDED, arm.count + k
        count += 1
    problems.row_count[g] = count
