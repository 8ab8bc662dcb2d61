"""How fast each group of joints goes along its `displacement`.

One rule keeps every limit. A step is taken only if, from its end, the group could brake to rest along
a straight line in joint space without passing a limit or coming too near anything. So braking is
always safe, and it is what happens when no other step is.
"""

import math

from aim_teleop_ros.control.ik.arm_kernel import (
    HOLD,
    JOINTS,
    World,
    body_of,
    measure_world,
    rotation_vector,
    set_jacobian,
    tool_pose,
    tool_twist,
)
from aim_teleop_ros.control.ik.restraint_kernel import allowed_speed, update_stall_speed_scale
from aim_teleop_ros.control.ik.shortfall_kernel import judge
from aim_teleop_ros.control.ik.task_kernel import FAR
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
def _fastest(joints: Array, speeds: Array) -> float:
    """Return the largest of `speeds` among `joints`, which is an arm or a group."""
    fastest = 0.0
    for i in range(joints.first, joints.first + joints.count):
        fastest = max(fastest, abs(speeds[i]))
    return fastest


@jit_helper
def _approach_rate(arm: Array, distance: float, acceleration: float, dt: float) -> float:
    """Return the share of `distance` to cover per second, such that the arm can stop at its goal."""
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
    return min(math.hypot(rate, receding), 1.0 / dt)


@jit_helper
def _top_rate(arm: Array, bodies: Array, displacement: Array, dt: float) -> float:
    """Return the largest share of `displacement` per second that keeps the arm's own speed limits."""
    rate, arm.top_rate = arm.top_rate if arm.top_rate > 0.0 else math.inf, 0.0
    if arm.mode == HOLD:
        return math.inf
    if arm.mode != JOINTS:
        allowed = allowed_speed(arm, bodies[arm.first].speed, dt)
        rate = min(rate, allowed / max(_fastest(arm, displacement), 1e-12))
    moved, turned = tool_twist(arm, displacement)
    # The limits are undercut a little, because the tool moves on a curve.
    rate = min(rate, 0.99 * arm.linear_speed / max(length(moved), 1e-12))
    return min(rate, 0.99 * arm.angular_speed / max(length(turned), 1e-12))


@jit_helper
def _rate(group: Array, world: World, displacement: Array, acceleration: float, dt: float) -> float:
    """Return the share of the group's `displacement` to cover per second."""
    bodies, rate, top, has_pose = world.bodies, 0.0, math.inf, False
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm = world.arms[number]
        if arm.mode == JOINTS:
            set_jacobian(arm, bodies, world.poses)
        elif arm.mode == HOLD:
            for i in range(arm.first, arm.first + arm.count):
                displacement[i] = 0.0
        else:
            has_pose = True
            judge(number, arm, bodies, world.q, world.pairs, displacement, dt)
            update_stall_speed_scale(arm, bodies, dt)
    for i in range(group.first, group.first if has_pose else world.arms[group.first_arm].first):
        displacement[i] = 0.0  # Shared joints move only for a pose.
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm = world.arms[number]
        rate = max(rate, _approach_rate(arm, _fastest(group, displacement), acceleration, dt))
        top = min(top, _top_rate(arm, bodies, displacement, dt))
    for i in range(group.first, group.first + group.count):
        top = min(top, bodies[i].speed / max(abs(displacement[i]), 1e-12))
    return min(rate, top) * min(1.0, MAX_DT / dt)


@jit_helper
def _place_trial(world: World, first: int, path: Array, share: float) -> None:
    """Set the trial poses for that `share` of `path`, which moves no body before `first`."""
    for i in range(len(path)):
        world.trial_q[i] = world.q[i] + path[i] * share
        for j in range(7 if i < first else 0):
            world.trial_poses[i, j] = world.poses[i, j]
    forward(world.bodies, world.trial_q, first, world.trial_poses)


@jit_helper
def _within_limits(group: Array, world: World, speeds: Array, path: Array, dt: float) -> bool:
    """Return whether `speeds` keep the tools' speed limits, and the braking `path` the joints' limits."""
    bodies, q = world.bodies, world.q
    for i in range(group.first, group.first + group.count):
        if not min(bodies[i].lower, q[i]) <= q[i] + path[i] <= max(bodies[i].upper, q[i]):
            return False
    _place_trial(world, group.first, speeds, dt)
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm = world.arms[number]
        p, wxyz = tool_pose(arm, world.poses)
        p_next, wxyz_next = tool_pose(arm, world.trial_poses)
        turned = length(rotation_vector(multiply(wxyz_next, inverse(wxyz))))
        moved = length(subtract(p_next, p))
        if arm.mode != HOLD and not (
            moved <= arm.linear_speed * dt and turned <= arm.angular_speed * dt
        ):
            return False
    return True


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
        _place_trial(world, first, path, s / samples)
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
def keeps_clear(number: int, world: World, path: Array) -> bool:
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
def _is_safe(
    g: int, groups: Array, world: World, speeds: Array, path: Array, acceleration: float, dt: float
) -> bool:
    """Return whether group `g` can go at `speeds` for `dt` seconds, and then brake to rest."""
    for each in range(len(groups)):
        duration = dt + _fastest(groups[each], speeds) / (2.0 * BRAKING * acceleration)
        for i in range(groups[each].first, groups[each].first + groups[each].count):
            path[i] = speeds[i] * duration
    is_safe = _within_limits(groups[g], world, speeds, path, dt)
    for number in range(groups[g].first_arm, groups[g].first_arm + groups[g].arm_count):
        is_safe = is_safe and keeps_clear(number, world, path)
    return is_safe


@jit_helper
def _limit_following_error(group: Array, q: Array, bounds: Array, speeds: Array, dt: float) -> None:
    """Slow all of the group's joints alike, which only shortens its path, to keep them in `bounds`."""
    share = 1.0
    for i in range(group.first, group.first + group.count):
        room = max(0.0, bounds[i, 1] - q[i] if speeds[i] > 0.0 else q[i] - bounds[i, 0])
        if abs(speeds[i]) * dt * share > room:
            share = room / (abs(speeds[i]) * dt)
    for i in range(group.first, group.first + group.count):
        speeds[i] *= share


@kernel
def advance(
    groups: Array,
    world: World,
    speeds: Array,
    displacement: Array,
    bounds: Array,
    scratch: Array,
    acceleration: float,
    dt: float,
    last_dt: float,
) -> None:
    """Move the world's joints and `speeds` on by `dt` seconds, but not out of their `bounds`."""
    # The limit holds whether a change of speed is divided by this tick or by the mean of two.
    change = acceleration * min(dt, (dt + last_dt) / 2.0) * (1.0 - 1e-9)
    braked, wanted, trial, path = scratch[0], scratch[1], scratch[2], scratch[3]
    for g in range(len(groups)):
        group = groups[g]
        rate, slowing = _rate(group, world, displacement, acceleration, dt), _fastest(group, speeds)
        for i in range(group.first, group.first + group.count):
            trial[i] = braked[i] = speeds[i] * (1.0 - change / max(slowing, change))
            wanted[i] = (displacement[i] * rate if rate > 0.0 else 0.0) - speeds[i]
        # Changing all of a group's speeds in proportion keeps whatever both old and new speeds keep.
        share = change / max(_fastest(group, wanted), change)
        for i in range(group.first, group.first + group.count):
            wanted[i] = speeds[i] + wanted[i] * share

    for g in range(len(groups)):
        group, has_goal = groups[g], False
        for number in range(group.first_arm, group.first_arm + group.arm_count):
            has_goal |= world.arms[number].mode != HOLD
        if not has_goal:
            continue
        measure_world(world)
        joints = range(group.first, group.first + group.count)
        safe, unsafe, share = 0.0, 1.0, 1.0
        for _ in range(7):
            for i in joints:
                trial[i] = braked[i] + (wanted[i] - braked[i]) * share
            if _is_safe(g, groups, world, trial, path, acceleration, dt):
                safe = share
            else:
                unsafe = share
            if safe >= 1.0:
                break
            share = (safe + unsafe) / 2.0
        for i in joints:
            trial[i] = braked[i] + (wanted[i] - braked[i]) * safe if safe > 0.0 else braked[i]

    for g in range(len(groups)):
        _limit_following_error(groups[g], world.q, bounds, trial, dt)
    for i in range(len(speeds)):
        speeds[i] = trial[i]
        world.q[i] += trial[i] * dt
    forward(world.bodies, world.q, groups[0].first, world.poses)
