"""How often a shaky hand seats all three gears, with `insert` and without, over 20 seeds.

The hand trembles by 2 mm rms on each axis, at 0.2 to 2 Hz. 5% of packets are lost, and the rest
take 50 ms. It runs in lock step, so the machine's speed does not matter.
"""

import time

import numpy as np

from aim_teleop_ros.demo import gearbox
from aim_teleop_ros.demo.assembly import Assembly
from aim_teleop_ros.demo.lockstep import LockStep
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from benchmarks.figures import Figure

SEEDS = range(1, 21)
TREMOR = 0.002  # m
WAVES = 12


def seats_all(seed, guided):
    chance = np.random.default_rng(seed)
    hertz, phases = (
        chance.uniform(0.2, 2, (2, 3, WAVES)),
        chance.uniform(0, 2 * np.pi, (2, 3, WAVES)),
    )
    run = LockStep(seed=seed, lose=lambda: chance.random() < 0.05, delay=0.05)

    def shake(fields):
        tremors = (
            TREMOR * np.sqrt(2 / WAVES) * np.sin(2 * np.pi * hertz * run.now + phases).sum(axis=2)
        )
        arms = zip(fields["arms"], tremors, strict=True)
        return fields | {"arms": [arm | {"p": (arm["p"] + by).tolist()} for arm, by in arms]}

    try:
        run.run(Assembly(run.context, guided).steps(), shake)
    except ScriptFailure:
        return False
    return all(gearbox.verdict(run.world.parts(), gear).met for gear in gearbox.GEARS)


def real_time_factor():
    run, began = LockStep(), time.process_time()
    run.run(Assembly(run.context).steps())
    return run.world.time / (time.process_time() - began)


def run():
    yield Figure(
        "physics and control through an assembly, on one core",
        real_time_factor(),
        "x real",
        at_least=1,
    )
    yield Figure("with insert", sum(seats_all(seed, True) for seed in SEEDS), "of 20", at_least=19)
    yield Figure("without", sum(seats_all(seed, False) for seed in SEEDS), "of 20")
