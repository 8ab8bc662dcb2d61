"""Estimates a follower's drives from its servos' settings, so that its force is bounded by default.

The constants come from the STS3215's data sheet and from published fits, which differ by a factor of
two. They have not been measured on an arm by this project.
"""

import statistics
from contextlib import closing
from typing import Any

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.servos.bus import Bus, NoAnswer
from aim_teleop_ros.servos.identity import CalibrationFile, Identity, identify
from aim_teleop_ros.servos.registers import read_live
from aim_teleop_ros.twin.telemetry import JOINTS

_STALL_TORQUE = 0.25  # N m for each volt, for the 7.4 V and the 12 V servo alike
_DRIVE_PER_RADIAN = 0.25  # the share of full drive for a radian of error, for each unit of gain
_DAMPING = 0.4  # N m s/rad. It is two thirds of the servo's, as too long a lag would overshoot.
_FORCE_PER_TORQUE = 2.0  # 1/m; at 25 cm from a joint, the bound takes half of its stall torque
_LEAST_FORCE = 4.0  # N; with less, friction and the model's errors would count as a contact
_MOST_FORCE, _MOST_LAG = 6.0, 0.3  # N and s
_MAX_PAYLOAD = 0.3  # kg
_LEAST_VOLTS = 4.0
_TRIES = 3


def drive_parameters(identity: Identity, volts: float) -> dict[str, Any]:
    """Return the teleop parameters that describe the arm's drives on a supply of `volts`."""
    stall = _STALL_TORQUE * max(volts, _LEAST_VOLTS)
    stiffness = [stall * _DRIVE_PER_RADIAN * identity.stored[joint].gain for joint in JOINTS[:-1]]
    force = round(min(_MOST_FORCE, max(_LEAST_FORCE, _FORCE_PER_TORQUE * stall)), 1)
    return {
        "drive_lag": round(min(_MOST_LAG, _DAMPING / max(stiffness)), 4),
        "drive_sags": True,
        "drive_stiffness": [round(each, 2) for each in stiffness],
        "free_contact_force": force,
        "contact_force": force,
        "max_payload": _MAX_PAYLOAD,
    }


def inspect(bus: Bus, file: CalibrationFile | None) -> dict[str, Any]:
    """Check the follower on `bus` without writing to it, and return the parameters of its drives.

    Raises `TeleopError` if the port cannot be used, or if the arm on it is not safe to drive.
    """
    bus.open()
    with closing(bus):
        for _ in range(_TRIES):
            try:
                identity = identify(bus, file)
                tenths = statistics.median(each.voltage for each in read_live(bus).values())
                return drive_parameters(identity, tenths / 10.0)
            except NoAnswer as error:
                problem = str(error)
            except OSError:
                problem = f"{bus.name} has stopped working; plug the follower in again"
    raise TeleopError(problem)
