"""Suppresses motion that would reduce the pose error but that the operator did not ask for."""

import math

from aim_teleop_ros.control.ik.arm_kernel import rotation_vector
from aim_teleop_ros.robot.compiled import cross, inverse, jit_helper, multiply, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, length, orientation, position

STILL_WITHIN = (0.005, 0.03)  # m and rad, in which a goal stands still
CAUGHT_UP = (0.003, 0.03)  # m and rad from the goal
NEARLY = (0.01, 0.15)  # m and rad; from there it may finish, for as long as it closes
CLOSING = 0.25  # this share of what is left in a second
PATIENCE = 1.2  # s for which a hindered arm works toward a still goal; longer if it is slow
FADE = 0.4  # s in which it then comes to rest
_USUAL_SPEED = 2.0  # rad/s; an arm with a slower joint is given more time in proportion

STRAIGHTENING, STRAIGHT = 0.45, 0.3  # sines of a wrist's bend
HEAD_ON = 0.36  # rad of roll between those; with less, it will pass within 0.24 rad of straight
WINDING = 2.2  # rad that it would then still roll
PAUSE = 0.5  # s of a still goal, after which the wrist rolls as it must to meet it
MOST_MISSED = 0.45  # rad
LEAST_BEND = 0.1  # rad of an elbow, while the torso is driven


@jit_helper
def update_stall_speed_scale(arm: Array, bodies: Array, dt: float) -> None:
    """Ramp the arm's speed to zero when a limit blocks it and its goal has stopped moving."""
    moved = length(subtract(position(arm.goal), position(arm.still_at)))
    turn = rotation_vector(multiply(orientation(arm.goal), inverse(orientation(arm.still_at))))
    if moved > STILL_WITHIN[0] or length(turn) > STILL_WITHIN[1] or arm.patience == 0.0:
        slowness = max(
            1.0, min(arm.distance, 1.0) / arm.linear_speed, arm.angle / arm.angular_speed
        )
        for i in range(arm.first, arm.first + arm.count):
            slowness = max(slowness, 0.0 if bodies[i].slides else _USUAL_SPEED / bodies[i].speed)
        arm.still_for, arm.patience = 0.0, PATIENCE * slowness
        for i in range(7):
            arm.still_at[i] = arm.goal[i]
    arm.still_for += dt
    is_off, is_turned = arm.distance > CAUGHT_UP[0], arm.angle > CAUGHT_UP[1]
    # With fewer than six joints, missing the orientation is the rule, and is given no cause.
    is_short = arm.count < 6
    meets_limit = arm.causes != 0 or (is_short and arm.angle > NEARLY[1])
    arm.hindered = (is_off or is_turned) and (arm.hindered != 0 or meets_limit)
    left = arm.distance / NEARLY[0] + arm.angle / NEARLY[1]
    is_closing, arm.left = left < min(1.0, arm.left * (1.0 - CLOSING * dt)), left
    late = (arm.still_for - arm.patience) / FADE if arm.hindered and not is_closing else 0.0
    arm.speed_scale = min(1.0, max(0.0, 1.0 - late))
    if arm.speed_scale < 1.0 and arm.causes == 0 and (is_off or not is_short):
        arm.causes = 1  # unreachable, from here


@jit_helper
def limit_wrist_roll(arm: Array, bodies: Array, q: Array, lower: Array, upper: Array) -> None:
    """Bound the first roll joint of a wrist that is about to pass near its singularity.

    Following the hand exactly would wind both roll joints by half a turn. Where there is no room for
    that, the tool misses its orientation for a moment while the wrist bends through to the other side.
    """
    j, roll = arm.jacobian, arm.first + 3
    axis = (j[3, 3], j[4, 3], j[5, 3])
    bend = length(cross(axis, (j[3, 5], j[4, 5], j[5, 5])))
    is_wrist = (
        length(cross(axis, (j[3, 4], j[4, 4], j[5, 4]))) > 0.9 and not bodies[roll + 2].slides
    )
    if not is_wrist or bend > STRAIGHTENING or arm.still_for > PAUSE or arm.angle > MOST_MISSED:
        arm.roll, arm.passing = q[roll], 0
    elif bend > STRAIGHT:
        arm.passing = 0
    elif arm.bend > STRAIGHT and abs(q[roll] - arm.roll) < HEAD_ON:
        arm.roll, arm.passing = q[roll], 1
    arm.bend = bend
    if arm.passing:
        highest = max(arm.roll, bodies[roll].upper - WINDING)
        lowest = min(arm.roll, bodies[roll].lower + WINDING)
        upper[3] = min(upper[3], max(highest - q[roll], max(0.0, lower[3])))
        lower[3] = max(lower[3], min(lowest - q[roll], min(0.0, upper[3])))


@jit_helper
def elbow_room(arm: Array, bodies: Array, q: Array) -> tuple[float, float]:
    """Return the least and the most displacement of the elbow that keep it from passing through straight.

    A moving torso would otherwise carry a straight elbow to its other side, where it has little room.
    """
    bend = (q[arm.elbow] - arm.straight) * arm.bent
    if bodies[arm.elbow].slides or bend < -LEAST_BEND:
        return -math.inf, math.inf
    room = max(bend - LEAST_BEND, -0.002)
    return (-room, math.inf) if arm.bent > 0.0 else (-math.inf, room)


@jit_helper
def allowed_speed(arm: Array, usual: float, dt: float) -> float:
    """Return the limit for the arm's fastest joint. A stalled arm still moves as its goal does."""
    if arm.speed_scale >= 1.0:
        return math.inf
    return arm.speed_scale * usual + arm.goal_step / (0.15 * arm.reach * dt)
