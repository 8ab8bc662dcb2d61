"""Computes the command with which a position drive follows the reference.

Such a drive obeys `stiffness * (command - q - lag * speed) = load`. So the command is the reference,
plus a feed-forward of `lag * speed`, plus `load / stiffness`. No measurement is fed back here, so a
wrong parameter cannot make it oscillate.
"""

import math

import numpy as np

from aim_teleop_ros.control.drives.guard_kernel import go_toward, turn_aside, within_limits
from aim_teleop_ros.control.drives.load_kernel import inertia_column, load_torques
from aim_teleop_ros.control.drives.state_kernel import REMEMBERED
from aim_teleop_ros.control.ik.arm_kernel import (
    World,
    measure_world,
    set_jacobian,
    tool_pose,
    tool_twist,
)
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT
from aim_teleop_ros.control.ik.torso_kernel import carried_twist
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import add, dot, jit_helper, kernel
from aim_teleop_ros.robot.kinematics_kernel import Array, length

# Speed is taken over a packet's period. Within one the reference surges and rests, and a simulator
# that takes 60 commands a second would see only the one or the other.
WINDOW = 1 / 60  # s
SLACK = 0.001  # m of motion that gets no feed-forward, so that the drive still smooths hand noise
PURPOSEFUL = 0.02  # m/s; the slack is halved once the feed-forward has kept up this speed
_PACE_TIME = 0.05  # s over which that speed is averaged
_LEVER = 0.1  # m that a radian of the tool's turn, or of a joint's, counts as
MAX_SAG = 0.1  # rad that masses may explain
# The next three keep the tool from overshooting a dead stop.
_CUSHION = (
    0.008  # s; feed-forward worth this time at the speed that is lost is withheld while slowing
)
# A fast joint's feed-forward takes long to withdraw at its top speed. For each second by which half of
# that time exceeds the first value, a second of lag is not made up for, up to the second value.
_QUICK, _SHORT = 0.005, 0.008  # s
_SHORT_OF_INERTIA = 0.006  # s of lag that are not made up for where the arm's inertia is unknown
_GRAZE = 0.002  # rad of feed-forward past a joint's limit that does not hold back the other joints


@jit_helper
def _twist(arm: Array, state: Array, world: World, amounts: Array) -> tuple[Vector, Vector]:
    """Return how the tool moves and turns if each joint of its group moves by its `amounts`."""
    moved, turned = tool_twist(state.jacobian, arm, amounts)
    if arm.shared:
        tool = tool_pose(arm, world.poses)[0]
        carried = carried_twist(world.torso[0], world.bodies, world.poses, tool, amounts)
        moved, turned = add(moved, carried[0]), add(turned, carried[1])
    return moved, turned


@jit_helper
def _note_motion(
    group: Array, states: Array, joints: Array, world: World, slot: int, dt: float, lag: float
) -> None:
    """Split the reference's last step into `slack`, and `fed`, which is the part that gets feed-forward."""
    bodies, q, poses = world.bodies, world.q, world.poses
    numbers = range(group.first_arm, group.first_arm + group.arm_count)
    own, fading = range(group.first, group.first + group.count), math.exp(-dt / lag)
    restarts = is_pressed = False
    for number in numbers:
        restarts |= states[number].restarts != 0
        is_pressed |= states[number].pressed != 0
    slack, size, spare = np.zeros(len(q)), 0.0, math.inf
    for i in own:
        joint = joints[i]
        if restarts:
            joint.reference, joint.slack, joint.offset = q[i], 0.0, joint.sag
        for k in range(REMEMBERED if restarts or is_pressed else 0):
            joint.fed[k] = 0.0
        slack[i] = joint.slack = joint.slack * fading + q[i] - joint.reference
        size = max(size, _LEVER * abs(joint.slack) / bodies[i].agility)
    for number in numbers:
        arm, state = world.arms[number], states[number]
        set_jacobian(state.jacobian, arm, bodies, poses)
        moved, turned = _twist(arm, state, world, slack)
        size = max(size, length(moved), _LEVER * length(turned))
        # Taking up the slack must not take the tool over its top speed.
        spare = min(spare, arm.linear_speed / (length(moved) + 1e-12))
        spare = min(spare, arm.angular_speed / (length(turned) + 1e-12))
    pace = states[group.first_arm].pace
    excess = max(0.0, size - SLACK / (1.0 + pace / PURPOSEFUL))
    excess = min(excess, size * max(0.0, spare * dt - (1.0 / max(fading, 1e-9) - 1.0)))
    for number in numbers:
        states[number].pace = pace * math.exp(-dt / _PACE_TIME) + excess / _PACE_TIME
    for i in own:
        fed = joints[i].slack * excess / size if excess > 0.0 else 0.0
        joints[i].slack -= fed
        joints[i].fed[slot] = 0.0 if is_pressed else fed


@jit_helper
def _fed_between(joint: Array, durations: Array, slot: int, newest: float, oldest: float) -> float:
    """Return the joint's fed-forward motion between `oldest` and `newest` seconds ago."""
    total = age = 0.0
    for back in range(REMEMBERED):
        k = (slot - back) % REMEMBERED
        overlap = min(oldest, age + durations[k]) - max(newest, age)
        if overlap > 0.0:
            total += joint.fed[k] * overlap / durations[k]
        age += durations[k]
        if age >= oldest:
            break
    return total


@jit_helper
def _largest_share(base: Vector, extra: Vector, most: float) -> float:
    """Return the largest share of `extra`, up to 1, that keeps its sum with `base` within `most`.

    If there is none, it is the share that comes nearest.
    """
    a, b, c = dot(extra, extra) + 1e-18, dot(base, extra), dot(base, base) - most**2
    return min(1.0, max(0.0, (math.sqrt(max(0.0, b * b - a * c)) - b) / a))


@jit_helper
def _keep_tool_speeds(
    group: Array,
    states: Array,
    joints: Array,
    world: World,
    wanted: Array,
    time: float,
    stall: float,
) -> None:
    """Shorten the feed-forward in `wanted`, so that an arm that has fallen behind does not rush.

    A drive covers the distance to its command in about `time` seconds. The arm may have stood still for
    the last `stall` seconds.
    """
    own, share = range(group.first, group.first + group.count), 1.0
    behind, feed_forward = np.zeros(len(wanted)), np.zeros(len(wanted))
    for i in own:
        behind[i] = world.q[i] - (joints[i].expected - joints[i].expected_speed * stall)
        feed_forward[i] = wanted[i] - joints[i].sag
    for number in range(group.first_arm, group.first_arm + group.arm_count):
        arm, state = world.arms[number], states[number]
        lost, gained = _twist(arm, state, world, behind), _twist(arm, state, world, feed_forward)
        share = min(share, _largest_share(lost[0], gained[0], arm.linear_speed * time))
        share = min(share, _largest_share(lost[1], gained[1], arm.angular_speed * time))
    for i in own if share < 1.0 else range(0):
        wanted[i] = joints[i].sag + feed_forward[i] * share


@jit_helper
def _allow(
    group: Array, joints: Array, world: World, bounds: Array, wanted: Array, dt: float
) -> None:
    """Scale down the group's `wanted` offsets to keep its position, speed and following-error limits."""
    bodies, q = world.bodies, world.q
    share = 1.0
    for i in range(group.first, group.first + group.count):
        feed_forward, at = wanted[i] - joints[i].sag, q[i] + joints[i].sag
        to_limit = bodies[i].upper - at if feed_forward > 0.0 else at - bodies[i].lower
        to_bound = bounds[i, 1] - at if feed_forward > 0.0 else at - bounds[i, 0]
        room = max(0.0, min(max(0.0, to_limit) + _GRAZE, to_bound))
        if abs(feed_forward) * share > room:
            share = room / abs(feed_forward)
    pace = 1.0
    for i in range(group.first, group.first + group.count):
        joint = joints[i]
        wanted[i] = within_limits(bodies[i], q[i], joint.sag + (wanted[i] - joint.sag) * share)
        change, step = wanted[i] - joint.offset, q[i] - joint.reference
        room = max(0.0, bodies[i].speed * min(dt, MAX_DT) - (step if change > 0.0 else -step))
        if abs(change) * pace > room:
            pace = room / abs(change)
    for i in range(group.first, group.first + group.count):
        behind = (joints[i].offset - wanted[i]) * (1.0 - pace)
        offset = within_limits(bodies[i], q[i], wanted[i] + behind)
        wanted[i] = min(max(bounds[i, 1] - q[i], 0.0), max(min(bounds[i, 0] - q[i], 0.0), offset))


@jit_helper
def _set_feed_forward(
    group: Array,
    world: World,
    joints: Array,
    durations: Array,
    slot: int,
    lag: float,
    wanted: Array,
    accelerations: Array,
) -> bool:
    """Fill the group's `wanted` offsets and its `accelerations`, and return whether all are at rest."""
    own, dt = range(group.first, group.first + group.count), durations[slot]
    window, at_rest = max(WINDOW, dt), True
    speed = earlier = withdrawal = 0.0
    for i in own:
        fed = _fed_between(joints[i], durations, slot, 0.0, window)
        before = _fed_between(joints[i], durations, slot, window, 2.0 * window)
        accelerations[i] = (fed - before) / window**2 if dt < MAX_DT else 0.0
        wanted[i], speed, earlier = fed, speed + fed**2, earlier + before**2
        withdrawal = max(withdrawal, lag * abs(fed) / (window * world.bodies[i].speed))
        at_rest = at_rest and fed == 0.0 and accelerations[i] == 0.0
    slowing = max(0.0, math.sqrt(earlier / (speed + 1e-30)) - 1.0)
    kept = max(0.0, 1.0 - slowing * _CUSHION / window)
    short = min(_SHORT, max(0.0, withdrawal / 2.0 - _QUICK))
    short += 0.0 if joints[world.arms[group.first_arm].first].compliance else _SHORT_OF_INERTIA
    # With this feed-forward, a drive that gets one command a window ends each on the reference.
    growth = math.expm1(window / max(0.5 * lag, lag - short))
    for i in own:
        wanted[i] = joints[i].sag + kept * wanted[i] / growth
    return at_rest


@jit_helper
def _keep_clear(
    group: Array, world: World, joints: Array, wanted: Array, sags: Array, path: Array
) -> None:
    """Move the group's `path` as near to `wanted` as is clear. Its `sags` come before its feed-forward."""
    if go_toward(group, wanted, path, 0, world):
        return
    if not go_toward(group, sags, path, 0, world):
        for number in range(group.first_arm, group.first_arm + group.arm_count):
            turn_aside(number, sags, world)
        go_toward(group, sags, path, 4, world)
        for i in range(group.first, group.first + group.count):
            body, at = world.bodies[i], world.q[i]
            feed_forward = wanted[i] - within_limits(body, at, joints[i].sag)
            sags[i], wanted[i] = path[i], within_limits(body, at, path[i] + feed_forward)
    go_toward(group, wanted, path, 5, world)


@kernel
def compensate(
    groups: Array,
    world: World,
    bounds: Array,
    lumps: Array,
    states: Array,
    joints: Array,
    durations: Array,
    published: Array,
    slot: int,
    dt: float,
    lag: float,
    stall: float,
    gravity: float,
) -> bool:
    """Fill `published` for the world's reference, `dt` seconds on. Returns whether it is at rest.

    All joints of a group get the same share of their feed-forward, so that they stay in step.
    """
    arms, bodies, q, poses = world.arms, world.bodies, world.q, world.poses
    durations[slot] = dt
    wanted, sags, path = np.zeros(len(q)), np.zeros(len(q)), np.zeros(len(q))
    accelerations, torques = np.zeros(len(q)), np.zeros(len(q))
    at_rest, is_offset = True, False
    for i in range(world.torso[0].first, world.torso[0].first + world.torso[0].count):
        joint = joints[i]  # Each arm's `Contact` keeps the same model of that arm's drives.
        step = (joint.reference + joint.offset - joint.expected) * -math.expm1(-dt / lag)
        joint.expected, joint.expected_speed = joint.expected + step, step / max(dt, 1e-9)
        if arms[0].shared == 0:
            joint.expected, joint.slack, joint.fed[slot] = q[i], 0.0, 0.0
    for g in range(len(groups)):
        group = groups[g]
        numbers = range(group.first_arm, group.first_arm + group.arm_count)
        _note_motion(group, states, joints, world, slot, dt, lag)
        for number in numbers:
            arm, state = arms[number], states[number]
            load_torques(arm, bodies, poses, lumps, accelerations, gravity, state.payload, torques)
            for i in range(arm.first, arm.first + arm.count):
                joint = joints[i]
                joint.sag = joint.correction + min(
                    MAX_SAG, max(-MAX_SAG, torques[i] * joint.compliance)
                )
                sags[i] = within_limits(bodies[i], q[i], joint.sag)
                if state.restarts:
                    joint.offset = sags[i]
        at_rest &= _set_feed_forward(
            group, world, joints, durations, slot, lag, wanted, accelerations
        )
        for number in numbers:
            arm, state = arms[number], states[number]
            load_torques(arm, bodies, poses, lumps, accelerations, 0.0, 0.0, torques)
            for n in range(arm.count):
                wanted[arm.first + n] += torques[arm.first + n] * joints[arm.first + n].compliance
                if state.restarts or n == slot % arm.count:  # It changes slowly, so one is enough.
                    inertia_column(arm, bodies, poses, lumps, n, state.inertia)
            state.restarts = 0
        _keep_tool_speeds(group, states, joints, world, wanted, lag + 0.5 * min(dt, MAX_DT), stall)
        _allow(group, joints, world, bounds, wanted, dt)
        for i in range(group.first, group.first + group.count):
            at_rest = at_rest and wanted[i] == sags[i]
            is_offset = is_offset or wanted[i] != 0.0

    if is_offset:
        measure_world(world)
        for g in range(len(groups)):
            _keep_clear(groups[g], world, joints, wanted, sags, path)
    for i in range(len(q)):
        joints[i].reference, joints[i].offset, published[i] = q[i], path[i], q[i] + path[i]
        joints[i].feed_forward = path[i] - sags[i]
    return at_rest
