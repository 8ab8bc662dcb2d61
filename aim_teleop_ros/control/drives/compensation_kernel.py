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
from aim_teleop_ros.control.ik.arm_kernel import World, measure_world, tool_pose
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import add, dot, jit_helper, kernel, scale
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, length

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
def _note_motion(
    arm: Array, state: Array, joints: Array, world: World, slot: int, dt: float, lag: float
) -> None:
    """Split the reference's last step into `slack`, and `fed`, which is the part that gets feed-forward."""
    bodies, q, poses = world.bodies, world.q, world.poses
    tool, fading = tool_pose(arm, poses)[0], math.exp(-dt / lag)
    moved = turned = (0.0, 0.0, 0.0)
    most = 0.0
    for n in range(arm.count):
        i, joint = arm.first + n, joints[arm.first + n]
        if state.restarts:
            joint.reference, joint.slack, joint.offset = q[i], 0.0, joint.sag
        if state.restarts or state.pressed:
            for k in range(REMEMBERED):
                joint.fed[k] = 0.0
        joint.slack = joint.slack * fading + q[i] - joint.reference
        linear, angular = joint_twist(bodies[i], poses[i], tool)
        for r in range(3):
            state.jacobian[r, n], state.jacobian[3 + r, n] = linear[r], angular[r]
        moved, turned = (
            add(moved, scale(linear, joint.slack)),
            add(turned, scale(angular, joint.slack)),
        )
        most = max(most, abs(joint.slack))
    size = max(length(moved), _LEVER * max(length(turned), most))
    excess = max(0.0, size - SLACK / (1.0 + state.pace / PURPOSEFUL))
    # Taking up the slack must not take the tool over its top speed.
    spare = min(
        arm.linear_speed / (length(moved) + 1e-12), arm.angular_speed / (length(turned) + 1e-12)
    )
    excess = min(excess, size * max(0.0, spare * dt - (1.0 / max(fading, 1e-9) - 1.0)))
    state.pace = state.pace * math.exp(-dt / _PACE_TIME) + excess / _PACE_TIME
    for i in range(arm.first, arm.first + arm.count):
        fed = joints[i].slack * excess / size if excess > 0.0 else 0.0
        joints[i].slack -= fed
        joints[i].fed[slot] = 0.0 if state.pressed else fed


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
    arm: Array, state: Array, joints: Array, q: Array, wanted: Array, time: float, stall: float
) -> None:
    """Shorten the feed-forward in `wanted`, so that an arm that has fallen behind does not rush.

    A drive covers the distance to its command in about `time` seconds. The arm may have stood still for
    the last `stall` seconds.
    """
    share = 1.0
    for row, top in ((0, arm.linear_speed), (3, arm.angular_speed)):
        behind = feed_forward = (0.0, 0.0, 0.0)
        for n in range(arm.count):
            i, j = arm.first + n, state.jacobian
            column = (j[row, n], j[row + 1, n], j[row + 2, n])
            at = joints[i].expected - joints[i].expected_speed * stall
            behind = add(behind, scale(column, q[i] - at))
            feed_forward = add(feed_forward, scale(column, wanted[i] - joints[i].sag))
        share = min(share, _largest_share(behind, feed_forward, top * time))
    for i in range(arm.first, arm.first + arm.count if share < 1.0 else arm.first):
        wanted[i] = joints[i].sag + (wanted[i] - joints[i].sag) * share


@jit_helper
def _allow(
    arm: Array, joints: Array, world: World, bounds: Array, wanted: Array, dt: float
) -> None:
    """Scale down the arm's `wanted` offsets to keep its position, speed and following-error limits."""
    bodies, q = world.bodies, world.q
    share = 1.0
    for i in range(arm.first, arm.first + arm.count):
        feed_forward, at = wanted[i] - joints[i].sag, q[i] + joints[i].sag
        to_limit = bodies[i].upper - at if feed_forward > 0.0 else at - bodies[i].lower
        to_bound = bounds[i, 1] - at if feed_forward > 0.0 else at - bounds[i, 0]
        room = max(0.0, min(max(0.0, to_limit) + _GRAZE, to_bound))
        if abs(feed_forward) * share > room:
            share = room / abs(feed_forward)
    pace = 1.0
    for i in range(arm.first, arm.first + arm.count):
        joint = joints[i]
        wanted[i] = within_limits(bodies[i], q[i], joint.sag + (wanted[i] - joint.sag) * share)
        change, step = wanted[i] - joint.offset, q[i] - joint.reference
        room = max(0.0, bodies[i].speed * min(dt, MAX_DT) - (step if change > 0.0 else -step))
        if abs(change) * pace > room:
            pace = room / abs(change)
    for i in range(arm.first, arm.first + arm.count):
        behind = (joints[i].offset - wanted[i]) * (1.0 - pace)
        offset = within_limits(bodies[i], q[i], wanted[i] + behind)
        wanted[i] = min(max(bounds[i, 1] - q[i], 0.0), max(min(bounds[i, 0] - q[i], 0.0), offset))


@kernel
def compensate(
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
    """Fill `published` for the world's reference, `dt` seconds on. Returns whether it is at rest."""
    arms, bodies, q, poses = world.arms, world.bodies, world.q, world.poses
    durations[slot], window = dt, max(WINDOW, dt)
    wanted, sags, path = np.zeros(len(q)), np.zeros(len(q)), np.zeros(len(q))
    accelerations, torques = np.zeros(len(q)), np.zeros(len(q))
    at_rest, is_offset = True, False
    for number in range(len(arms)):
        arm, state = arms[number], states[number]
        own = range(arm.first, arm.first + arm.count)
        _note_motion(arm, state, joints, world, slot, dt, lag)
        load_torques(arm, bodies, poses, lumps, accelerations, gravity, state.payload, torques)
        speed = earlier = withdrawal = 0.0
        for i in own:
            joint = joints[i]
            joint.sag = joint.correction + min(
                MAX_SAG, max(-MAX_SAG, torques[i] * joint.compliance)
            )
            sags[i] = within_limits(bodies[i], q[i], joint.sag)
            if state.restarts:
                joint.offset = sags[i]
            fed = _fed_between(joint, durations, slot, 0.0, window)
            before = _fed_between(joint, durations, slot, window, 2.0 * window)
            accelerations[i] = (fed - before) / window**2 if dt < MAX_DT else 0.0
            wanted[i], speed, earlier = fed, speed + fed**2, earlier + before**2
            withdrawal = max(withdrawal, lag * abs(fed) / (window * bodies[i].speed))
            at_rest = at_rest and fed == 0.0 and accelerations[i] == 0.0
        slowing = max(0.0, math.sqrt(earlier / (speed + 1e-30)) - 1.0)
        kept = max(0.0, 1.0 - slowing * _CUSHION / window)
        short = min(_SHORT, max(0.0, withdrawal / 2.0 - _QUICK))
        for i in own:
            # With this feed-forward, a drive that gets one command a window ends each on the reference.
            made_up = max(
                0.5 * lag, lag - short - (0.0 if joints[i].compliance else _SHORT_OF_INERTIA)
            )
            wanted[i] = joints[i].sag + kept * wanted[i] / math.expm1(window / made_up)
        load_torques(arm, bodies, poses, lumps, accelerations, 0.0, 0.0, torques)
        for i in own:
            wanted[i] += torques[i] * joints[i].compliance
        _keep_tool_speeds(arm, state, joints, q, wanted, lag + 0.5 * min(dt, MAX_DT), stall)
        for n in range(arm.count):  # It changes slowly, so one column is enough for a tick.
            if state.restarts or n == slot % arm.count:
                inertia_column(arm, bodies, poses, lumps, n, state.inertia)
        _allow(arm, joints, world, bounds, wanted, dt)
        for i in own:
            at_rest = at_rest and wanted[i] == sags[i]
            is_offset = is_offset or wanted[i] != 0.0
        state.restarts = 0

    if is_offset:
        measure_world(world)
        for number in range(len(arms)):
            if not go_toward(number, wanted, path, 0, world):
                if not go_toward(number, sags, path, 0, world):
                    turn_aside(number, sags, world)
                    go_toward(number, sags, path, 4, world)
                    for i in range(arms[number].first, arms[number].first + arms[number].count):
                        feed_forward = wanted[i] - within_limits(bodies[i], q[i], joints[i].sag)
                        sags[i], wanted[i] = (
                            path[i],
                            within_limits(bodies[i], q[i], path[i] + feed_forward),
                        )
                go_toward(number, wanted, path, 5, world)
    for i in range(len(q)):
        joints[i].reference, joints[i].offset, published[i] = q[i], path[i], q[i] + path[i]
        joints[i].feed_forward = path[i] - sags[i]
    return at_rest
