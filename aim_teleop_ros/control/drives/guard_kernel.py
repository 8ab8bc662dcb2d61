"""Keeps the published command, where the robot would go if this software died, within the limits.

`path` holds each joint's offset from the reference. Each function here takes a clear path and leaves it
clear.
"""

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import World
from aim_teleop_ros.control.ik.limits_kernel import set_opening
from aim_teleop_ros.control.ik.path_kernel import FLOOR, keeps_clear
from aim_teleop_ros.robot.compiled import jit_helper
from aim_teleop_ros.robot.kinematics_kernel import Array

_SPARE = 0.0002  # m over the floor, for what the Jacobian leaves out
_NEAR = 0.04  # m


@jit_helper
def within_limits(body: Array, q: float, offset: float) -> float:
    return min(max(body.upper - q, 0.0), max(min(body.lower - q, 0.0), offset))


@jit_helper
def go_toward(group: Array, goal: Array, path: Array, halvings: int, world: World) -> bool:
    """Move the group's part of `path` toward `goal` as far as is clear, and return whether it got there."""
    joints = range(group.first, group.first + group.count)
    trial, safe, unsafe, share = np.copy(path), 0.0, 1.0, 1.0
    for _ in range(1 + halvings):
        for i in joints:
            trial[i] = goal[i] + (path[i] - goal[i]) * (1.0 - share)
        if keeps_clear(group, world, trial):
            safe = share
        else:
            unsafe = share
        if safe >= 1.0:
            break
        share = (safe + unsafe) / 2.0
    for i in joints if safe > 0.0 else range(0):
        path[i] = goal[i] + (path[i] - goal[i]) * (1.0 - safe)
    return safe >= 1.0


@jit_helper
def turn_aside(number: int, offsets: Array, world: World) -> None:
    """Remove from the arm's `offsets` only the components that close in on something."""
    arm, pairs = world.arms[number], world.pairs
    opening, own = np.zeros(arm.count), offsets[arm.first :]
    for k in range(2 * len(pairs)):
        pair = pairs[k % len(pairs)]
        if pair.distance > _NEAR or (pair.first_arm != number and pair.second_arm != number):
            continue
        set_opening(pair, arm.first, arm.count, world, opening)
        closing, size = 0.0, 1e-12
        for n in range(arm.count):
            closing -= opening[n] * own[n]
            size += opening[n] ** 2
        excess = max(0.0, closing - max(0.0, pair.distance - FLOOR - _SPARE) / 2.0)
        for n in range(arm.count):
            i = arm.first + n
            own[n] = within_limits(world.bodies[i], world.q[i], own[n] + opening[n] * excess / size)
