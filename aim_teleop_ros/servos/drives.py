"""Estimates a follower's drives from its servos' settings, so that its force is bounded by default.

The constants come from the STS3215's data sheet and from published fits, which differ by a factor of
two. They have not been measured on an arm by this project.
"""

import math
import statistics
from contextlib import closing
from typing import Any

from aim_teleop_ros.control.drives.bounds import FOLLOWERS_BOUND
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.servos.bus import Bus, NoAnswer
from aim_teleop_ros.servos.identity import CalibrationFile, Identity, identify
from aim_teleop_ros.servos.registers import read_live
from aim_teleop_ros.servos.torque import free_speed
from aim_teleop_ros.twin.telemetry import JOINTS, TICKS_PER_TURN

_STALL_TORQUE = 0.25  # N m for each volt, for the 7.4 V and the 12 V servo alike
_DRIVE_PER_RADIAN = 0.25  # the share of full drive for a radian of error, for each unit of gain
_BACKLASH, _FRICTION = 0.01, 0.15  # rad on each side, and N m with a margin
_MAX_PAYLOAD = 0.3  # kg
_LEAST_VOLTS, _LEAST_STIFFNESS = 4.0, 2.0  # V and N m/rad; they keep the parameters in range
_TRIES = 3


def drive_parameters(identity: Identity, volts: float) -> dict[str, Any]:
    """Return the teleop parameters that describe the arm's drives on a supply of `volts`."""
    volts = max(volts, _LEAST_VOLTS)
    stall, gains = _STALL_TORQUE * volts, [identity.stored[joint].gain for joint in JOINTS[:-1]]
    stiffness = [max(_LEAST_STIFFNESS, stall * _DRIVE_PER_RADIAN * gain) for gain in gains]
    damping = stall / (free_speed(volts) * math.tau / TICKS_PER_TURN)
    return {
        "drive_lag": round(min(0.3, damping / max(stiffness)), 4),
        "drive_sags": True,
        "drive_stiffness": [round(each, 2) for each in stiffness],
        "drive_tolerance": round(_BACKLASH + _FRICTION / min(stiffness), 3),
        "free_contact_force": FOLLOWERS_BOUND,
        "contact_force": FOLLOWERS_BOUND,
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
