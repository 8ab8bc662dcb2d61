"""What the IK kernels keep of one arm from step to step, and what they all ask of it."""

import math

import numpy as np

from aim_teleop_ros.geometry import Quaternion, Vector
from aim_teleop_ros.robot.compiled import (
    add,
    jit_helper,
    multiply,
    scale,
)
from aim_teleop_ros.robot.kinematics_kernel import (
    Array,
    joint_twist,
    length,
    orientation,
    place,
    position,
)

HOLD, FREE, INSERT, ROTATE, JOINTS = range(5)  # The last is for a goal that is no pose.
MAX_JOINTS = 7

ARM = np.dtype(
    [
        ("first", "i8"),  # its first body
        ("count", "i8"),
        ("tool", "f8", 7),  # in its last body
        ("reach", "f8"),
        ("mode", "i8"),
        ("linear_speed", "f8"),
        ("angular_speed", "f8"),
        ("top_rate", "f8"),  # share of the displacement to cover in a second, this step; 0 for any
        ("error", "f8", 6),  # on the leash
        ("weights", "f8", (6, 6)),  # squared
        ("jacobian", "f8", (6, MAX_JOINTS)),
        ("pull", "f8", 6),  # the weighted error that the last answer left
        ("singular", "i8"),
        ("beyond_reach", "i8"),
        ("distance", "f8"),  # m to the goal
        ("goal", "f8", 7),
        ("receded", "f8"),  # the share of the error that the goal's own latest move has made
        ("last_receded", "f8"),  # that move in the step before, as the largest joint's
        ("last_dt", "f8"),
        ("short_for", "f8"),  # s for which the answers have made little headway
        ("causes", "i8"),
        # The rest is restraint_kernel's.
        ("angle", "f8"),  # rad to the goal
        ("goal_step", "f8"),  # m that the goal has just moved, with its turn weighted in
        ("still_at", "f8", 7),
        ("still_for", "f8"),  # s
        ("patience", "f8"),  # s; 0 until the goal has been seen
        ("hindered", "i8"),  # it has met a limit since it was last at its goal
        ("left", "f8"),  # of the way to its goal, in the step before
        ("vigour", "f8"),  # falls from 1 to 0 as it gives up
        ("bend", "f8"),  # the sine of the wrist's
        ("roll", "f8"),  # of the wrist, as it began to straighten, and then as it began to pass
        ("passing", "i8"),
    ]
)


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
def set_jacobian(arm: Array, bodies: Array, poses: Array) -> None:
    """Fill the arm's `jacobian`, which is its tool point's, for the bodies at `poses`."""
    tool = tool_pose(arm, poses)[0]
    for i in range(arm.count):
        moved, turned = joint_twist(bodies[arm.first + i], poses[arm.first + i], tool)
        for r in range(3):
            arm.jacobian[r, i], arm.jacobian[3 + r, i] = moved[r], turned[r]


@jit_helper
def tool_twist(arm: Array, joints: Array) -> tuple[Vector, Vector]:
    """How the tool moves and turns for the joint displacements or speeds in `joints`."""
    moved = turned = (0.0, 0.0, 0.0)
    for i in range(arm.count):
        j, amount = arm.jacobian, joints[arm.first + i]
        moved = add(moved, scale((j[0, i], j[1, i], j[2, i]), amount))
        turned = add(turned, scale((j[3, i], j[4, i], j[5, i]), amount))
    return moved, turned


@jit_helper
def error_cost(arm: Array, offset: Vector, turn: Vector) -> float:
    """The weighted square of an error."""
    cost = 0.0
    for r in range(3):
        for c in range(3):
            cost += offset[r] * arm.weights[r, c] * offset[c]
            cost += turn[r] * arm.weights[3 + r, 3 + c] * turn[c]
    return cost
