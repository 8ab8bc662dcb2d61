"""Explains an arm's `clamped` causes in words that name the joint or the obstacle, and the fix."""

import itertools

import numpy as np

from aim_teleop_ros.control.arm_ik import ArmIk
from aim_teleop_ros.control.ik.task_kernel import TURN_WEIGHT
from aim_teleop_ros.control.reporting.status import CURES
from aim_teleop_ros.link.terms import Cause


def in_words(ik: ArmIk, arm_id: str, cause: Cause) -> str:
    drive, number = ik.drives[arm_id], list(ik.drives).index(arm_id)
    match cause:
        case Cause.JOINT_LIMIT:
            return f"{_at_limit(ik, arm_id)}; turn or move the other way"
        case Cause.COLLISION:
            return f"{_too_near(ik, number)}; move away from it"
        case Cause.SINGULARITY:
            return f"{CURES[cause]}, where {_alike(ik, arm_id, number)} move the tool alike"
        case Cause.BLOCKED:
            return f"{drive.furthest_joint[0]} is not following its commands; free it, or reset"
        case Cause.DISPLACED:
            (name, error), kinematics = drive.furthest_joint, ik.limiter.kinematics
            unit = "m" if kinematics.bodies["slides"][kinematics.index[name]] else "rad"
            cure = "free it, or reset to start from there"
            return f"{name} rests {error:.2f} {unit} away from its command; {cure}"
        case Cause.CONTACT:
            return f"{drive.contact}, as hard as it may; back off, or line it up"
        case Cause.TOO_FAR:
            return CURES[cause].format(too_far=ik.following[arm_id].too_far)
    return CURES[cause]


def _at_limit(ik: ArmIk, arm_id: str) -> str:
    limiter, joints = ik.limiter, ik.limiter.joints[arm_id]
    bodies = limiter.kinematics.bodies[joints]
    aim = limiter.kinematics.q[joints] + limiter.displacement[joints]
    spare = np.array([aim - bodies["lower"], bodies["upper"] - aim])
    names = limiter.joint_names[arm_id]
    return " and ".join(
        f"{names[joint]} is at its {'upper' if side else 'lower'} limit"
        for side, joint in np.argwhere(spare <= max(spare.min(), 1e-4))[:2]
    )


def _too_near(ik: ArmIk, number: int) -> str:
    clearance = ik.limiter.clearance
    pairs = clearance.pairs
    pairs = pairs[(pairs["first_arm"] == number) | (pairs["second_arm"] == number)]
    if not len(pairs):
        return CURES[Cause.COLLISION]
    pair = pairs[pairs["distance"].argmin()]
    first, second = clearance.names(pair)
    ours, theirs = (first, second) if pair["first_arm"] == number else (second, first)
    return f"{ours} is too near {theirs}"


def _alike(ik: ArmIk, arm_id: str, number: int) -> str:
    """Return the names of the two joints whose columns of the Jacobian are most nearly parallel."""
    arm, names = ik.limiter.arms[number], ik.limiter.joint_names[arm_id]
    columns = arm["jacobian"].T[: len(names)] * np.repeat([1.0, TURN_WEIGHT * arm["reach"]], 3)
    columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-12
    likeness = np.abs(columns @ columns.T)
    pairs = itertools.combinations(range(len(names)), 2)
    first, second = max(pairs, key=lambda pair: likeness[pair], default=(0, 0))
    return f"{names[first]} and {names[second]}"
