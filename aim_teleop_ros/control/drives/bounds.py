"""How hard an arm may press, in each mode."""

import math

from aim_teleop_ros.control.drives.model import drive_model
from aim_teleop_ros.link.modes import RULES
from aim_teleop_ros.link.terms import Reason, Remark
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot

FOLLOWERS_BOUND = 4.0  # N on a real SO-101; with much more, a servo would stall before it acted
_USUAL, _LEAST = 40.0, 10.0  # N
_PER_METRE = 50.0  # N for each metre of a small arm's length, rounded down to a multiple of 5


def is_gentle(mode: str, precision: bool) -> bool:
    """Return whether `contact_force` applies, and the arm slows before it touches a known part."""
    return RULES[mode].is_gentle or precision


def force_bound(robot: Robot, parameters: Parameters, mode: str, precision: bool = False) -> float:
    """Return the steady force in newtons with which an arm may press; infinite if it has no bound.

    `mode` and `precision` choose the parameter. The size of `robot` decides the default outside gentle modes.
    """
    model = drive_model(parameters, robot)
    if model is None or not model.stiffness:
        return math.inf
    if is_gentle(mode, precision) and parameters.contact_force:
        return parameters.contact_force
    if parameters.free_contact_force >= 0.0:
        return parameters.free_contact_force or math.inf
    return default_bound(robot)


def default_bound(robot: Robot) -> float:
    """Return the newtons with which the robot's arms may press outside the gentle modes, by default."""
    length = min(_length(robot, arm_id) for arm_id in robot.arms)
    return min(_USUAL, max(_LEAST, 5.0 * (_PER_METRE * length // 5.0)))


def why_unbounded(robot: Robot, parameters: Parameters) -> Remark | None:
    """Return a remark that force is not bounded, with the fix, unless the drives are known."""
    model = drive_model(parameters, robot)
    if model and model.stiffness:
        return None
    fix = "set drive_stiffness" if model else "run aim-teleop tune"
    return Remark(Reason.UNBOUNDED_FORCE, f"Force is not bounded; {fix}")


def _length(robot: Robot, arm_id: str) -> float:
    """Return the metres along the arm, from its first joint to its tool point."""
    arm = robot.arms[arm_id]
    chain = robot.urdf.chains[arm.tool]
    first = chain.index(robot.urdf.joints[arm.joints[0]])
    return sum(math.hypot(*joint.origin.p) for joint in chain[first + 1 :])
