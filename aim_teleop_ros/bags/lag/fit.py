"""The delay between two short paths, which may differ by an offset and be sampled at any times."""

from enum import Enum, auto

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Path = NDArray[np.float64]  # rows of seconds, x, y and z, in order of time

LONGEST, MOST_AHEAD = 1.5, 0.1  # s; the delays that are tried
_STEP = 0.01  # s
_SMOOTHING = 10  # steps; both paths get the same, which lessens noise and keeps the delay
# An offset hides the delay of a steady motion, so it is the changes of velocity that must be enough.
_LEAST_CHANGE = 0.008  # m/s, rms
_LEAST_SPREAD = 0.002  # m, rms
_MISFIT = 0.3  # of the spread
_SCATTER = (0.02, 0.4)  # s, and a share of the delay: the misfit as a time. A filter leaves some.


class NoDelay(Enum):
    TOO_STILL = auto()
    UNLIKE = auto()  # No delay makes one path of the other.


def _smoothed(path: Path, start: float, count: int) -> NDArray[np.float64]:
    """Return `count` smoothed samples of `path` from `start`. Beyond its ends, it is taken to stand still."""
    times = start + _STEP * np.arange(count + _SMOOTHING)
    sums = np.cumsum([np.interp(times, path[:, 0], axis - axis[0]) for axis in path.T[1:]], axis=1)
    return (sums[:, _SMOOTHING:] - sums[:, :-_SMOOTHING]) / _SMOOTHING


def _spread(points: NDArray[np.float64]) -> float:
    return float(np.sqrt(points.var(axis=1).sum()))


def _change(points: NDArray[np.float64]) -> float:
    """Return the spread of the velocity, which is taken over a long step so that tremor is not counted."""
    return _spread(points[:, _SMOOTHING:] - points[:, :-_SMOOTHING]) / (_SMOOTHING * _STEP)


def delay(hand: Path, follower: Path) -> float | NoDelay:
    """Return the seconds by which `follower`, which must span 0.5 s or more, trails `hand`."""
    start = follower[0, 0]
    count = int((follower[-1, 0] - start) / _STEP) + 1 - _SMOOTHING
    behind, ahead = round(LONGEST / _STEP), round(MOST_AHEAD / _STEP)
    followed = _smoothed(follower, start, count)
    led = _smoothed(hand, start - behind * _STEP, count + behind + ahead)
    spread, change = _spread(followed), _change(followed)
    if spread < _LEAST_SPREAD or change < _LEAST_CHANGE:
        meanwhile = led[:, behind : behind + count]
        moved = _spread(meanwhile) > 5 * _LEAST_SPREAD and _change(meanwhile) > 5 * _LEAST_CHANGE
        return NoDelay.UNLIKE if moved else NoDelay.TOO_STILL

    shifted = sliding_window_view(led, count, axis=1)[:, ::-1]
    costs = (shifted - followed[:, None]).var(axis=2).sum(axis=0)
    # A motion that repeats also fits a whole period later, so the first good fit is the one.
    for index in np.flatnonzero((costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:])):
        before, at, after = costs[index : index + 3]
        between = (before - after) / (2 * (before - 2 * at + after))
        seconds = float(index + 1 + between - ahead) * _STEP
        scatter = _SCATTER[0] + _SCATTER[1] * max(0.0, seconds)
        if np.sqrt(at) <= min(_MISFIT * spread, scatter * change):
            return seconds
    return NoDelay.UNLIKE
