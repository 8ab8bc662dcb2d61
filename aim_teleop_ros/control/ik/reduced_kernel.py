"""The parts of a QP in a few variables, each of which moves many joints at once.

A `basis` has a row for each variable and a column for each body. It says how far each joint moves for
one unit of that variable. The torso's variables are its joints, with the arms keeping their tools
still. Those of linked hands are the motion of the pair.
"""

from aim_teleop_ros.control.ik.arm_kernel import MAX_JOINTS, World, tool_twist
from aim_teleop_ros.control.ik.limits_kernel import UNBOUNDED, set_opening
from aim_teleop_ros.control.ik.qp_kernel import Problems, invert
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import NEAR
from aim_teleop_ros.robot.compiled import dot, jit_helper, scale, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array

JOINT_SPARE = 0.002  # rad that an arm's joint keeps from its limit, for corrections
TURN_LEVER = 0.25  # a radian of a tool's turn counts as this share of the arm's reach
SHARED_SOURCES = 2 * MAX_JOINTS  # `add_arm_limits` uses these, and one more for each pair
_LONGEST_STEP = 0.6  # rad of an arm's joint


@jit_helper
def set_inverse(arm: Array, damping: float, square: Array) -> None:
    """Set `square` to the damped inverse of `J J'`. `damping` is a share of the arm's reach."""
    lever = TURN_LEVER * arm.reach
    for r in range(6):
        for c in range(r + 1):
            total = 0.0
            for i in range(arm.count):
                total += arm.jacobian[r, i] * arm.jacobian[c, i]
            square[r, c] = square[c, r] = total
        square[r, r] += (damping * arm.reach / (1.0 if r < 3 else lever)) ** 2
    invert(square, 6)


@jit_helper
def add_motion(arm: Array, square: Array, moved: Vector, turned: Vector, joints: Array) -> None:
    """Add to `joints` the arm's least motion that moves and turns its tool so. See `set_inverse`."""
    for r in range(6):
        row = square[r]
        force = dot((row[0], row[1], row[2]), moved) + dot((row[3], row[4], row[5]), turned)
        for i in range(arm.count):
            joints[arm.first + i] += arm.jacobian[r, i] * force


@jit_helper
def note_miss(arm: Array, moved: Vector, turned: Vector, joints: Array, miss: Array) -> None:
    """Set the six numbers of `miss` to the metres by which `joints` fail to move the tool so."""
    linear, angular = tool_twist(arm.jacobian, arm, joints)
    miss[0], miss[1], miss[2] = subtract(linear, moved)
    miss[3], miss[4], miss[5] = scale(subtract(angular, turned), TURN_LEVER * arm.reach)


@jit_helper
def add_squares(rows: Array, n: int, start: int, stop: int, weight: float, hessian: Array) -> None:
    """Add a cost on the squares of the columns `start` to `stop` of `rows`, one row for each variable."""
    for a in range(n):
        for b in range(n):
            for i in range(start, stop):
                hessian[a, b] += weight * rows[a, i] * rows[b, i]


@jit_helper
def add_row(problems: Problems, source: int, lower: float, upper: float) -> int:
    """Add a limit to the first QP, and return the index of its row, which is zero and is to be filled."""
    k, n = problems.row_count[0], problems.rows.shape[2]
    problems.row_count[0] += 1
    problems.lower[0, k], problems.upper[0, k], problems.sources[0, k] = lower, upper, n + source
    for v in range(n):
        problems.rows[0, k, v] = 0.0
    return int(k)


@jit_helper
def project(basis: Array, n: int, first: int, per_joint: Array, count: int, row: Array) -> None:
    """Set `row` to the change for each variable, given the change for `count` joints from `first` on."""
    for v in range(n):
        row[v] = 0.0
        for i in range(count):
            row[v] += per_joint[i] * basis[v, first + i]


@jit_helper
def add_arm_limits(
    world: World, first: int, basis: Array, n: int, opening: Array, problems: Problems
) -> None:
    """Add the arms' joint limits and clearances. The `n` variables move no body before `first`."""
    arms = world.arms
    start, stop = arms[0].first, arms[len(arms) - 1].first + arms[len(arms) - 1].count
    for i in range(start, stop):
        body, at = world.bodies[i], world.q[i]
        lower = min(0.0, max(-_LONGEST_STEP, body.lower + JOINT_SPARE - at))
        upper = max(0.0, min(_LONGEST_STEP, body.upper - JOINT_SPARE - at))
        row = problems.rows[0, add_row(problems, i - start, lower, upper)]
        for v in range(n):
            row[v] = basis[v, i]
    for k in range(len(world.pairs)):
        pair = world.pairs[k]
        if pair.distance < NEAR:
            set_opening(pair, first, stop - first, world, opening)
            least = min(0.0, CLEARANCE - pair.distance)
            row = problems.rows[0, add_row(problems, SHARED_SOURCES + k, least, UNBOUNDED)]
            project(basis, n, first, opening, stop - first, row)
