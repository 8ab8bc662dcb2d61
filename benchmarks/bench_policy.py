"""How often a policy that is trained from one demonstration succeeds from its cameras, and what it costs.

`./run bench policy:WORD,WORD` runs only those of: one_gear, block, drawer, handover, sort, and with
one_gear's files: blind, live, unlabelled, act. For act, set AIM_TELEOP_LEROBOT to the folder that
`.ci/lerobot FOLDER` has made.
"""

import contextlib
import os
import re
import resource
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.cli.learn_images import LAYOUTS
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.visuomotor.running import Policy
from benchmarks.figures import Figure
from benchmarks.live_policy import live
from support.lerobot import act_options, lerobot, served
from support.processes import Process
from support.tasks import TASKS

TRIALS = 50
GEAR = Cell("r1", "one_gear")
CHAINS = {  # a cell, its waypoints, and the fewest successes that will do
    "one_gear": (GEAR, None, 45),
    "block": (Cell("so101", "block_in_bin"), CONFIG / "block_in_bin_waypoints.yaml", 40),
    "drawer": (Cell("r1", "drawer"), TASKS["drawer"][1], 40),
    "handover": (Cell("r1", "handover"), TASKS["handover"][1], None),
    "sort": (Cell.of("r1", str(TASKS["sort"][0])), TASKS["sort"][1], None),
}
_BLIND_SECONDS = 25  # twice what a success takes


class Cost(NamedTuple):
    output: str
    seconds: float
    cpu: float  # s, on all cores together
    memory: float  # GiB at the peak, of all its processes together


def _cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _measured(process):
    began, cpu, peak = time.monotonic(), _cpu_of_children(), 0
    with process as run:
        while run.popen.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [psutil.Process(run.popen.pid), *run.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.25)
        assert run.wait() == 0, run.output
    return Cost(run.output, time.monotonic() - began, _cpu_of_children() - cpu, peak / 2**30)


def _verb(*words):
    cost = _measured(Process("aim-teleop", *words))
    for line in re.findall(r"^(?:round|seed) \d+: .*", cost.output, re.MULTILINE)[:8]:
        print(f"    {line}", flush=True)
    return cost


def _evaluated(policy, cell, *more):
    where = "--robot", cell.robot, "--scene", cell.scene
    cost = _verb("evaluate", policy, *where, "--seeds", TRIALS, "--vary-looks", *more)
    return int(re.search(rf"(\d+) of {TRIALS} succeeded", cost.output)[1]), cost


def chain(task, folder):
    """Yield the figures of one task, and return what its training cost."""
    (cell, waypoints, least), began = CHAINS[task], time.monotonic()
    one = demonstrate(cell, folder / "one", waypoints and read_waypoints(waypoints)).folder
    costs = [
        _verb("episodes", "multiply", one, "-n", LAYOUTS, "-o", folder / "many"),
        _verb("episodes", "export", folder / "many", "-o", folder / "dataset"),
        training := _verb("train", folder / "dataset", "--demos", one, "-o", folder / "model"),
    ]
    good, judging = _evaluated(folder / "model", cell)
    minutes, memory = (time.monotonic() - began) / 60, max(c.memory for c in (*costs, judging))
    is_gear = task == "one_gear"
    yield Figure(
        f"{task}: successes on {TRIALS} new layouts, with varied looks", good, at_least=least
    )
    yield Figure("  the whole chain", minutes, "min", at_most=20 if is_gear else None)
    yield Figure("  of which training", training.seconds / 60, "min")
    yield Figure("  peak memory", memory, "GiB", at_most=4 if is_gear else None)
    return training


def _blank(cell, world, look):
    own = evaluation.camera_pictures(cell, world, look)
    return lambda name: np.zeros_like(own(name))


class _Elsewhere:
    """A world whose robot is the real one's, and whose parts lie as on another seed."""

    def __init__(self, world, seed):
        self.robot, self.scene, self.positions = world.robot, world.scene, world.positions
        self.parts = partial(SceneState, dict(layout(world.scene, seed)))


def _blinded(policy, how, files, seed):
    def elsewhere(cell, world, look):
        return evaluation.camera_pictures(cell, _Elsewhere(world, seed + TRIALS), look)

    conditions = evaluation.Conditions(_BLIND_SECONDS, varies_looks=True)
    return evaluation.trial(
        policy, files.cell, conditions, seed, _blank if how == "blank" else elsewhere
    )


def blind(folder):
    policy = Policy.named(str(folder / "model"))
    for how in ("blank", "from another layout"):
        tasks = ((Files(GEAR), seed) for seed in evaluation.TEST_SEEDS[:TRIALS])
        good = sum(not each.why_not for each in share_out(partial(_blinded, policy, how), tasks))
        yield Figure(f"  successes with its pictures {how}", good, at_most=TRIALS // 5 - 1)


def unlabelled(folder, cell=GEAR):
    cost = _verb("train", folder / "dataset", "--no-labels", "-o", folder / "unlabelled")
    good, _ = _evaluated(folder / "unlabelled", cell, "--seconds", _BLIND_SECONDS)
    yield Figure("  successes if trained with no labels and no rounds", good)
    yield Figure("  that training", cost.seconds / 60, "min")


def act(folder, cpu):
    """Train LeRobot's ACT, with its own defaults but for the backbone, for `cpu` seconds of CPU time."""
    if "AIM_TELEOP_LEROBOT" not in os.environ:
        print("    ACT is left out; run `.ci/lerobot FOLDER`, and set AIM_TELEOP_LEROBOT=FOLDER")
        return

    def trained(steps):
        options = act_options(folder / "dataset", folder / f"act_{steps}", steps=steps)
        return _measured(lerobot("lerobot-train", *options))

    few, more = trained(1).cpu, trained(5).cpu
    steps = max(6, 1 + round(4 * (cpu - few) / (more - few)))
    cost = trained(steps)
    with served(folder / f"act_{steps}", folder / "dataset") as address:
        good, _ = _evaluated(address, GEAR, "--seconds", _BLIND_SECONDS)
    yield Figure("LeRobot's ACT on one_gear's export: successes", good)
    yield Figure("  its steps of training", steps)
    yield Figure("  its CPU time / that of our training", cost.cpu / cpu, "x")
    yield Figure("  its peak memory", cost.memory, "GiB")


def run(*words):
    words = words or (*CHAINS, "blind", "live", "unlabelled", "act")
    with tempfile.TemporaryDirectory() as scratch:
        if {*words} - {*CHAINS} or "one_gear" in words:
            training = yield from chain("one_gear", folder := Path(scratch, "one_gear"))
            parts = {"blind": blind, "live": live, "unlabelled": unlabelled}
            for name, part in (parts | {"act": partial(act, cpu=training.cpu)}).items():
                yield from part(folder) if name in words else ()
        for task in [*CHAINS][1:]:
            yield from chain(task, Path(scratch, task)) if task in words else ()
            if task == "block" and {task, "unlabelled"} <= {*words}:
                yield from unlabelled(Path(scratch, task), CHAINS[task][0])
