"""The figures by which episodes are compared: idle time, jerk, contact force and length."""

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.cameras import RATE

# Less motion than this is not counted. The angle is four ticks of a hobby servo.
_STILL_ANGLE, _STILL_DISTANCE = 0.006, 0.002  # rad, m
_PAUSE = RATE  # frames for which everything must be still, in the middle of an episode
_MARGIN = RATE // 4  # still frames that are kept before the first motion and after the last
_STEADY = RATE // 4  # frames for which a force must last
_LEAST_GAIN = 3  # frames; an end is not trimmed by fewer, so trimming twice is like trimming once
_DEVIATIONS = 3 * 1.4826  # median absolute deviations in three standard ones


class Figures(Struct, frozen=True):
    frames: int
    idle: float  # s
    active: tuple[int, int] | None  # the frames without the idle ends; None if all is still
    jerk: float  # rad/s^3
    force: float | None  # the greatest steady N; None if control had no estimate


def _motion(episode: EpisodeData, robot: Robot) -> np.ndarray:
    """Return each frame's states, actions and part poses, in units of the least motion that counts."""
    actions = ((name, values[1:]) for name, values in episode.reference.items())
    columns = [
        values / (_STILL_DISTANCE if robot.urdf.joints[name].kind == "prismatic" else _STILL_ANGLE)
        for name, values in (*episode.joints.items(), *actions)
    ]
    if episode.notes.simulated:  # A real tracker's noise would count as motion.
        units = [_STILL_DISTANCE] * 3 + [_STILL_ANGLE] * 4
        for name in episode.parts[0]:
            columns += list(
                np.divide([each[name].p + each[name].wxyz for each in episode.parts], units).T
            )
    return np.transpose(columns)


def _active(motion: np.ndarray) -> tuple[int, int] | None:
    """Return the range of frames that is left without the idle ends.

    Motion is measured from the first frame and from the last, so a slow creep is not cut off.
    """
    since_first, until_last = (
        np.flatnonzero(np.abs(motion - motion[end]).max(axis=1) > 1.0) for end in (0, -1)
    )
    if not (len(since_first) and len(until_last)):
        return None
    ends = int(since_first[0]), int(until_last[-1]) + 1
    head, tail = min(ends) - _MARGIN, len(motion) - max(ends) - _MARGIN
    return head * (head >= _LEAST_GAIN), len(motion) - tail * (tail >= _LEAST_GAIN)


def _idle(motion: np.ndarray) -> np.ndarray:
    first, last = _active(motion) or (0, 0)
    is_idle = np.ones(len(motion), bool)
    is_idle[first:last] = False
    if len(motion) >= _PAUSE:
        spans = np.ptp(sliding_window_view(motion, _PAUSE, axis=0), axis=2).max(axis=1)
        is_idle |= np.convolve(spans <= 1.0, np.ones(_PAUSE)) > 0
    return is_idle


def idle_frames(episode: EpisodeData, robot: Robot) -> np.ndarray:
    """Return whether each frame is in an idle end, or in a pause of a second or more."""
    return _idle(_motion(episode, robot))


def steady_forces(episode: EpisodeData) -> np.ndarray:
    """Return the force on each arm in each frame, without the peaks that last under a quarter second.

    Control's estimate has such peaks in free air too, whenever the machine stalls.
    """
    length = min(_STEADY, len(episode))
    lasting = sliding_window_view(episode.forces, length, axis=0).min(axis=2)
    padded = np.pad(lasting, ((length - 1, length - 1), (0, 0)))
    return sliding_window_view(padded, length, axis=0).max(axis=2)


def figures_of(episode: EpisodeData, robot: Robot) -> Figures:
    """Return the episode's figures. Its jerk is the root mean square of the arms' actions' while active."""
    is_idle = _idle(motion := _motion(episode, robot))
    actions = [episode.reference[name] for name in robot.arm_joints if name in episode.reference]
    jerks = np.linalg.norm(np.diff(actions, 3), axis=0)[~is_idle[1:-1]] * RATE**3
    return Figures(
        len(episode),
        int(is_idle.sum()) / RATE,
        _active(motion),
        round(float(np.sqrt(np.mean(jerks**2))), 1) if len(jerks) else 0.0,
        round(float(steady_forces(episode).max()), 1) if episode.forces.size else None,
    )


def is_unusual(
    values: np.ndarray, peers: np.ndarray, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each of `values` is unusually low among `peers`, and whether it is unusually high.

    An unusual value is over three robust standard deviations from the median, and also differs from the
    median by more than `factor` times. NaN stands for a value that is not known.
    """
    known = peers[~np.isnan(peers)]
    middle = np.median(known) if len(known) else np.nan
    spread = _DEVIATIONS * np.median(np.abs(known - middle)) if len(known) else np.nan
    return values < min(middle - spread, middle / factor), values > max(
        middle + spread, middle * factor
    )
