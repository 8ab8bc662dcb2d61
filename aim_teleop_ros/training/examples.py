"""Makes the controller's training examples, most of them from states that no episode reached.

With labels, a frame's tools, parts and cameras can be moved and its keypoints projected again, with
no new picture. Each keypoint keeps the error that the detector made. The example's actions first
bring the tool back to the episode's path, and then go on along it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from aim_teleop_ros.training.frames import NO_ARM, Frames, Poses
from aim_teleop_ros.training.landmarks import Landmarks, placed
from aim_teleop_ros.visuomotor import coding
from aim_teleop_ros.visuomotor.coding import KNOTS
from aim_teleop_ros.visuomotor.tools import Tools, rotated, rotation_of

_STRAY = (0.0003, 0.02)  # m, between which a tool's typical displacement is drawn
_TILT, _SPIN = 4.0, 15.0  # rad for each metre of that range: about any axis, and about the tool's
_SLIP, _SLIP_TURN = 0.0018, 0.12  # m, and rad about the tool's axis, of a part in the fingers
_FAR, _VAGUE = 0.06, 0.06  # m from the tools beyond which a part is moved, and by what share
_SLIDE, _SWING = 0.015, 0.05  # m and rad by which the whole task is moved on the table
_MOUNT, _MOUNT_TURN = 0.002, 0.008  # m and rad, of a camera
_GRIP = 0.02  # of noise in the measured grip
_METRES_PER_RADIAN = 0.02  # of displacement that a turn counts as
_RETURN = 0.7  # of a displacement that is left after each step
_ON_PATH, _PATH_STEPS = 0.003, 2.0  # m, plus so many steps' length, within which a tool goes on
_LOST = 0.03  # the share of keypoints that are treated as not found
_STEPS = np.arange(1, KNOTS[-1] + 1)


class _Noise:
    def __init__(self, chance: np.random.Generator) -> None:
        self.chance = chance

    def __call__(self, size: ArrayLike, *shape: int) -> np.ndarray:
        return np.asarray(size, np.float32) * self.chance.standard_normal(shape, np.float32)


def targets(frames: Frames, rows: np.ndarray, steps: np.ndarray) -> Tools:
    """Return the actions that are `steps` after each of `rows`. Step 1 is the row's own action."""
    ends = frames.first[rows, None], frames.last[rows, None]
    place = (rows[:, None] + steps - 1).clip(*ends)
    before, share = place.astype(int), (place % 1).astype(np.float32)
    after = np.minimum(before + 1, ends[1])
    blended = (
        each[before]
        + (each[after] - each[before]) * share.reshape(share.shape + (1,) * (each.ndim - 1))
        for each in frames.actions
    )
    return Tools(*blended)


class Examples:
    """Draws the controller's inputs and outputs.

    Args:
        rows: The frames whose pictures were used.
        found: The detectors' keypoints, by picture, camera and keypoint. With `landmarks`, their
            x and y are the errors from the labels.
    """

    def __init__(
        self,
        frames: Frames,
        rows: np.ndarray,
        found: np.ndarray,
        bodies: Sequence[int],
        landmarks: Landmarks | None,
    ) -> None:
        self._frames, self._bodies, self._landmarks, self._found = frames, bodies, landmarks, found
        self._rows = np.arange(len(frames)) if landmarks else rows
        # With labels, a frame takes the errors of any picture of a nearby frame.
        self._picture = np.searchsorted((rows[1:] + rows[:-1]) / 2, self._rows)
        self._chances = np.cumsum(frames.weight[self._rows])

    def draw(self, count: int, chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.searchsorted(self._chances, chance.random(count) * self._chances[-1], "right")
        rows, pictures, noise = self._rows[chosen], self._picture[chosen], _Noise(chance)
        if self._landmarks:
            keypoints = self._found.take(pictures + chance.integers(-2, 3, count), 0, mode="clip")
            now, ahead, pixels = self.displaced(rows, self._landmarks, chance)
            keypoints[..., :2] += pixels
            keypoints[..., :2] += noise(0.5 * keypoints[..., 2:], *pixels.shape)
            keypoints[..., 2] *= np.exp(noise(0.25, *pixels.shape[:-1]))
            keypoints[..., 2] += 1e3 * (chance.random(pixels.shape[:-1]) < _LOST)
        else:
            keypoints = self._found[pictures]
            now, ahead = self._frames.states.at(rows), targets(self._frames, rows, KNOTS)
            keypoints[..., :2] += noise(0.3, *keypoints.shape[:-1], 2)
        now = now._replace(grip=now.grip + noise(_GRIP, *now.grip.shape))
        return coding.inputs_of(now, keypoints, self._bodies), coding.outputs_of(now, ahead)

    def _strays(self, rows: np.ndarray, noise: _Noise) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a random shift and turn of each tool, and the steps along its path at each knot.

        The shift is across the path, since a shift along it would contradict another frame's actions.
        """
        frames, count = self._frames, len(rows)
        ends = np.maximum(rows - 1, frames.first[rows]), np.minimum(rows + 2, frames.last[rows])
        along = frames.states.position[ends[1]] - frames.states.position[ends[0]]
        length = np.linalg.norm(along, axis=2, keepdims=True)
        sizes = np.exp(noise.chance.uniform(np.log(_STRAY[0]), np.log(_STRAY[1]), (3, count, 1, 1)))
        shift, turn = noise(sizes[0], *along.shape), noise(_TILT * sizes[1], *along.shape)
        turn += noise(_SPIN * sizes[2], *length.shape) * frames.states.rotation[rows, ..., 2]
        along = along / np.maximum(length, 0.001)
        shift -= along * (along * shift).sum(axis=2, keepdims=True)
        error = np.linalg.norm(np.concatenate([shift, turn * _METRES_PER_RADIAN], axis=2), axis=2)
        allowed = _ON_PATH + _PATH_STEPS * length.max(axis=1) / 3
        left = error.max(axis=1, keepdims=True) / allowed * _RETURN ** (_STEPS - 1)
        return shift, turn, np.cumsum(1 / (1 + left**4), axis=1)[:, KNOTS - 1]

    def displaced(
        self, rows: np.ndarray, landmarks: Landmarks, chance: np.random.Generator
    ) -> tuple[Tools, Tools, np.ndarray]:
        """Return the displaced tools, their targets, and the landmarks' pixels."""
        frames, count, noise = self._frames, len(rows), _Noise(chance)
        was, carriers = frames.states.at(rows), frames.carriers[rows]
        shift, turn, steps = self._strays(rows, noise)

        # A part that has slipped in the fingers is to follow its path, so the tool allows for that.
        holds = (carriers[:, None] == np.arange(shift.shape[1])[:, None]).any(axis=2)[..., None]
        slip = holds * noise(_SLIP, *shift.shape)
        twist = holds * noise(_SLIP_TURN, *was.grip.shape, 1) * was.rotation[..., 2]
        moved, spin = shift - slip, rotation_of(turn) @ rotation_of(-twist)
        now = was._replace(position=was.position + moved, rotation=spin @ was.rotation)
        ahead, left = targets(frames, rows, steps), (_RETURN**KNOTS).astype("f")[:, None, None]
        ahead = ahead._replace(
            position=ahead.position + left * shift[:, None] - slip[:, None],
            rotation=rotation_of(left * turn[:, None])
            @ rotation_of(-twist)[:, None]
            @ ahead.rotation,
        )

        parts = frames.parts.at(rows)
        offsets = placed(parts, landmarks.on_parts)[..., None, :] - was.position[:, None, None]
        gaps = np.linalg.norm(offsets, axis=4).min(axis=(2, 3))
        vague = _VAGUE * (gaps[..., None] - _FAR).clip(0.0) * (1, 1, 0)
        parts = parts._replace(position=parts.position + noise(vague, *parts.position.shape))
        parts = _carried(parts, carriers, was.position, shift, rotation_of(turn))

        # The whole task is moved on the table, which to a fixed camera is a move of its own.
        swing, pivot = rotation_of(noise((0, 0, _SWING), count, 1, 3)), was.position[:, :1]
        slide = pivot - rotated(swing, pivot) + noise((_SLIDE, _SLIDE, 0), count, 1, 3)
        cameras, arms = (
            frames.cameras.at(rows),
            np.tile([v.arm for v in landmarks.views], (count, 1)),
        )
        cameras = _carried(cameras, arms, was.position, moved, spin)
        fixed, back = arms == NO_ARM, swing.swapaxes(2, 3)
        cameras.position[fixed] = rotated(back, cameras.position - slide)[fixed]
        cameras.rotation[fixed] = (back @ cameras.rotation)[fixed]
        cameras = Poses(
            cameras.position + noise(_MOUNT, *arms.shape, 3),
            cameras.rotation @ rotation_of(noise(_MOUNT_TURN, *arms.shape, 3)),
        )
        pixels = landmarks.pixels(Poses(*now[:2]), parts, cameras)
        return (
            _moved(now, swing[:, 0], slide[:, 0]),
            _moved(ahead, swing[:, 0], slide[:, 0]),
            pixels,
        )


def _carried(
    bodies: Poses, arms: np.ndarray, tools: np.ndarray, shift: np.ndarray, spin: np.ndarray
) -> Poses:
    """Return the `bodies` after each arm's `spin` about its tool and `shift`, for those that it carries."""
    own, is_carried = (np.arange(len(arms))[:, None], arms), (arms != NO_ARM)[..., None]
    position = tools[own] + shift[own] + rotated(spin[own], bodies.position - tools[own])
    return Poses(
        np.where(is_carried, position, bodies.position),
        np.where(is_carried[..., None], spin[own] @ bodies.rotation, bodies.rotation),
    )


def _moved(tools: Tools, rotation: np.ndarray, shift: np.ndarray) -> Tools:
    """Return `tools` with each row turned by its `rotation` and then moved by its `shift`."""
    between = tuple(range(1, tools.position.ndim - 1))
    rotation, shift = np.expand_dims(rotation, between), np.expand_dims(shift, between)
    position = rotated(rotation, tools.position) + shift
    return tools._replace(position=position, rotation=rotation @ tools.rotation)
