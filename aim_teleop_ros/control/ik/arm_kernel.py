"""The records that the IK kernels keep between steps, and the kinematics of one arm's tool."""

import math
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Quaternion, Vector
from aim_teleop_ros.robot.clearance_kernel import measure
from aim_teleop_ros.robot.compiled import add, jit_helper, kernel, multiply, scale
from aim_teleop_ros.robot.kinematics_kernel import (
    Array,
    joint_twist,
    length,
    orientation,
    place,
    position,
)

HOLD, POSE, JOINTS = range(3)  # An arm brakes, follows a pose, or follows joint positions.
MAX_JOINTS = 7  # of one arm, and likewise of a torso

# Joints that move as one: an arm, both arms, or the torso and all arms. They are consecutive.
GROUP = np.dtype([("first", "i8"), ("count", "i8"), ("first_arm", "i8"), ("arm_count", "i8")])

ARM = np.dtype(
    [
        ("first", "i8"),  # its first body
        ("count", "i8"),
        ("group", "i8"),
        ("first_shared", "i8"),  # the torso's first body
        ("is_carried", "i8"),  # whether the torso is driven
        ("shared", "i8"),  # how many of the torso's joints are in its group
        ("tool", "f8", 7),  # in its last body
        ("reach", "f8"),
        ("span", "f8"),  # m from its shoulder to its wrist, at full stretch
        ("elbow", "i8"),  # the body whose joint changes that distance most
        ("straight", "f8"),  # the position of that joint at full stretch
        ("bent", "f8"),  # 1 or -1: the side of that on which the joint is at home
        ("mode", "i8"),
        ("linear_speed", "f8"),
        ("angular_speed", "f8"),
        ("top_rate", "f8"),  # share of the displacement to cover in a second, this step; 0 for any
        ("error", "f8", 6),  # from the tool to its goal, clamped
        ("weights", "f8", (6, 6)),  # squared
        ("jacobian", "f8", (6, MAX_JOINTS)),
        ("pull", "f8", 6),  # the weighted error that the last solution left
        ("singular", "i8"),
        ("beyond_reach", "i8"),
        ("distance", "f8"),  # m to the goal
        ("goal", "f8", 7),
        ("receded", "f8"),  # the share of the error that the goal's own latest move has made
        ("last_receded", "f8"),  # that move in the step before, as the largest joint's
        ("last_dt", "f8"),
        ("short_for", "f8"),  # s for which the solutions have made little headway
        ("causes", "i8"),
        # restraint_kernel keeps the remaining fields.
        ("angle", "f8"),  # rad to the goal
        ("goal_step", "f8"),  # m that the goal has just moved, with its turn weighted in
        ("still_at", "f8", 7),
        ("still_for", "f8"),  # s
        ("patience", "f8"),  # s; 0 until the goal has been seen
        ("hindered", "i8"),  # whether it has met a limit since it was last at its goal
        ("left", "f8"),  # of the way to its goal, in the step before
        ("speed_scale", "f8"),  # falls from 1 to 0 as it gives up on a goal
        ("bend", "f8"),  # the sine of the wrist's bend
        ("roll", "f8"),  # of the wrist, as it began to straighten, and then as it began to pass
        ("passing", "i8"),
    ]
)


class World(NamedTuple):
    """The arrays that describe the robot at its reference, and what it must keep clear of."""

    arms: Array
    bodies: Array
    q: Array
    poses: Array
    capsules: Array
    pairs: Array
    solids: Array
    ends: Array
    measured_at: Array
    torso: Array  # one record of `torso_kernel.TORSO`
    # The rest is room for trying a path.
    trial_q: Array
    trial_poses: Array
    trial_ends: Array


@jit_helper
def measure_world(world: World) -> None:
    """Bring the distances in `world` up to date with its poses."""
    measure(world.pairs, world.capsules, world.solids, world.poses, world.ends, world.measured_at)


@kernel
def hold(arms: Array, number: int) -> None:
    """Make the arm with that `number` forget its goal, so that it brakes."""
    arm = arms[number]
    arm.mode, arm.causes, arm.short_for, arm.last_receded, arm.last_dt = HOLD, 0, 0.0, 0.0, 0.0
    for r in range(6):
        arm.pull[r] = 0.0


@jit_helper
def body_of(arm: Array, column: int) -> int:
    """Return one of the bodies that move the tool: the arm's own come first, and then the shared."""
    return arm.first + column if column < arm.count else arm.first_shared + column - arm.count


@jit_helper
def rotation_vector(q: Quaternion) -> Vector:
    v = (q[1], q[2], q[3])
    sine = length(v)
    factor = 2.0 * math.atan2(sine, abs(q[0])) / sine if sine > 1e-9 else 2.0
    return scale(v, factor if q[0] >= 0.0 else -factor)


@jit_helper
def tool_pose(arm: Array, poses: Array) -> tuple[Vector, Quaternion]:
    last = poses[arm.first + arm.count - 1]
    return place(last, position(arm.tool)), multiply(orientation(last), orientation(arm.tool))


@jit_helper
def shoulder_and_wrist(arm: Array, poses: Array) -> tuple[Vector, Vector]:
    """Return the places of the arm's second joint and of its last joint but one."""
    return position(poses[arm.first + 1]), position(poses[arm.first + arm.count - 2])


@jit_helper
def set_jacobian(jacobian: Array, arm: Array, bodies: Array, poses: Array) -> None:
    """Fill `jacobian` with that of the arm's tool point, for the bodies at `poses`."""
    tool = tool_pose(arm, poses)[0]
    for i in range(arm.count):
        moved, turned = joint_twist(bodies[arm.first + i], poses[arm.first + i], tool)
        for r in range(3):
            jacobian[r, i], jacobian[3 + r, i] = moved[r], turned[r]


@jit_helper
def tool_twist(jacobian: Array, arm: Array, joints: Array) -> tuple[Vector, Vector]:
    """Return how the tool moves and turns for the joint displacements or speeds in `joints`."""
    moved = turned = (0.0, 0.0, 0.0)
    for i in range(arm.count):
        j, amount = jacobian, joints[arm.first + i]
        moved = add(moved, scale((j[0, i], j[1, i], j[2, i]), amount))
        turned = add(turned, scale((j[3, i], j[4, i], j[5, i]), amount))
    return moved, turned


@jit_helper
def error_cost(arm: Array, offset: Vector, turn: Vector) -> float:
    """Return the weighted square of the error made of `offset` and `turn`."""
    cost = 0.0
    for r in range(3):
        for c in range(3):
            cost += offset[r] * arm.weights[r, c] * offset[c]
            cost += turn[r] * arm.weights[3 + r, 3 + c] * turn[c]
    return cost
