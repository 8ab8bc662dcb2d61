"""The frames that are trained on: every episode without its pauses, in one set of arrays."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import quaternion
from aim_teleop_ros.scene.model import Body
from aim_teleop_ros.scene.symmetry import Symmetry
from aim_teleop_ros.senders.policy.features import Features
from aim_teleop_ros.training.dataset import Dataset, Episode
from aim_teleop_ros.visuomotor.model import moving_arms
from aim_teleop_ros.visuomotor.tools import Tools, poses_of, rotation_of, seen_from, turn_of

_LEAST_STEP = (0.001, 0.008, 0.01)  # m, rad or grip by which one kept frame differs from the last
_IDLE = 10  # such steps, within which an idle arm's targets stay
_SQUEEZE = 0.03  # by which the commanded grip is tighter than the measured one, around a part
_RAMP = 0.015  # of the grip in a frame
_CARRIED = 0.005  # m that a part must move with a tool
_CORRECTION = 3.0  # the weight of a frame in which a person corrects a policy
NO_ARM = -1


class Poses(NamedTuple):
    """The poses of some bodies, in the world."""

    position: np.ndarray  # rows x bodies x 3
    rotation: np.ndarray  # rows x bodies x 3 x 3

    def at(self, rows: np.ndarray) -> "Poses":
        return Poses(self.position[rows], self.rotation[rows])

    def numbers(self) -> np.ndarray:
        return np.concatenate(
            [self.position, self.rotation[..., 0], self.rotation[..., 1]], axis=-1
        )


@dataclass(frozen=True)
class Frames:
    """Each array has a row for each frame. The tools are those of the moving arms."""

    episode: np.ndarray
    number: np.ndarray  # in the episode's video
    first: np.ndarray  # the row at which the frame's unbroken run of imitated frames begins
    last: np.ndarray  # the row at which that run ends
    weight: np.ndarray  # how often the frame's action is imitated; 0 if it is a policy's own
    states: Tools
    actions: Tools
    parts: Poses
    cameras: Poses  # those that the model uses
    carriers: np.ndarray  # for each part, the index of the arm that carries it, or `NO_ARM`
    joints: np.ndarray

    def __len__(self) -> int:
        return len(self.episode)


def _steps(a: Tools, b: Tools) -> np.ndarray:
    """Return how many least steps each arm is apart, in the quantity in which it differs most."""
    distance = np.linalg.norm(b.position - a.position, axis=-1)
    angle = np.linalg.norm(turn_of(a.rotation.swapaxes(-1, -2) @ b.rotation), axis=-1)
    sizes = zip((distance, angle, np.abs(b.grip - a.grip)), _LEAST_STEP, strict=True)
    return np.max([size / least for size, least in sizes], axis=0)


def idle_arms(dataset: Dataset) -> tuple[str, ...]:
    """Return the arms that no episode moves. Raises `TeleopError` if that is all of them."""
    actions = (Tools.of(each.actions, len(dataset.rig.arms)) for each in dataset.episodes)
    reach = np.max([_steps(each.at([0]), each).max(axis=0) for each in actions], axis=0)
    if (reach < _IDLE).all():
        raise TeleopError("no arm moves in any episode, so there is nothing to learn; record again")
    return tuple(arm for arm, most in zip(dataset.rig.arms, reach, strict=True) if most < _IDLE)


def frames_of(dataset: Dataset, features: Features) -> Frames:
    """Return the frames to train on.

    A frame is dropped if the robot's state has hardly changed since the last. The policy has no
    memory, so it could not tell when such a pause should end.
    """
    arms, pieces, start = len(dataset.rig.arms), [], 0
    parts = [loaded(dataset.cell)[1].bodies[name] for name in dataset.rig.parts]
    cameras = [dataset.features.cameras.index(name) for name in features.cameras if parts]
    moving = moving_arms(dataset.rig, features)
    for index, episode in enumerate(dataset.episodes):
        states = Tools.of(episode.states, arms).only(moving)
        steps = _steps(states.at(slice(-1)), states.at(slice(1, None))).max(axis=1)
        torso = np.abs(np.diff(states.torso, axis=0)).max(axis=1, initial=0.0) / _LEAST_STEP[1]
        progress = np.floor(np.cumsum([0.0, *np.maximum(steps, torso).clip(0.0, 1.0)]) + 1e-6)
        kept = np.flatnonzero(np.diff(progress, append=np.inf))
        corrects = episode.is_correction[kept]
        runs = np.cumsum(np.diff(corrects, prepend=corrects[0]))
        ends = np.searchsorted(runs, runs), np.searchsorted(runs, runs, "right") - 1
        poses = _part_poses(episode, parts)
        actions = Tools.of(episode.actions, arms).only(moving)
        decided = actions._replace(grip=_destinations(actions.grip))
        own = [states.rows(), decided.rows(), poses.numbers(), episode.cameras[:, cameras]]
        own += [_carriers(states, actions, poses.position), episode.joints]
        weight = _CORRECTION * corrects if corrects.any() else np.ones(len(kept))
        head = np.full(len(kept), index), kept, start + ends[0], start + ends[1], weight
        pieces.append((*head, *(each[kept] for each in own)))
        start += len(kept)
    joined = [np.concatenate(each) for each in zip(*pieces, strict=True)]
    episodes, numbers, first, last, weights, state_rows, action_rows, *labels = joined
    states, actions = (Tools.of(each, len(moving)) for each in (state_rows, action_rows))
    poses, mounts = (Poses(*poses_of(each)) for each in labels[:2])
    return Frames(
        episodes, numbers, first, last, weights, states, actions, poses, mounts, *labels[2:]
    )


@functools.cache
def equivalents(symmetry: Symmetry) -> np.ndarray:
    """Return the rotations that leave a part looking the same. A round part has one every 5 degrees."""
    order = symmetry.order or 72
    turns = rotation_of(np.arange(order)[:, None] * (0.0, 0.0, 2 * np.pi / order))
    flips = np.array([np.eye(3), *map(quaternion.to_matrix, symmetry.flips)])
    return (flips[:, None] @ turns).reshape(-1, 3, 3).astype(np.float32)


def nearest_equivalent(rotations: np.ndarray, wanted: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return each of `rotations` after whichever of `turns` brings it nearest to `wanted`."""
    if len(turns) == 1:
        return rotations
    likeness = (rotations.swapaxes(-1, -2) @ wanted).reshape(-1, 9) @ turns.reshape(-1, 9).T
    return rotations @ turns[likeness.argmax(axis=1)]


def _part_poses(episode: Episode, parts: Sequence[Body]) -> Poses:
    """Return the parts' poses, each turned within its symmetry to start nearest to the scene's own."""
    positions, rotations = poses_of(episode.parts)
    for n, part in enumerate(parts):
        first, written = rotations[:1, n], np.array(quaternion.to_matrix(part.pose.wxyz))
        rotations[:, n] = (
            rotations[:, n]
            @ first[0].T
            @ nearest_equivalent(first, written, equivalents(part.symmetry))[0]
        )
    return Poses(positions, rotations)


def _destinations(grips: np.ndarray) -> np.ndarray:
    """Return the `grips` with each fast ramp replaced by the value at which it ends.

    The stack limits the fingers' speed itself. A policy that copied the ramp would begin it again
    after each observation, and might never get as far as letting go.
    """
    ends, speeds = grips.copy(), np.diff(grips, axis=0, prepend=grips[:1])
    goes_on = (speeds[:-1] * speeds[1:] > 0) & (np.abs(speeds[1:]) > _RAMP)
    for frame, arm in np.argwhere(goes_on)[::-1]:
        ends[frame, arm] = ends[frame + 1, arm]
    return ends


def _carriers(states: Tools, actions: Tools, positions: np.ndarray) -> np.ndarray:
    """Return the arm that carries each part in each frame: it squeezes, and the part moves with it."""
    carriers = np.full(positions.shape[:2], NO_ARM)
    has_stopped = np.abs(np.diff(states.grip, axis=0, append=states.grip[-1:])) < _LEAST_STEP[2]
    for arm, squeezes in enumerate(((states.grip - actions.grip > _SQUEEZE) & has_stopped).T):
        for span in np.flatnonzero(np.diff(squeezes, prepend=False, append=False)).reshape(-1, 2):
            tools, parts = states.at(slice(*span)), positions[slice(*span)]
            offsets = parts - tools.position[:, arm, None]
            in_tool = seen_from(tools.rotation[:, arm, None], offsets)
            moved, slipped = (np.linalg.norm(np.ptp(x, axis=0), axis=1) for x in (parts, in_tool))
            carriers[slice(*span), (moved > _CARRIED) & (slipped < moved / 3)] = arm
    return carriers
