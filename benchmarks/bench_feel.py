"""How the simulated tool follows a hand, with compensation on and off.

The R1's left hand sends 60 packets a second, and the tool is measured on MuJoCo's joints. Time is the
simulation's, so the machine's speed does not matter.
"""

import tempfile

import numpy as np

from benchmarks.figures import Figure
from support import feel as measures
from support.feel import PRESSING, Feel, error_at_rest

WAYS = ((0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (-1, 0, 0))
LAGS = (0.03, 0.06, 0.095, 0.12, 0.15)  # s


def both(name, measure, unit, bound=None, **options):
    scale = 1.0 if unit == "N" else 1e3
    yield Figure(f"{name}, off", scale * measure(Feel(False, **options)), unit)
    yield Figure(f"{name}, on", scale * measure(Feel(True, **options)), unit, at_most=bound)


def worst(overshoot):
    """Each way is tried at three phases of the hand's packets against the simulator's cycles."""

    def measure(feel):
        found = []
        for way in WAYS * 3:
            feel.run(0.0037)
            found.append(overshoot(feel, way))
        return max(found)

    return measure


def at_rest(feel):
    goal = measures.pointing_down(measures.WEIGHT, (0, 0, 0.1))
    feel.go(goal, 1.5, 1.5)
    return error_at_rest(feel, goal)


def reversals(feel):
    """How often the error changes sign, by over 0.2 mm, after a dead stop."""
    times, points = feel.follow(
        lambda t: measures.moved(feel.start, (0, 0, min(0.1, 0.2 * t))), 4.0
    )
    errors = points[times > 0.5, 2] - feel.start[2, 3] - 0.1
    return np.count_nonzero(np.diff(np.sign(errors[np.abs(errors) > 0.0002])))


def once_tuned():
    for lag in LAGS:
        for sags in (False, True):
            drives = {"known": False, "lag": lag, "sags": sags, "filter": "adaptive"}
            with tempfile.TemporaryDirectory() as folder:
                feel = Feel(**drives | measures.tuned(measures.tune(Feel(**drives)), folder))
            off = Feel(**drives)
            yield [(measures.lag(each), at_rest(each)) for each in (off, feel)]


def run():
    quick, heavy = {"shipped": True}, {"sags": True, "scene": PRESSING}
    yield from both("lag at 16 cm/s, a shipped sender", measures.lag, "ms", 20, **quick)
    yield from both("lag at 16 cm/s, lowpass", measures.lag, "ms", 95)
    yield from both("lag at 5 cm/s, adaptive", lambda f: measures.lag(f, 0.05), "ms", **quick)
    yield from both("overshoot of a reach", worst(measures.reach_overshoot), "mm", 0.5, **quick)
    yield from both("overshoot of a dead stop", worst(measures.stop_overshoot), "mm", 0.5, **quick)
    yield from both("jitter, adaptive", lambda f: measures.jitter(f, 40), "mm", 0.35, **quick)
    yield from both("jitter, lowpass", lambda f: measures.jitter(f, 40), "mm", 0.35)
    yield from both("error at rest under gravity", at_rest, "mm", 0.3, **heavy)
    yield from both(
        "the same, with 0.75 kg",
        lambda f: error_at_rest(f, measures.pick_up(f)),
        "mm",
        0.3,
        **heavy,
    )
    yield from both(
        "force 2 cm past a pin, most in the last second",
        lambda f: measures.press(f)[-100:].max(),
        "N",
        15,
        **heavy,
    )
    for speed in (0.005, 0.02, 0.08):
        peak = measures.press(Feel(**heavy), speed).max()
        yield Figure(f"peak force as it meets the pin at {100 * speed:g} cm/s, on", peak, "N")
    for share in (0.5, 1.5):
        feel = Feel(sags=True, drive_lag=share * 0.095, **quick)
        yield Figure(f"reversals with {share} of the true drive_lag", reversals(feel), at_most=1)
    off, on = 1e3 * np.max(list(once_tuned()), axis=0)
    yield Figure("drives 30 to 150 ms behind: worst lag, off", off[0], "ms")
    yield Figure("the same, once tuned", on[0], "ms", at_most=40)
    yield Figure("their worst error at rest, off", off[1], "mm")
    yield Figure("the same, once tuned", on[1], "mm", at_most=0.5)
