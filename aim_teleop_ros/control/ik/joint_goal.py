"""A goal given as joint positions. The way there is the straight line in joint space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import JOINTS
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot.clearance import CLEARANCE

_MISSED = 0.002  # rad
_STALLED = 0.01  # rad/s


class JointGoal(NamedTuple):
    positions: Sequence[float]  # rad or m, from base to tool
    linear_speed: float  # m/s, of the tool
    angular_speed: float  # rad/s, of the tool
    passing: bool = False  # it is one tick along a path, so the arm does not slow down for it


def aim(limiter: Limiter, number: int, joints: slice, goal: JointGoal) -> tuple[Cause, ...]:
    """Aim the arm with that `number` at `goal`, and return why it falls short, if it does.

    A goal that is not finite is ignored. Unlike a pose goal, a joint goal cannot slide along an
    obstacle.
    """
    record, bodies = limiter.arms[number], limiter.kinematics.bodies[joints]
    wanted = np.asarray(goal.positions, float)
    if not np.isfinite(wanted).all():
        limiter.hold(number)
        return ()
    allowed = np.clip(wanted, bodies["lower"], bodies["upper"])
    limiter.displacement[joints] = displacement = allowed - limiter.kinematics.q[joints]
    was_going = record["mode"] == JOINTS
    record["mode"], record["causes"], record["receded"] = JOINTS, 0, float(goal.passing)
    record["linear_speed"], record["angular_speed"] = goal.linear_speed, goal.angular_speed

    causes = [Cause.JOINT_LIMIT] if np.abs(wanted - allowed).max() > _MISSED else []
    stalled = was_going and np.abs(limiter.speeds[joints]).max() < _STALLED
    if stalled and np.abs(displacement).max() > _MISSED:
        pairs = limiter.clearance.pairs
        ours = (pairs["first_arm"] == number) | (pairs["second_arm"] == number)
        if (pairs["distance"][ours] < CLEARANCE + 0.001).any():
            causes.append(Cause.COLLISION)
    return tuple(causes)
