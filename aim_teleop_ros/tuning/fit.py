"""Estimates the drives' lag and sag from their commanded and measured positions.

Each joint is modelled as a pure delay followed by a first-order lag. Only the lag can be
compensated, because feed-forward for a delay would overshoot.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.answers import DriveSample

MAX_LAG = 0.3  # s; the largest value that the drive_lag parameter accepts
_MIN_LAG = 0.005  # s; 0 would mean that the drives are unknown
_STEP = 0.002  # s
_MIN_SAMPLES = 60
_MOVED = 0.03  # rad over which a joint's command must range, for its lag to be measured
_MISFIT = 0.1  # the largest rms residual of a fit, as a fraction of that range
_SAGS = 0.001  # rad
_EXPLAINED = 0.2  # the largest fraction of the sag that gravity may leave unexplained


class Drives(NamedTuple):
    lag: float  # s
    delay: float  # s of pure delay, from sending a command to seeing its effect
    sag: float  # rad, of the joint that sags most
    stiffness: float  # N m/rad; 0 if it cannot be estimated from the sag


class _Joint(NamedTuple):
    lag: float
    delay: float


def _fit_joint(
    samples: Sequence[DriveSample], index: int, name: str
) -> tuple[_Joint | None, float]:
    """Return the joint's lag and delay, or None if it moved too little, and its sag in radians."""
    sent_at, sent, measured_at, measured = np.array(
        [(s.sent_at, s.sent[index], s.measured_at, s.measured[index]) for s in samples]
    ).T
    grid = np.arange(sent_at[0], sent_at[-1], _STEP)
    command = np.interp(grid, sent_at, sent) - sent[0]

    def errors(timing: Sequence[float]) -> np.ndarray:
        kept = np.exp(-_STEP / timing[0])
        followed = lfilter([(1.0 - kept) / 2.0] * 2, [1.0, -kept], command)
        return sent[0] + np.interp(measured_at - timing[1], grid, followed) - measured

    fit = least_squares(
        lambda timing: (found := errors(timing)) - found.mean(),
        (0.05, 0.02),
        bounds=((0.001, -0.03), (2.0, 1.0)),
        diff_step=0.01,
        x_scale=0.01,
        gtol=None,
    )
    sag, span = float(errors(fit.x).mean()), np.ptp(sent)
    if span < _MOVED:
        return None, sag
    if np.ptp(measured) < 0.2 * span or fit.fun.std() > _MISFIT * span:
        raise TeleopError(
            f"{name} did not follow its command as a position drive does; "
            "check that the arm touches nothing, and that the robot takes the commands"
        )
    return _Joint(*map(float, fit.x)), sag


def fit_drives(arms: Mapping[str, Sequence[DriveSample]]) -> Drives:
    joints, sags, torques = [], [], []
    for arm_id, samples in arms.items():
        if len(samples) < _MIN_SAMPLES:
            raise TeleopError(
                f"only {len(samples)} samples arrived for arm {arm_id}; expected {_MIN_SAMPLES}. "
                "Use a better link, or close this machine's other senders and consoles"
            )
        count = len(samples[0].sent)
        fits = [_fit_joint(samples, i, f"joint {i + 1} of arm {arm_id}") for i in range(count)]
        if not any(joint for joint, _ in fits):
            raise TeleopError(f"arm {arm_id} hardly moved; move it to where it has room to rise")
        joints += [joint for joint, _ in fits if joint]
        sags += [sag for _, sag in fits]
        torques += np.mean([each.gravity for each in samples], axis=0).tolist()

    # Inertia makes part of a heavy joint's lag look like delay, so light joints show the lag best.
    # The feed-forward must not exceed any joint's total measured lag.
    wholes = [joint.lag + max(0.0, joint.delay) for joint in joints]
    lag = min(float(np.percentile([joint.lag for joint in joints], 75)), min(wholes))
    if lag > MAX_LAG:
        raise TeleopError(
            f"the drives trail by {1e3 * lag:.0f} ms; expected at most {1e3 * MAX_LAG:.0f}. If the "
            "simulator is slower than real time, launch with use_sim_time:=true"
        )
    delay, sag = float(np.median(wholes)) - lag, float(np.abs(sags).max())
    return Drives(max(_MIN_LAG, lag), delay, sag, _stiffness(np.array(sags), np.array(torques)))


def _stiffness(sags: np.ndarray, torques: np.ndarray) -> float:
    if np.abs(sags).max() < _SAGS or sags @ torques <= 0.0:
        return 0.0
    stiffness = (torques @ torques) / (sags @ torques)
    is_explained = np.linalg.norm(sags - torques / stiffness) < _EXPLAINED * np.linalg.norm(sags)
    return float(stiffness) if is_explained else 0.0
