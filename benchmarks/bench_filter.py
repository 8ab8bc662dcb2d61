"""`adaptive` beside `lowpass` at equal jitter, on a 60 Hz hand with 1 mm of noise on each axis.

Jitter is the output's standard deviation with the hand at rest. The low-pass's time constant is
searched for until its jitter is that of `adaptive` with its defaults.
"""

import numpy as np
from scipy.optimize import brentq

from aim_teleop_ros.control.targeting.smoothing import PoseSmoother
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.parameters import Parameters
from benchmarks.figures import Figure

DT = 1 / 60


def errors(parameters, speed):
    noise = np.random.default_rng(0).normal(0, 0.001, (6000, 3))
    truth = np.outer(DT * np.arange(len(noise)), (speed, 0, 0))
    smoother = PoseSmoother(Pose())
    hands = [Pose(tuple(p)) for p in (truth + noise).tolist()]
    output = [smoother.step(hand, parameters.filter, parameters, DT).p for hand in hands]
    return (truth - output)[200:]


def jitter(parameters):
    return 1e3 * errors(parameters, 0.0).std()


def lag(parameters, speed):
    return 1e3 * errors(parameters, speed)[:, 0].mean() / speed


def run():
    adaptive = Parameters(filter="adaptive")
    wanted = jitter(adaptive)
    seconds = brentq(
        lambda s: jitter(Parameters(position_time_constant=s)) - wanted, 0.01, 1, xtol=1e-4
    )
    lowpass = Parameters(position_time_constant=seconds)
    yield Figure("jitter of both", wanted, "mm")
    yield Figure("time constant of that lowpass", 1e3 * seconds, "ms")
    yield Figure("lag of lowpass", lag(lowpass, 0.05), "ms")
    yield Figure("lag of adaptive at 5 cm/s", lag(adaptive, 0.05), "ms")
    yield Figure("lag of adaptive at 30 cm/s", lag(adaptive, 0.3), "ms")
    yield Figure(
        "adaptive / lowpass at 5 cm/s", lag(adaptive, 0.05) / lag(lowpass, 0.05), "x", at_most=0.5
    )
