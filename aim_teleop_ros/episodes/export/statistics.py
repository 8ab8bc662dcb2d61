"""The statistics with which a trainer normalises a dataset, under LeRobot's names."""

import numpy as np
from PIL import Image

Stats = dict[str, np.ndarray]
FLOOR = 0.01  # the least spread: m, rad, a share of a gripper's travel, or a share of white
_QUANTILES = (1, 10, 50, 90, 99)
_RANGES = (("min", "max"), ("q01", "q99"), ("q10", "q90"))  # each lies within the one before it
_LEVELS = np.arange(256) / 255


def of_rows(rows: np.ndarray) -> Stats:
    """Return the statistics of each column."""
    rows = rows.reshape(len(rows), -1)
    found = {name: getattr(rows, name)(axis=0).astype(float) for name in ("min", "max")}
    found |= {name: getattr(rows, name)(axis=0, dtype=float) for name in ("mean", "std")}
    quantiles = np.array([np.percentile(each.astype(float), _QUANTILES) for each in rows.T]).T
    found |= {f"q{share:02d}": each for share, each in zip(_QUANTILES, quantiles, strict=True)}
    return found | {"count": np.array([len(rows)])}


def histogram(picture: np.ndarray) -> np.ndarray:
    """Return how many pixels of an RGBA picture have each level of red, green and blue."""
    return np.reshape(Image.fromarray(picture).histogram(), (4, 256))[:3]


def of_pictures(counts: np.ndarray, frames: int) -> Stats:
    """Return the statistics of each channel, from 0 to 1, given the histogram of all the pictures."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean, below = shares @ _LEVELS, shares.cumsum(axis=1)
    found = {
        "min": np.where(counts, _LEVELS, 1.0).min(axis=1),
        "max": np.where(counts, _LEVELS, 0.0).max(axis=1),
        "mean": mean,
        "std": np.sqrt((shares * (_LEVELS - mean[:, None]) ** 2).sum(axis=1)),
    }
    found |= {f"q{each:02d}": _LEVELS[(below >= each / 100).argmax(axis=1)] for each in _QUANTILES}
    found = {name: each.reshape(3, 1, 1) for name, each in found.items()}
    return found | {"count": np.array([frames])}


def floored(stats: Stats, unit: np.ndarray | float) -> Stats:
    """Return `stats` with no spread so small that dividing by it would magnify noise.

    The standard deviation is at least `FLOOR * unit`, and each range is at least twice that wide.
    A range grows about its middle, but stays within the range that encloses it.
    """
    floor = FLOOR * unit
    result = stats | {"std": np.maximum(stats["std"], floor)}
    least: np.ndarray | float = -np.inf
    most: np.ndarray | float = np.inf
    for low, high in _RANGES:
        middle = np.clip((stats[low] + stats[high]) / 2, least + floor, most - floor)
        is_narrow = stats[high] - stats[low] < 2 * floor
        result[low] = least = np.where(is_narrow, middle - floor, stats[low])
        result[high] = most = np.where(is_narrow, middle + floor, stats[high])
    return result
