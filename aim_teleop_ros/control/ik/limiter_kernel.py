"""How fast each arm goes along its `displacement`.

The rule that keeps every limit: a step is taken only if, from its end, the arm could still brake
to rest along a straight line in joint space with no limit passed and no capsule too close. Braking
is therefore always safe, and it is what remains when no other step is.
"""

import math

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    JOINTS,
    rotation_vector,
    set_jacobian,
    tool_pose,
    tool_twist,
)
from aim_teleop_ros.control.ik.goal_kernel import FAR
from aim_teleop_ros.control.ik.restraint_kernel import allowed_speed, tire
from aim_teleop_ros.control.ik.shortfall_kernel import judge
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import (
    WHOLE,
    axis_of,
    bounds_gap,
    from_axis,
    place_capsules,
    separation,
)
from aim_teleop_ros.robot.compiled import inverse, jit_helper, kernel, multiply, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, forward, length

MAX_DT = 0.05  # s; motion that a longer tick has missed is skipped, not made up
FLOOR = CLEARANCE - 0.0005  # m; the QP aims for the clearance, and this much is enforced
SAMPLES = 16  # at most, along a braking path
SAMPLE_SPACING = 0.012  # m
CREEP = 0.001  # rad; toward a far goal that it cannot reach, the arm takes no smaller step,
STILL = 0.01  # m/s; once the goal is slower than this
APPROACH = 0.8  # share of the acceleration with which a goal is approached
# Share that braking can count on. Uneven ticks can cost up to half: see `advance`.
BRAKING = 0.5


@jit_helper
def _fastest(arm: Array, speeds: Array) -> float:
    fastest = 0.0
    for i in range(arm.first, arm.first + arm.count):
        fastest = max(fastest, abs(speeds[i]))
    return fastest


@jit_helper
def _rate(arm: Array, bodies: Array, displacement: Array, acceleration: float, dt: float) -> float:
    """The share of `displacement` to cover per second: within every speed, and able to stop."""
    distance = _fastest(arm, displacement)
    given_up = arm.distance > FAR and arm.causes != 0 and arm.receded * arm.distance < STILL * dt
    receded, last_receded, last_dt = arm.receded * distance, arm.last_receded, arm.last_dt
    arm.last_receded, arm.last_dt = receded, dt
    if arm.mode == HOLD or distance < (CREEP if given_up else 1e-9):
        return 0.0
    a = APPROACH * acceleration
    rate = (math.sqrt((a * dt) ** 2 + 2.0 * a * distance) - a * dt) / distance
    # A goal that moves away leaves more room to stop in, so it is followed with no lag.
    receding = arm.receded / dt
    if arm.mode != JOINTS:
        # A hand that is heard in every other tick seems, in those, to go at twice its speed.
        receding = min(receding, (receded + last_receded) / (dt + last_dt) / distance)
    rate = min(math.hypot(rate, receding), 1.0 / dt)
    for i in range(arm.first, arm.first + arm.count):
        rate = min(rate, bodies[i].speed / max(abs(displacement[i]), 1e-12))
    if arm.mode != JOINTS:
        rate = min(rate, allowed_speed(arm, bodies[arm.first].speed, dt) / distance)
    if arm.top_rate > 0.0:
        rate = min(rate, arm.top_rate)
    moved, turned = tool_twist(arm, displacement)
    # A little under, as the tool moves on a curve.
    rate = min(rate, 0.99 * arm.linear_speed / max(length(moved), 1e-12))
    rate = min(rate, 0.99 * arm.angular_speed / max(length(turned), 1e-12))
    return rate * min(1.0, MAX_DT / dt)


@jit_helper
def _within_limits(
    arm: Array, bodies: Array, q: Array, poses: Array, trial: Array, dt: float, acceleration: float
) -> bool:
    """Whether the speeds in `trial` keep the joints' positions and the tool's speeds."""
    duration = dt + _fastest(arm, trial) / (2.0 * BRAKING * acceleration)
    q_next, poses_next = q.copy(), poses.copy()
    for i in range(arm.first, arm.first + arm.count):
        rest = q[i] + trial[i] * duration
        if not min(bodies[i].lower, q[i]) <= rest <= max(bodies[i].upper, q[i]):
            return False
        q_next[i] += trial[i] * dt
    forward(bodies, q_next, arm.first, poses_next)
    p, wxyz = tool_pose(arm, poses)
    p_next, wxyz_next = tool_pose(arm, poses_next)
    turned = length(rotation_vector(multiply(wxyz_next, inverse(wxyz))))
    return length(subtract(p_next, p)) <= arm.linear_speed * dt and turned <= arm.angular_speed * dt


@jit_helper
def _floor(distance: float) -> float:
    """A pair that starts out too close may part or slide, but not close in."""
    return min(FLOOR, distance - (1e-4 if distance < CLEARANCE - 0.002 else 1e-9))


@jit_helper
def _sample(
    first: int, bodies: Array, q: Array, poses: Array, capsules: Array, path: Array, ends: Array
) -> bool:
    """Fill `ends` with the capsules at even steps from `q` along `path`. The result is True."""
    q_at, poses_at, samples = q.copy(), poses.copy(), len(ends) - 1
    for s in range(samples + 1):
        for i in range(len(q)):
            q_at[i] = q[i] + path[i] * s / samples
        forward(bodies, q_at, first, poses_at)
        place_capsules(capsules, poses_at, ends[s])
    return True


@jit_helper
def _passes_obstacles(i: int, radius: float, ends: Array, solids: Array) -> bool:
    """Whether capsule `i` is clear of every obstacle, at each of the samples in `ends`."""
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
def _braking_path(arms: Array, trial: Array, dt: float, acceleration: float) -> Array:
    path = np.zeros(len(trial))
    for a in range(len(arms)):
        duration = dt + _fastest(arms[a], trial) / (2.0 * BRAKING * acceleration)
        for i in range(arms[a].first, arms[a].first + arms[a].count):
            path[i] = trial[i] * duration
    return path


@jit_helper
def keeps_clear(
    number: int,
    arms: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    capsules: Array,
    pairs: Array,
    solids: Array,
    path: Array,
) -> bool:
    """Whether arm `number`'s way from `q` along `path` is clear, of all of the other arm's as well.

    `pairs` and `capsules` must have been measured at `q`.
    """
    travel = np.zeros(len(arms) + 1)  # The last stands for "no arm".
    for a in range(len(arms)):
        for i in range(arms[a].first, arms[a].first + arms[a].count):
            travel[a] += abs(path[i]) * bodies[i].lever

    samples = min(SAMPLES, 1 + int(max(travel[0], travel[len(arms) - 1]) / SAMPLE_SPACING))
    ends, is_sampled = np.empty((samples + 1, len(capsules), 6)), False
    for i in range(len(capsules)):
        if capsules[i].arm == number and capsules[i].room - travel[number] <= FLOOR:
            if not is_sampled:
                is_sampled = _sample(arms[0].first, bodies, q, poses, capsules, path, ends)
            if not _passes_obstacles(i, capsules[i].bulk, ends, solids):
                return False
    for k in range(len(pairs)):
        pair = pairs[k]
        is_ours = pair.solid == 0 and (pair.first_arm == number or pair.second_arm == number)
        if (
            not is_ours
            or pair.distance - (travel[pair.first_arm] + travel[pair.second_arm]) > FLOOR
        ):
            continue
        if not is_sampled:
            is_sampled = _sample(arms[0].first, bodies, q, poses, capsules, path, ends)
        floor = _floor(pair.distance)
        apart = pair.second_arm >= 0 and pair.second_arm != pair.first_arm
        for s in range(samples + 1):
            for other in range(0 if apart else s, samples + 1 if apart else s + 1):
                distance = separation(pair, capsules, solids, ends[s], ends[other])[0]
                if distance < floor:
                    return False
                if distance - travel[pair.second_arm] > floor:
                    break
    return True


@jit_helper
def _keep_on_leash(arm: Array, q: Array, leash: Array, trial: Array, dt: float) -> None:
    """Slow all of the arm's joints alike, which only shortens its path. It beats the acceleration."""
    share = 1.0
    for i in range(arm.first, arm.first + arm.count):
        room = max(0.0, leash[i, 1] - q[i] if trial[i] > 0.0 else q[i] - leash[i, 0])
        if abs(trial[i]) * dt * share > room:
            share = room / (abs(trial[i]) * dt)
    for i in range(arm.first, arm.first + arm.count):
        trial[i] *= share


@kernel
def advance(
    arms: Array,
    bodies: Array,
    q: Array,
    speeds: Array,
    poses: Array,
    capsules: Array,
    pairs: Array,
    solids: Array,
    displacement: Array,
    leash: Array,
    acceleration: float,
    dt: float,
    last_dt: float,
) -> None:
    """Move `q`, `speeds` and `poses` on by `dt` seconds, but not out of each joint's `leash`."""
    # The limit holds whether a change of speed is divided by this tick or by the mean of two.
    change = acceleration * min(dt, (dt + last_dt) / 2.0) * (1.0 - 1e-9)
    braked, wanted = speeds.copy(), speeds.copy()
    for number in range(len(arms)):
        arm = arms[number]
        joints = range(arm.first, arm.first + arm.count)
        if arm.mode == JOINTS:
            set_jacobian(arm, bodies, poses)
        elif arm.mode != HOLD:
            judge(number, arm, bodies, q, pairs, displacement, dt)
            tire(arm, bodies, dt)
        rate, slowing = _rate(arm, bodies, displacement, acceleration, dt), _fastest(arm, speeds)
        arm.top_rate = 0.0
        for i in joints:
            braked[i] = speeds[i] * (1.0 - change / max(slowing, change))
            wanted[i] = (displacement[i] * rate if rate > 0.0 else 0.0) - speeds[i]
        # Changing all of an arm's speeds in proportion keeps whatever both old and new speeds keep.
        share = change / max(_fastest(arm, wanted), change)
        for i in joints:
            wanted[i] = speeds[i] + wanted[i] * share

    trial = braked.copy()
    for number in range(len(arms)):
        arm = arms[number]
        if arm.mode == HOLD:
            continue
        joints = range(arm.first, arm.first + arm.count)
        safe, unsafe, share = 0.0, 1.0, 1.0
        for _ in range(7):
            for i in joints:
                trial[i] = braked[i] + (wanted[i] - braked[i]) * share
            path = _braking_path(arms, trial, dt, acceleration)
            if _within_limits(arm, bodies, q, poses, trial, dt, acceleration) and keeps_clear(
                number, arms, bodies, q, poses, capsules, pairs, solids, path
            ):
                safe = share
            else:
                unsafe = share
            if safe >= 1.0:
                break
            share = (safe + unsafe) / 2.0
        for i in joints:
            trial[i] = braked[i] + (wanted[i] - braked[i]) * safe if safe > 0.0 else braked[i]

    for number in range(len(arms)):
        _keep_on_leash(arms[number], q, leash, trial, dt)
    for i in range(len(q)):
        speeds[i] = trial[i]
        q[i] += trial[i] * dt
    forward(bodies, q, arms[0].first, poses)
