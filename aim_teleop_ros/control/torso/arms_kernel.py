"""The arms' part in steering the torso: they keep their tools still, and may need relief.

An arm has two slacks: the metres by which it would still be stretched too far, and by which a joint would
still be too near its limit. Each measure has two thresholds. The torso relieves an arm that is past the
outer one, and returns toward its resting posture only as far as the inner one. So it does not hunt.
"""

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    MAX_JOINTS,
    POSE,
    World,
    set_jacobian,
    shoulder_and_wrist,
    tool_pose,
)
from aim_teleop_ros.control.ik.limits_kernel import UNBOUNDED
from aim_teleop_ros.control.ik.linked_kernel import LINKED_DAMPING
from aim_teleop_ros.control.ik.qp_kernel import Problems
from aim_teleop_ros.control.ik.reduced_kernel import (
    SHARED_SOURCES,
    add_motion,
    add_row,
    add_squares,
    note_miss,
    set_inverse,
)
from aim_teleop_ros.control.torso.task_kernel import ASSIST, JOG, LEVER, POSTURE, TRUST_REGION
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import (
    add,
    dot,
    inverse,
    jit_helper,
    multiply,
    rotate,
    scale,
    subtract,
)
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, length, orientation, position

OWN_SOURCES = 2 * (2 + MAX_JOINTS)

STRETCHED = (0.9, 0.95)  # the inner and the outer threshold, as shares of an arm's span
CRAMPED = (0.15, 0.04)  # likewise, in rad from a joint's limit
STRAIGHT = (0.975, 0.995)  # shares of the span over which an arm begins to be carried to its goal
_MOST_EXCESS = 0.06  # m that one solution sets out to relieve
_DAMPING = 0.008
RELIEF, _ARM_MOTION, _TOOL_MOTION = 200.0, 0.003, 1000.0  # weights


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
def has_work(steering: Array, world: World) -> bool:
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
def keep_tool(
    number: int, steering: Array, world: World, problems: Problems, basis: Array, scratch: Array
) -> None:
    """Add to `basis` how an arm keeps its tool still, with the costs and the limit of that."""
    arm, torso, poses = world.arms[number], world.torso[0], world.poses
    square, misses, n = scratch[:6], scratch[6:], torso.count
    if arm.mode == HOLD:
        set_jacobian(arm.jacobian, arm, world.bodies, poses)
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
def add_relief(number: int, world: World, problems: Problems, basis: Array) -> None:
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
            excess += min(0.1, arm.angle + arm.distance / LEVER) * (1.0 - 4.0 * spare / CRAMPED[1])
        if excess > -2.0 * TRUST_REGION:
            row = problems.rows[
                0, add_row(problems, source + 1 + j, -UNBOUNDED, -excess * LEVER / 2.0)
            ]
            row[slack + 1], most = -1.0, max(most, excess * LEVER / 2.0)
            for v in range(torso.count):
                row[v] = sign * basis[v, arm.first + j] * LEVER / 2.0
    # An excess that cannot be relieved bends the cost. Without that term the torso would chatter.
    for v in range(torso.count):
        hessian[v, v] += (
            RELIEF * max(0.0, most) * LEVER * (1 - world.bodies[torso.first + v].slides)
        )
