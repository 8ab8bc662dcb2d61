"""The tools' poses and grips as arrays, and their conversion from and to a policy's rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_ARM = 10  # numbers for each arm in a row: a position, two axes and a grip


class Tools(NamedTuple):
    """The tools at any number of times, in the world. The leading axes are the same in each field."""

    position: np.ndarray  # ... x arms x 3
    rotation: np.ndarray  # ... x arms x 3 x 3
    grip: np.ndarray  # ... x arms
    torso: np.ndarray  # ... x joints

    @classmethod
    def of(cls, rows: np.ndarray, arms: int) -> "Tools":
        own = rows[..., : arms * _ARM].reshape(*rows.shape[:-1], arms, _ARM)
        return cls(*poses_of(own), own[..., 9], rows[..., arms * _ARM :])

    def rows(self) -> np.ndarray:
        axes = self.rotation[..., 0], self.rotation[..., 1]
        own = np.concatenate([self.position, *axes, self.grip[..., None]], axis=-1)
        return np.concatenate([own.reshape(*own.shape[:-2], -1), self.torso], axis=-1)

    def at(self, index: Any) -> "Tools":
        return Tools(*(each[index] for each in self))

    def only(self, arms: Sequence[int]) -> "Tools":
        position, rotation = self.position[..., arms, :], self.rotation[..., arms, :, :]
        return Tools(position, rotation, self.grip[..., arms], self.torso)


def poses_of(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and rotation matrices of rows that begin with a position and two axes."""
    x, y = numbers[..., 3:6], numbers[..., 6:9]
    return numbers[..., :3], np.stack([x, y, np.cross(x, y)], axis=-1)


def rotated(rotation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    x, y, z = (rotation[..., n] * vectors[..., n, None] for n in range(3))
    return x + y + z


def seen_from(rotation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return `vectors` along the axes of `rotation`."""
    return rotated(rotation.swapaxes(-1, -2), vectors)


def rotation_of(turns: np.ndarray) -> np.ndarray:
    """Return the matrices of rotation vectors."""
    angle = np.linalg.norm(turns, axis=-1)[..., None, None] + np.float32(1e-9)
    skew = np.cross(np.eye(3, dtype=turns.dtype), turns[..., None, :]) / angle
    return np.eye(3, dtype=turns.dtype) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def turn_of(rotation: np.ndarray) -> np.ndarray:
    """Return the rotation vectors of matrices that turn by less than half a turn."""
    sine = (rotation[..., (2, 0, 1), (1, 2, 0)] - rotation[..., (1, 2, 0), (2, 0, 1)]) / 2
    cosine = (rotation[..., 0, 0] + rotation[..., 1, 1] + rotation[..., 2, 2] - 1)[..., None] / 2
    size = np.linalg.norm(sine, axis=-1, keepdims=True) + np.float32(1e-9)
    return sine * np.arctan2(size, cosine) / size
