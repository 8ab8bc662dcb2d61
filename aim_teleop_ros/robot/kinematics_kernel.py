"""Compiled forward kinematics. A body is the child link of a moving joint; body 0 is the world.

A pose is a row of seven numbers: x, y, z, then the quaternion's w, x, y, z.
"""

import math
from typing import Any

import numpy as np

from aim_teleop_ros.geometry import Quaternion, Vector
from aim_teleop_ros.robot.compiled import (
    add,
    cross,
    dot,
    jit_helper,
    kernel,
    multiply,
    rotate,
    scale,
    subtract,
)

Array = Any  # a numpy array, or one record of one

BODY = np.dtype(
    [
        ("parent", "i8"),  # always before the body itself
        ("slides", "i8"),  # 1 for a prismatic joint
        ("origin", "f8", 7),  # of the joint, in the parent body
        ("axis", "f8", 3),
        ("lower", "f8"),
        ("upper", "f8"),
        ("speed", "f8"),
        ("agility", "f8"),  # its share of the robot's joint acceleration
        ("lever", "f8"),  # m that any point beyond it can move, at most, per unit of this joint
    ]
)


@jit_helper
def position(row: Array) -> Vector:
    return (row[0], row[1], row[2])


@jit_helper
def orientation(row: Array) -> Quaternion:
    return (row[3], row[4], row[5], row[6])


@jit_helper
def length(v: Vector) -> float:
    return math.sqrt(dot(v, v))


@jit_helper
def place(pose: Array, point: Vector) -> Vector:
    return add(position(pose), rotate(orientation(pose), point))


@kernel
def forward(bodies: Array, q: Array, first: int, poses: Array) -> None:
    """Fill `poses` with each body's pose in the world, from body `first` on."""
    for i in range(first, len(bodies)):
        body = bodies[i]
        parent, axis = poses[body.parent], position(body.axis)
        p = place(parent, position(body.origin))
        turn = multiply(orientation(parent), orientation(body.origin))
        if body.slides:
            p = add(p, rotate(turn, scale(axis, q[i])))
        else:
            x, y, z = scale(axis, math.sin(q[i] / 2.0))
            turn = multiply(turn, (math.cos(q[i] / 2.0), x, y, z))
        poses[i, 0], poses[i, 1], poses[i, 2] = p
        poses[i, 3], poses[i, 4], poses[i, 5], poses[i, 6] = turn


@jit_helper
def joint_twist(body: Array, pose: Array, point: Vector) -> tuple[Vector, Vector]:
    """Return one column of a Jacobian: how `point` moves and turns in the world, per unit of the joint."""
    axis = rotate(orientation(pose), position(body.axis))
    if body.slides:
        return axis, (0.0, 0.0, 0.0)
    return cross(axis, subtract(point, position(pose))), axis
