"""Checks all of a policy's reply before any of it is played."""

import math

import numpy as np

from aim_teleop_ros.senders.policy.encoding import Encoder
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.senders.policy.vectors import pose_from
from aim_teleop_ros.senders.scripting.context import ScriptFailure

LONGEST = 1000  # actions in a reply
_ABSURD = {"poses": 1.5, "joints": math.tau}  # m of a tool or rad of a joint, from where it is
_ABSURD_GRIP = 2.0  # times the gripper's travel
_JUMP = 20.0  # degrees that no joint moves in one step
_GRIPS = {
    "opening": "grips from 0 to 1",
    "closure": "grips from 1 to 0",
    "percent": "grips from 0 to 100",
    "position": "the gripper joints' positions",
}


def check_actions(encoder: Encoder, actions: np.ndarray, state: np.ndarray) -> None:
    """Raise a `TeleopError` unless the encoded `actions` make sense from the encoded `state`."""
    features = encoder.features
    if actions.ndim != 2 or actions.shape[1] != len(state) or not 0 < len(actions) <= LONGEST:
        raise PolicyError(
            f"the policy's actions have the shape {actions.shape}, and not up to {LONGEST} rows of "
            f"{len(state)} {features.action}"
        )
    if not np.isfinite(actions).all():
        raise ScriptFailure("the policy's actions are not all finite")
    has_poses = features.action == "poses"
    if features.angles == "degrees" and not has_poses:
        _refuse_radians(encoder, actions, state)
    plain = encoder.decoded(actions)
    distances = np.abs(plain - encoder.decoded(state)).max(axis=0)
    if any(distances[column] > _ABSURD["joints"] for column in encoder.torso_columns.values()):
        raise ScriptFailure("the policy's torso actions are far from the robot; expected radians")
    for columns in encoder.columns.values():
        *place, grip = distances[columns]
        if max(place[: 3 if has_poses else None]) > _ABSURD[features.action] or grip > _ABSURD_GRIP:
            units = "metres" if has_poses else features.angles
            raise ScriptFailure(
                f"the policy's actions are far from the robot; expected {units} and "
                f"{_GRIPS[str(features.grip)]}. If it has other units, give its features"
            )
        try:
            for row in plain[:, columns] if has_poses else ():
                pose_from(row[:-1])
        except ValueError as error:
            raise ScriptFailure(f"the policy's actions are not valid poses: {error}") from None


def _refuse_radians(encoder: Encoder, actions: np.ndarray, state: np.ndarray) -> None:
    """Refuse actions that look like radians, which as degrees would centre every joint."""
    joints = np.r_[tuple(slice(each.start, each.stop - 1) for each in encoder.columns.values())]
    if np.abs(actions[:, joints]).max() < math.tau and np.abs(state[joints]).max() > _JUMP:
        raise PolicyError(
            "the policy's actions look like radians, but degrees are expected; if they are, give "
            "features with `angles: radians` and `grip: opening`"
        )
