"""The model of a robot's position drives, as the parameters give it."""

from typing import NamedTuple

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot

_LONG_DELAY = 0.3  # s


class DriveModel(NamedTuple):
    lag: float  # s: damping over stiffness
    delay: float  # s besides, from a command to the news of it
    sags: bool
    stiffness: tuple[float, ...]  # for each of `robot.arm_joints`; empty if it is not known
    tolerance: float = 0.0  # rad of a joint's error that are no load


def drive_model(parameters: Parameters, robot: Robot) -> DriveModel | None:
    """Return the drives of `robot`, or None if `parameters` give no lag. Raises `TeleopError` on a misfit."""
    stiffness, count = parameters.drive_stiffness, len(robot.arm_joints)
    if len(stiffness) not in (0, 1, count):
        raise TeleopError(
            f"drive_stiffness has {len(stiffness)} values; expected one, or one for each of "
            f"{robot.urdf.name}'s {count} arm joints. Was it tuned for another robot?"
        )
    if not parameters.drive_lag:
        return None
    stiffness = stiffness * count if len(stiffness) == 1 else stiffness
    # A file from `tune` that has no `drive_delay` marks a long delay by a `contact_force` of 0.
    delay = parameters.drive_delay or (0.0 if parameters.contact_force else _LONG_DELAY)
    known = stiffness if all(stiffness) else ()
    return DriveModel(
        parameters.drive_lag, delay, parameters.drive_sags, known, parameters.drive_tolerance
    )
