"""The controller's inputs and outputs, which are built in the same way in training and at run time."""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.visuomotor.networks import HEIGHT, WIDTH
from aim_teleop_ros.visuomotor.tools import Tools, rotated, rotation_of, seen_from, turn_of

KNOTS = np.array([1, 3, 6, 9, 12])  # the steps ahead that the controller predicts
_SURE, _LOST = 3.0, 10.0  # pixels of expected error, between which a keypoint fades out
_SCALES = (4.0, 16.0)  # pixels over which an offset between two keypoints saturates
# Motions are coded by their inverse hyperbolic sine, so small ones are as exact as large ones.
_METRES, _RADIANS, _GRIP = 0.004, 0.03, 0.15  # that count as one unit


def confidence(keypoints: np.ndarray) -> np.ndarray:
    """Return how far each keypoint is relied on, from 0 to 1."""
    return ((_LOST - keypoints[..., 2]) / (_LOST - _SURE)).clip(0.0, 1.0)


def state_inputs(tools: Tools) -> np.ndarray:
    """Return the inputs that describe the robot's own state, with a row for each row of `tools`."""
    between = seen_from(tools.rotation[:, 1:], tools.position[:, :1] - tools.position[:, 1:])
    return _joined([tools.rows(), between, np.tanh(between / 0.05)])


def inputs_of(tools: Tools, keypoints: np.ndarray, bodies: Sequence[int]) -> np.ndarray:
    """Return the controller's inputs.

    Args:
        tools: The moving tools, with one leading axis.
        keypoints: The detectors' results. The axes are the row, the camera, and the keypoint.
        bodies: How many consecutive keypoints each tool and each part has.
    """
    places, weight = keypoints[..., :2], confidence(keypoints)[..., None]
    firsts = np.cumsum([0, *bodies[:-1]])
    leaders = np.repeat(firsts, bodies)
    others = np.flatnonzero(leaders != np.arange(len(leaders)))

    def offsets(a: np.ndarray, b: np.ndarray, scale: float) -> np.ndarray:
        offset = (places[:, :, a] - places[:, :, b]) / np.float32(scale)
        return np.tanh(offset) * weight[:, :, a] * weight[:, :, b]

    a, b = (firsts[each] for each in np.triu_indices(len(firsts), 1))
    centred = (places - np.array([WIDTH, HEIGHT], np.float32) / 2) / WIDTH
    seen = [centred * weight, weight, offsets(others, leaders[others], 2 * _SCALES[1])]
    return _joined([state_inputs(tools), *seen, *(offsets(a, b, each) for each in _SCALES)])


def _joined(groups: Sequence[np.ndarray]) -> np.ndarray:
    rows = len(groups[0])
    flat = [each.reshape(rows, each.size // rows) for each in groups]
    return np.concatenate(flat, axis=1, dtype=np.float32)


def output_count(arms: int, torso_joints: int) -> int:
    return len(KNOTS) * (7 * arms + torso_joints)


def outputs_of(now: Tools, ahead: Tools) -> np.ndarray:
    """Return the outputs that take each tool from `now` to its targets `ahead`, at each of the knots."""
    rotation = now.rotation[:, None]
    moves = seen_from(rotation, ahead.position - now.position[:, None]) / _METRES
    turns = turn_of(rotation.swapaxes(-1, -2) @ ahead.rotation) / _RADIANS
    torso = (ahead.torso - now.torso[:, None]) / (_RADIANS / 3)
    return _joined([*map(np.arcsinh, (moves, turns, torso)), (ahead.grip - 0.5) / _GRIP])


def targets_of(now: Tools, outputs: np.ndarray) -> Tools:
    """Return the targets at every step up to the last knot, for one state and one row of `outputs`."""
    arms, knots = len(now.grip), len(KNOTS)
    ends = np.cumsum([3 * arms, 3 * arms, len(now.torso)]) * knots
    moves, turns, torso, grip = (each.reshape(knots, -1) for each in np.split(outputs, ends))
    steps = np.arange(1, KNOTS[-1] + 1)
    blend = np.column_stack([np.interp(steps, KNOTS, each) for each in np.eye(knots)])
    moves, turns, torso = (blend @ np.sinh(each.clip(-6, 6)) for each in (moves, turns, torso))
    return Tools(
        now.position + rotated(now.rotation, _METRES * moves.reshape(-1, arms, 3)),
        now.rotation @ rotation_of(_RADIANS * turns.reshape(-1, arms, 3)),
        (0.5 + _GRIP * blend @ grip).clip(0.0, 1.0),
        now.torso + _RADIANS / 3 * torso,
    )
