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
    measure_world,
    rotation_vector,
    set_jacobian,
    tool_pose,
    tool_twist,
)
from aim_teleop_ros.control.ik.path_kernel import keeps_clear, place_trial
from aim_teleop_ros.control.ik.restraint_kernel import allowed_speed, update_stall_speed_scale
from aim_teleop_ros.control.ik.shortfall_kernel import judge
from aim_teleop_ros.control.ik.task_kernel import FAR
from aim_teleop_ros.control.ik.torso_kernel import carried_twist, frame_origin
from aim_teleop_ros.robot.compiled import inverse, jit_helper, kernel, multiply, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, forward, length

MAX_DT = 0.05  # s; motion that a longer tick has missed is skipped, not made up
CREEP = 0.001  # rad; toward a far goal that it cannot reach, the arm takes no smaller step,
STILL = 0.01  # m/s; once the goal is slower than this
APPROACH = 0.8  # share of the acceleration with which a goal is approached
LINKED_APPROACH = (
    0.12  # Linked hands use this share of that, or their inertia would swing them apart.
)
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
def _hardest(group: Array, bodies: Array, speeds: Array) -> float:
    """Return the largest of the group's `speeds`, each counted by how long its joint needs to lose it."""
    hardest = 0.0
    for i in range(group.first, group.first + group.count):
        hardest = max(hardest, abs(speeds[i]) / bodies[i].agility)
    return hardest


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
    moved, turned = tool_twist(arm.jacobian, arm, displacement)
    # The limits are undercut a little, because the tool moves on a curve.
    rate = min(rate, 0.99 * arm.linear_speed / max(length(moved), 1e-12))
    return min(rate, 0.99 * arm.angular_speed / max(length(turned), 1e-12))


@jit_helper
def _rate(group: Array, world: World, displacement: Array, acceleration: float, dt: float) -> float:
    """Return the share of the group's `displacement` to cover per second."""
    bodies, rate, top = world.bodies, 0.0, math.inf
    acceleration *= LINKED_APPROACH if group.arm_count > 1 else 1.0
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm = world.arms[number]
        if arm.mode == JOINTS:
            set_jacobian(arm.jacobian, arm, bodies, world.poses)
        elif arm.mode == HOLD:
            for i in range(arm.first, arm.first + arm.count):
                displacement[i] = 0.0
        else:
            judge(number, arm, world, displacement, group.arm_count > 1, dt)
            update_stall_speed_scale(arm, bodies, dt)
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm = world.arms[number]
        rate = max(rate, _approach_rate(arm, _fastest(group, displacement), acceleration, dt))
        top = min(top, _top_rate(arm, bodies, displacement, dt))
    for i in range(group.first, group.first + group.count):
        top = min(top, bodies[i].speed / max(abs(displacement[i]), 1e-12))
    return min(rate, top) * min(1.0, MAX_DT / dt)


@jit_helper
def _within_limits(group: Array, world: World, speeds: Array, path: Array, dt: float) -> bool:
    """Return whether `speeds` keep the tools' speed limits, and the braking `path` the joints' limits."""
    bodies, q = world.bodies, world.q
    for i in range(group.first, group.first + group.count):
        if not min(bodies[i].lower, q[i]) <= q[i] + path[i] <= max(bodies[i].upper, q[i]):
            return False
    if world.arms[group.first_arm].shared:
        torso = world.torso[0]
        linear, angular = carried_twist(
            torso, bodies, world.poses, frame_origin(torso, world.poses), speeds
        )
        if length(linear) > torso.linear_speed or length(angular) > torso.angular_speed:
            return False
    place_trial(world, group.first, speeds, dt)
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
def _is_safe(
    g: int, groups: Array, world: World, speeds: Array, path: Array, acceleration: float, dt: float
) -> bool:
    """Return whether group `g` can go at `speeds` for `dt` seconds, and then brake to rest."""
    for each in range(len(groups)):
        duration = dt + _hardest(groups[each], world.bodies, speeds) / (
            2.0 * BRAKING * acceleration
        )
        for i in range(groups[each].first, groups[each].first + groups[each].count):
            path[i] = speeds[i] * duration
    return _within_limits(groups[g], world, speeds, path, dt) and keeps_clear(
        groups[g], world, path
    )


@kernel
def can_brake(groups: Array, world: World, speeds: Array, path: Array, acceleration: float) -> bool:
    """Return whether each of `groups` could brake to rest from `speeds`, starting now."""
    measure_world(world)
    is_safe = True
    for g in range(len(groups)):
        is_safe = is_safe and _is_safe(g, groups, world, speeds, path, acceleration, 1e-6)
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
    paced: Array,
    groups: Array,
    world: World,
    speeds: Array,
    displacement: Array,
    extra_speeds: Array,
    bounds: Array,
    scratch: Array,
    acceleration: float,
    dt: float,
    last_dt: float,
) -> None:
    """Move the world's joints and `speeds` on by `dt` seconds, but not out of their `bounds`.

    Each of the groups in `paced` covers its displacement at a rate of its own, and the `extra_speeds`
    are added to that and used up. Each of `groups` then accelerates and brakes as one.
    """
    # The limit holds whether a change of speed is divided by this tick or by the mean of two.
    change = acceleration * min(dt, (dt + last_dt) / 2.0) * (1.0 - 1e-9)
    bodies, has_extra = world.bodies, False
    braked, wanted, trial, path = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(speeds)):
        has_extra |= extra_speeds[i] != 0.0
        wanted[i], extra_speeds[i] = extra_speeds[i] * min(1.0, MAX_DT / dt), 0.0
    for g in range(len(paced)):
        rate = _rate(paced[g], world, displacement, acceleration, dt)
        for i in range(paced[g].first, paced[g].first + paced[g].count if rate > 0.0 else 0):
            wanted[i] += displacement[i] * rate
    for g in range(len(groups)):
        group, excess = groups[g], 1.0
        joints, slowing = (
            range(group.first, group.first + group.count),
            _hardest(group, bodies, speeds),
        )
        for i in joints if has_extra else range(0):
            excess = max(excess, abs(wanted[i]) / bodies[i].speed)
        for i in joints:
            trial[i] = braked[i] = speeds[i] * (1.0 - change / max(slowing, change))
            wanted[i] = wanted[i] / excess - speeds[i]
        # Changing all of a group's speeds in proportion keeps whatever both old and new speeds keep.
        share = change / max(_hardest(group, bodies, wanted), change)
        for i in joints:
            wanted[i] = speeds[i] + wanted[i] * share

    for g in range(len(groups)):
        group, has_goal = groups[g], has_extra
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
