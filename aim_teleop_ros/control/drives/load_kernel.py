"""The torques with which an arm's joints hold and accelerate its own links, and a payload."""

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import tool_pose
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import add, dot, inverse, jit_helper, kernel, rotate, scale
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, orientation, place, position

GRAVITY = 9.81  # m/s^2


@jit_helper
def _acceleration(
    arm: Array, last: int, bodies: Array, poses: Array, point: Vector, joints: Array
) -> tuple[Vector, Vector]:
    linear = angular = (0.0, 0.0, 0.0)
    for column in range(-arm.shared, last + 1 - arm.first):
        j = arm.first + column if column >= 0 else arm.first_shared + arm.shared + column
        moved, turned = joint_twist(bodies[j], poses[j], point)
        linear, angular = (
            add(linear, scale(moved, joints[j])),
            add(angular, scale(turned, joints[j])),
        )
    return linear, angular


@kernel
def load_torques(
    arm: Array,
    bodies: Array,
    poses: Array,
    lumps: Array,
    accelerations: Array,
    gravity: float,
    payload: float,
    torques: Array,
) -> None:
    """Fill the arm's part of `torques` for its joint `accelerations`, leaving out terms in the speeds.

    `gravity` acts on the arm's own links. The `payload`, in kg, is at the tool and always has its
    weight.
    """
    first, last = arm.first, arm.first + arm.count - 1
    for j in range(first, last + 1):
        torques[j] = 0.0
    for each in range(first, last + 2):
        i = min(each, last)
        lump, turn = lumps[i], orientation(poses[i])
        point = place(poses[i], position(lump.centre)) if each == i else tool_pose(arm, poses)[0]
        linear, angular = _acceleration(arm, i, bodies, poses, point, accelerations)
        force, torque = scale(add(linear, (0.0, 0.0, GRAVITY)), payload), (0.0, 0.0, 0.0)
        if each == i:
            force = scale(add(linear, (0.0, 0.0, gravity)), lump.mass)
            own, rows = rotate(inverse(turn), angular), lump.inertia
            x, y, z = position(rows[0]), position(rows[1]), position(rows[2])
            torque = rotate(turn, (dot(x, own), dot(y, own), dot(z, own)))
        for j in range(first, i + 1):
            moved, turned = joint_twist(bodies[j], poses[j], point)
            torques[j] += dot(moved, force) + dot(turned, torque)


@jit_helper
def inertia_column(
    arm: Array, bodies: Array, poses: Array, lumps: Array, joint: int, inertia: Array
) -> None:
    """Fill the row and the column of the arm's `inertia` matrix that belong to its `joint`th joint."""
    accelerations, torques = np.zeros(len(bodies)), np.zeros(len(bodies))
    accelerations[arm.first + joint] = 1.0
    load_torques(arm, bodies, poses, lumps, accelerations, 0.0, 0.0, torques)
    for i in range(arm.count):
        inertia[i, joint] = inertia[joint, i] = torques[arm.first + i]
