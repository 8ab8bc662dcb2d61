"""How often, how soon and how gently the scripted operator assembles the whole gearbox, on 20 seeds.

The shaky hand trembles by 2 mm rms on each axis, at 0.2 to 2 Hz; 5% of its packets are lost, and the
rest take 50 ms. It runs in lock step, so the machine's speed does not matter.
"""

import contextlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np
import psutil

from aim_teleop_ros.demo.assembly import Assembly
from aim_teleop_ros.demo.assembly.gearbox import Gearbox
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from benchmarks.figures import Figure
from support.gearbox import assert_assembled
from support.processes import Process

SEEDS = range(1, 21)
TREMOR = 0.002  # m
WAVES = 12
PATIENCE = 300.0  # s for one assembly


class Outcome(NamedTuple):
    is_complete: bool
    seconds: float
    force: float  # N, the most between two parts while an arm was in `insert`


def hardest_push(world, bodies):
    model, contacts = world.model, world.data.contact
    pairs, wrench = np.sort(model.geom_bodyid[contacts.geom]), np.zeros(6)
    totals = defaultdict(float)
    for i in np.flatnonzero(np.isin(pairs, bodies).all(axis=1)):
        mujoco.mj_contactForce(model, world.data, i, wrench)
        first, second = model.geom_bodyid[contacts.geom[i]]
        totals[*pairs[i]] += np.sign(second - first) * wrench[:3] @ contacts.frame[i].reshape(3, 3)
    return max(map(np.linalg.norm, totals.values()), default=0.0)


def attempt(seed, scene="gearbox_full", shaky=False, guided=True):
    chance = np.random.default_rng(seed)
    hertz = chance.uniform(0.2, 2, (2, 3, WAVES))
    phases = chance.uniform(0, 2 * np.pi, (2, 3, WAVES))
    link = {"lose": lambda: chance.random() < 0.05, "delay": 0.05} if shaky else {}
    run = LockStep(Parameters(scene=scene), seed, **link)
    bodies, forces = [run.world.model.body(name).id for name in run.world.parts()], [0.0]
    began = run.now

    def shake(fields):
        if run.now - began > PATIENCE:
            raise ScriptFailure("out of time")
        if any(arm.get("mode") == "insert" for arm in fields["arms"]):
            forces.append(hardest_push(run.world, bodies))
        waves = np.sin(2 * np.pi * hertz * run.now + phases).sum(axis=2)
        arms = zip(fields["arms"], shaky * TREMOR * np.sqrt(2 / WAVES) * waves, strict=True)
        return fields | {"arms": [arm | {"p": (arm["p"] + by).tolist()} for arm, by in arms]}

    try:
        run.run(Assembly(run.context, Gearbox(scene), guided).assemble(), shake)
        assert_assembled(run.world.parts())
    except (ScriptFailure, AssertionError):
        return Outcome(False, run.now - began, max(forces))
    return Outcome(True, run.now - began, max(forces))


def simulator_load():
    """The share of a core that it takes in each 5 s of the live demo."""
    with Process("aim-teleop", "demo", "assembly", "scene:=gearbox_full", "console:=false") as demo:
        demo.wait_for_output("takes")
        simulator, loads = demo.child("mujoco_sim"), []
        with contextlib.suppress(psutil.NoSuchProcess):
            while True:
                loads.append(simulator.cpu_percent(5.0) / 100)
        assert demo.wait() == 0, demo.output
    return loads


def run():
    loads = simulator_load()
    yield Figure("simulator through the live demo, mean", np.mean(loads), "cores", at_most=0.5)
    yield Figure("the same, in its busiest 5 s", max(loads), "cores")
    forces = []
    with ProcessPoolExecutor() as pool:
        for title, how, least, longest in (
            ("steady hand", {}, 20, 80),
            ("shaky hand and lossy link, with insert", {"shaky": True}, 17, None),
            ("the same, without insert", {"shaky": True, "guided": False}, None, None),
            ("the challenge's scene, steady hand", {"scene": "roco"}, 18, None),
        ):
            outcomes = list(pool.map(partial(attempt, **how), SEEDS))
            times = [each.seconds for each in outcomes if each.is_complete]
            forces += [each.force for each in outcomes]
            yield Figure(f"{title}: complete", len(times), "of 20", at_least=least)
            yield Figure("  their median time", np.median(times or np.nan), "s", at_most=longest)
    yield Figure("force between parts in insert, most", max(forces), "N", at_most=30)
