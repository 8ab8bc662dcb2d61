"""The policy's two networks. The detector finds keypoints in a picture, and the controller moves the tools.

Each is written once, for any array library `xp`: JAX trains them, and numpy runs them.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

Array = Any  # numpy's or JAX's
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]
Convolve = Callable[[Array, Array, int], Array]  # of features, a 3 x 3 kernel and a stride

WIDTH, HEIGHT = 160, 120  # pixels of the detector's input
_PATCH, _CELL = 4, 8  # pixels across one of the first layer's patches, and across a voting cell
_FINE, _MIDDLE, _COARSE = 24, 48, 64  # channels at strides of 4, 8 and 16 pixels
_REACH = 16.0  # pixels of offset for one unit of a cell's output
_LEAST_SPREAD = 0.08  # pixels
_HIDDEN = 256  # units in each of the controller's layers
_CELLS = _CELL * (np.mgrid[: HEIGHT // _CELL, : WIDTH // _CELL][::-1] + 0.5).reshape(2, -1)


class Votes(NamedTuple):
    """Each cell's estimate of each keypoint. The axes are the picture, the keypoint and the cell."""

    log_share: Array
    x: Array  # pixels from the left edge
    y: Array  # pixels from the top edge
    spread: Array  # pixels of expected error along each axis


def _with_biases(kernels: Shapes) -> Shapes:
    return kernels | {f"{name}.bias": shape[-1:] for name, shape in kernels.items()}


def detector_shapes(keypoints: int) -> Shapes:
    return _with_biases(
        {
            "patches": (3 * _PATCH**2, _FINE),
            "to_middle": (9 * _FINE, _MIDDLE),
            "to_coarse": (9 * _MIDDLE, _COARSE),
            "context_1": (9 * _COARSE, _COARSE),
            "context_2": (9 * _COARSE, _COARSE),
            "summary": (_COARSE, _COARSE),
            "up": (_COARSE, 4 * _MIDDLE),
            "across": (_MIDDLE, _MIDDLE),
            "mix": (_MIDDLE, _COARSE),
            "out": (_COARSE, 4 * keypoints),
        }
    )


def controller_shapes(inputs: int, outputs: int) -> Shapes:
    sizes = pairwise((inputs, _HIDDEN, _HIDDEN, _HIDDEN, outputs))
    return _with_biases(dict(zip(("first", "second", "third", "out"), sizes, strict=True)))


def convolve(features: np.ndarray, kernel: np.ndarray, stride: int) -> np.ndarray:
    """Apply a kernel whose rows are ordered by the window's row, its column and the channel."""
    padded = np.pad(features, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))  # type: ignore[call-overload]
    windows = np.moveaxis(windows[:, ::stride, ::stride], 3, 5)
    return (windows.reshape(-1, len(kernel)) @ kernel).reshape(*windows.shape[:3], -1)


def _dense(weights: Weights, name: str, x: Array) -> Array:
    flat = x.reshape(-1, x.shape[-1]) @ weights[name] + weights[f"{name}.bias"]
    return flat.reshape(*x.shape[:-1], -1)


def patches_of(pictures: np.ndarray) -> np.ndarray:
    """Return RGB pictures as rows of patches, each relative to its picture's mean brightness."""
    split = pictures.reshape(-1, HEIGHT // _PATCH, _PATCH, WIDTH // _PATCH, 3 * _PATCH)
    patches = split.swapaxes(2, 3).reshape(*split.shape[:2], WIDTH // _PATCH, -1)
    means = patches[:, ::2, ::2].mean(axis=(1, 2, 3), keepdims=True, dtype=np.float32)
    return patches * (2.0 / (means + 10.0)) - np.float32(2.0)


def vote(weights: Weights, patches: Array, xp: Any = np, convolve: Convolve = convolve) -> Votes:
    """Run the detector. A cell may vote for any place, so a hidden keypoint can still be found."""

    def layer(name: str, x: Array, stride: int = 1) -> Array:
        return xp.maximum(convolve(x, weights[name], stride) + weights[f"{name}.bias"], 0.0)

    middle = layer("to_middle", xp.maximum(_dense(weights, "patches", patches), 0.0), 2)
    coarse = layer("to_coarse", middle, 2)
    coarse = coarse + layer("context_1", coarse)
    coarse = coarse + _dense(weights, "summary", coarse.mean(axis=(1, 2), keepdims=True))
    coarse = coarse + layer("context_2", coarse)
    count, rows, columns, _ = coarse.shape
    up = _dense(weights, "up", coarse).reshape(count, rows, columns, 2, -1).swapaxes(2, 3)
    up = up.reshape(count, 2 * rows, 2 * columns, -1)[:, : middle.shape[1]]
    mixed = xp.maximum(0.5 * up + _dense(weights, "across", middle), 0.0)
    out = _dense(weights, "out", xp.maximum(_dense(weights, "mix", mixed), 0.0))
    out = out.reshape(count, _CELLS.shape[1], -1).swapaxes(1, 2)
    score, x, y, spread = xp.split(out, 4, axis=1)
    score = 2.0 * (score - score.max(axis=2, keepdims=True))
    return Votes(
        score - xp.log(xp.exp(score).sum(axis=2, keepdims=True)),
        _REACH * x + _CELLS[0].astype(np.float32),
        _REACH * y + _CELLS[1].astype(np.float32),
        _LEAST_SPREAD + xp.exp(xp.minimum(spread + 2.0, 6.0)),
    )


def tally(votes: Votes, xp: Any = np) -> Array:
    """Return each keypoint's x, y and expected error. The error grows if the cells disagree."""
    share = xp.exp(votes.log_share)
    x, y = ((share * each).sum(axis=2, keepdims=True) for each in (votes.x, votes.y))
    disagreement = 0.25 * (xp.abs(votes.x - x) + xp.abs(votes.y - y))
    spread = (share * (votes.spread + disagreement)).sum(axis=2, keepdims=True)
    return xp.concatenate([x, y, spread], axis=2)


def control(weights: Weights, inputs: Array, xp: Any = np) -> Array:
    """Run the controller on rows of inputs."""
    x = xp.maximum(_dense(weights, "first", inputs), 0.0)
    for name in ("second", "third"):
        x = x + xp.maximum(_dense(weights, name, x), 0.0)
    return _dense(weights, "out", x)
