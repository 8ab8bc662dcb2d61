"""Keeping what is published within the joint limits and the clearance.

The robot goes there if this software dies. `path` holds each joint's offset from the reference `q`,
at which `pairs` have been measured. It is clear before and after each of these.
"""

from aim_teleop_ros.control.ik.limiter_kernel import FLOOR, keeps_clear
from aim_teleop_ros.robot.compiled import dot, jit_helper
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, position

_SPARE = 0.0002  # m over the floor, for what the Jacobian leaves out
_NEAR = 0.04  # m


@jit_helper
def within_limits(body: Array, q: float, offset: float) -> float:
    return min(max(body.upper - q, 0.0), max(min(body.lower - q, 0.0), offset))


@jit_helper
def go_toward(number: int, goal: Array, path: Array, halvings: int, world: Array) -> bool:
    """Take the arm's part of `path` toward `goal`, as far as is clear. The result is whether it is there."""
    arms, bodies, q, poses, capsules, pairs, solids = world
    joints = range(arms[number].first, arms[number].first + arms[number].count)
    trial, safe, unsafe, share = path.copy(), 0.0, 1.0, 1.0
    for _ in range(1 + halvings):
        for i in joints:
            trial[i] = goal[i] + (path[i] - goal[i]) * (1.0 - share)
        if keeps_clear(number, arms, bodies, q, poses, capsules, pairs, solids, trial):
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
def turn_aside(number: int, offsets: Array, world: Array) -> None:
    """Take from the arm's `offsets` only what closes in on something, so that the rest is kept."""
    arms, bodies, q, poses, capsules, pairs, _ = world
    joints = range(arms[number].first, arms[number].first + arms[number].count)
    opening = q.copy()
    for k in range(2 * len(pairs)):
        pair = pairs[k % len(pairs)]
        if pair.distance > _NEAR or (pair.first_arm != number and pair.second_arm != number):
            continue
        normal, closing, size = position(pair.normal), 0.0, 1e-12
        for i in joints:
            opening[i] = 0.0
            if pair.first_arm == number and i <= capsules[pair.first].body:
                moved = joint_twist(bodies[i], poses[i], position(pair.first_point))[0]
                opening[i] += dot(normal, moved)
            if pair.second_arm == number and i <= capsules[pair.second].body:
                moved = joint_twist(bodies[i], poses[i], position(pair.second_point))[0]
                opening[i] -= dot(normal, moved)
            closing -= opening[i] * offsets[i]
            size += opening[i] ** 2
        excess = max(0.0, closing - max(0.0, pair.distance - FLOOR - _SPARE) / 2.0)
        for i in joints:
            offsets[i] = within_limits(bodies[i], q[i], offsets[i] + opening[i] * excess / size)
