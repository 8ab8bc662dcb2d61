"""Checks whether a group of joints stays clear along a straight `path` from the reference."""

import math

from aim_teleop_ros.control.ik.arm_kernel import World, body_of
from aim_teleop_ros.control.ik.torso_kernel import limit_count, limit_room
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import (
    WHOLE,
    axis_of,
    bounds_gap,
    from_axis,
    place_capsules,
    separation,
)
from aim_teleop_ros.robot.compiled import jit_helper
from aim_teleop_ros.robot.kinematics_kernel import Array, forward

FLOOR = CLEARANCE - 0.0005  # m; the QP aims for the clearance, and this much is enforced
SAMPLES = 16  # at most, along a braking path
SAMPLE_SPACING = 0.012  # m


@jit_helper
def place_trial(world: World, first: int, path: Array, share: float) -> None:
    """Set the trial poses for that `share` of `path`, which moves no body before `first`."""
    for i in range(len(path)):
        world.trial_q[i] = world.q[i] + path[i] * share
        for j in range(7 if i < first else 0):
            world.trial_poses[i, j] = world.poses[i, j]
    forward(world.bodies, world.trial_q, first, world.trial_poses)


@jit_helper
def _floor(distance: float) -> float:
    """Return the least gap for a pair at `distance`. One that starts too near may not close in."""
    return min(FLOOR, distance - (1e-4 if distance < CLEARANCE - 0.002 else 1e-9))


@jit_helper
def _sample(world: World, path: Array, samples: int) -> bool:
    """Place the capsules at `samples` even steps along `path`, and at its start. Returns True."""
    first = world.arms[0].first - world.arms[0].shared
    place_capsules(world.capsules, world.poses, world.trial_ends[0])
    for s in range(1, samples + 1):
        place_trial(world, first, path, s / samples)
        place_capsules(world.capsules, world.trial_poses, world.trial_ends[s])
    return True


@jit_helper
def _travel(number: int, world: World, path: Array) -> float:
    """Return the most metres that `path` moves any point of that arm. The number -1 is for no arm."""
    arm, total = world.arms[number], 0.0
    for i in range(arm.count + arm.shared if number >= 0 else 0):
        total += abs(path[body_of(arm, i)]) * world.bodies[body_of(arm, i)].lever
    return total


@jit_helper
def _passes_obstacles(i: int, radius: float, ends: Array, solids: Array) -> bool:
    """Return whether capsule `i` is clear of every obstacle, at each of the samples in `ends`."""
    low, high = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for s in range(len(ends)):
        for x, y, z in axis_of(ends[s], i):
            low = (min(low[0], x), min(low[1], y), min(low[2], z))
            high = (max(high[0], x), max(high[1], y), max(high[2], z))
    for k in range(1, len(solids)):
        if bounds_gap(low, high, solids[k]) - radius <= FLOOR:
            floor = FLOOR
            for s in range(len(ends)):
                start, end = axis_of(ends[s], i)
                distance = from_axis(start, end, WHOLE, solids[k])[0] - radius
                if s == 0:
                    floor = _floor(distance)
                elif distance < floor:
                    return False
    return True


@jit_helper
def _arm_keeps_clear(number: int, world: World, path: Array) -> bool:
    """Return whether an arm stays clear all along `path`, wherever another group is along its own."""
    arms, capsules, solids = world.arms, world.capsules, world.solids
    own, others = _travel(number, world, path), 0.0
    for a in range(len(arms)):
        others = max(others, _travel(-1 if a == number else a, world, path))
    samples = min(SAMPLES, 1 + int(max(own, others) / SAMPLE_SPACING))
    ends, is_sampled = world.trial_ends[: samples + 1], False
    for i in range(len(capsules)):
        if capsules[i].arm == number and capsules[i].room - own <= FLOOR:
            is_sampled = is_sampled or _sample(world, path, samples)
            if not _passes_obstacles(i, capsules[i].bulk, ends, solids):
                return False
    for k in range(len(world.pairs)):
        pair = world.pairs[k]
        if pair.solid != 0 or (pair.first_arm != number and pair.second_arm != number):
            continue
        second = own if pair.second_arm == number else others if pair.second_arm >= 0 else 0.0
        if pair.distance - second - (own if pair.first_arm == number else others) > FLOOR:
            continue
        is_sampled = is_sampled or _sample(world, path, samples)
        floor = _floor(pair.distance)
        apart = pair.second_arm >= 0 and arms[pair.second_arm].group != arms[pair.first_arm].group
        for s in range(0 if apart else 1, samples + 1):
            for other in range(0 if apart else s, samples + 1 if apart else s + 1):
                distance = separation(pair, capsules, solids, ends[s], ends[other])[0]
                if distance < floor:
                    return False
                if distance - second > floor:
                    break
    return True


@jit_helper
def _torso_keeps_clear(world: World, path: Array) -> bool:
    """Return whether the torso stays clear, and in its envelope, half way along `path` and at its end."""
    torso, capsules, solids = world.torso[0], world.capsules, world.solids
    for share in (0.5, 1.0):
        place_trial(world, torso.first, path, share)
        for k in range(limit_count(torso, capsules)):
            gap = CLEARANCE + limit_room(k, torso, capsules, solids, world.trial_poses)[0]
            if gap < FLOOR:
                now = CLEARANCE + limit_room(k, torso, capsules, solids, world.poses)[0]
                if gap < _floor(now):
                    return False
    return True


@jit_helper
def keeps_clear(group: Array, world: World, path: Array) -> bool:
    """Return whether `group` stays clear all along `path`, wherever another group is along its own."""
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        if not _arm_keeps_clear(number, world, path):
            return False
    return world.arms[group.first_arm].shared == 0 or _torso_keeps_clear(world, path)
