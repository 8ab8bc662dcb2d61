"""How often copies of one demonstration succeed, what they are like, and what making them costs.

`./run bench multiply:WORD,WORD` runs only those of: rates, gearbox, drawer, speed, memory, cluster.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.multiplying.whole import multiply
from benchmarks.figures import Figure
from support.cluster import contents, dask_cluster
from support.drawer import opened_with_stray
from support.isolation import free_port
from support.makers import CHECKOUT
from support.processes import Process
from support.tasks import TASKS, baton_is_handed_over, demonstration, episodes_of, is_still
from support.waiting import wait_for

LAYOUTS = 50
BASELINE = "f2aa0ff"  # a commit that cut only at grasps, varied nothing and drew no room
_DEMONSTRATE = (
    "import sys, pathlib; from aim_teleop_ros.cli.learn import Cell, demonstrate; "
    "demonstrate(Cell('r1', 'one_gear'), pathlib.Path(sys.argv[1]))"
)


def _rate(folder, task, least):
    one = demonstration(folder / task, *TASKS[task])
    report = multiply(one, LAYOUTS, folder / f"{task}_copies")
    share = 100 * len(report.made) / LAYOUTS
    yield Figure(f"{task}: of {LAYOUTS} layouts", share, "%", at_least=least)
    for seed, why_not in report.failures.items():
        print(f"    seed {seed}: {why_not}")
    episodes = list(episodes_of(Collection(folder / f"{task}_copies")))
    still = np.concatenate([is_still(each) for each in episodes]).mean()
    yield Figure("  frames in which no action changes by 0.0001", 100 * still, "%", at_most=5)
    if task == "handover":
        whole = np.mean([baton_is_handed_over(each, one.load()[0]) for each in episodes])
        yield Figure(
            "  held by both hands at once, and never dropped", 100 * whole, "%", at_least=100
        )


def rates(folder):
    for task in ("drawer", "lid", "push", "handover", "tray", "sort", "one_gear"):
        yield from _rate(folder, task, 85)


def gearbox(folder):
    yield from _rate(folder, "gearbox_full", 80)


def drawer(_):
    headings = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    runs = [
        opened_with_stray(n, 0.02 * np.array([np.cos(a), np.sin(a)]))
        for n, a in enumerate(headings)
    ]
    travels, loads = np.transpose(runs)
    yield Figure(
        "a hand that strays 2 cm: the drawer's greatest load", loads.max(), "N", at_most=15
    )
    yield Figure("  its least travel, of 100 mm", 1e3 * travels.min(), "mm", at_least=95)


def speed(folder):
    """Each tree multiplies one demonstration and exports its own copies, twice and turn about."""
    (old := folder / "baseline").mkdir()
    archive = subprocess.check_output(["git", "archive", BASELINE], cwd=CHECKOUT)
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)

    plain = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "AMENT_PREFIX_PATH")}

    def timed(tree, *words):
        began = time.monotonic()
        command = [tree / "run", *map(str, words)]
        subprocess.run(command, check=True, capture_output=True, cwd=tree, env=plain)
        return time.monotonic() - began

    timed(old, "exec", "python", "-c", _DEMONSTRATE, folder / "one")
    times = {old: [], CHECKOUT: []}
    for number, tree in enumerate((old, CHECKOUT, CHECKOUT, old)):
        many, out = folder / f"many_{number}", folder / f"out_{number}"
        making = timed(tree, "episodes", "multiply", folder / "one", "-n", 40, "-o", many)
        exporting = timed(tree, "episodes", "export", many, "-o", out)
        copies = Collection(many)
        seconds = sum(copies.notes(each).seconds for each in copies.episodes())
        times[tree].append((making, exporting, exporting / seconds))
    before, now = (np.mean(each, axis=0) for each in times.values())
    same = timed(CHECKOUT, "episodes", "export", folder / "many_0", "-o", folder / "same")
    yield Figure("one_gear: multiplying 40 layouts", 40 / now[0], "a second")
    yield Figure("  as fast as the baseline", before[0] / now[0], "x", at_least=1)
    yield Figure("their export, drawing three cameras", 1 / now[2], "x life")
    yield Figure(
        "  as fast as the baseline's export of its own 40", before[1] / now[1], "x", at_least=1.5
    )
    yield Figure("  the same, for each frame", before[2] / now[2], "x")
    yield Figure(
        "  the same, if both export the baseline's 40", before[1] / same, "x", at_least=1.5
    )


def _memory(*words, until=lambda: False):
    """Return the peak MiB of a verb's processes in all: before `until` is true, and in the whole run."""
    peaks = [0, 0]
    with Process("aim-teleop", "episodes", *words) as run:
        while run.popen.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [psutil.Process(run.popen.pid), *run.children()]
                peaks[1] = max(peaks[1], sum(each.memory_info().rss for each in family) / 2**20)
                peaks[0] = peaks[0] if until() else peaks[1]
            time.sleep(0.2)
        assert run.wait() == 0, run.output
    return peaks


def memory(folder):
    """The task is the push, with one small camera, so that 1,000 episodes take minutes."""
    scene, waypoints = TASKS["push"]
    camera = "cameras: [{name: top, xyz: [0.55, 0.1, 1.5], rpy: [0, 1.57, 0], size: [64, 48]}]"
    (folder / "push.yaml").write_text(scene.read_text() + camera)
    one, many = demonstration(folder / "pushed", folder / "push.yaml", waypoints), folder / "1000"
    few, all_ = _memory(
        "multiply", one.folder, "-n", 1000, "-o", many, until=(many / "episode_0100").exists
    )
    yield Figure("multiplying: peak memory", all_, "MiB")
    yield Figure("  for 1,000 episodes / for the first 100", all_ / few, "x", at_most=1.05)
    later = [each.name for each in Collection(many).episodes()[100:]]
    shutil.copytree(many, folder / "100", ignore=lambda *_: later)
    few, all_ = (
        _memory("export", folder / n, "-o", folder / f"out_{n}")[1] for n in ("100", "1000")
    )
    yield Figure("exporting: peak memory", all_, "MiB")
    yield Figure("  for 1,000 episodes / for 100", all_ / few, "x", at_most=1.05)


def cluster(folder):
    one = demonstration(folder / "passed", *TASKS["handover"])
    multiply(one, 12, folder / "here")
    words = "aim-teleop", "episodes", "multiply", one.folder, "-n", 12, "-o", folder / "there"
    with dask_cluster() as (address, _, workers), Process(*words, "--cluster", address) as run:
        wait_for((folder / "there/episode_0003").exists, 120, lambda: run.output)
        workers[0].popen.kill()
        run.wait(300)
    is_same = contents(folder / "here") == contents(folder / "there")
    yield Figure("a cluster that loses a worker gives the local episodes", is_same, "", at_least=1)
    with Process(*words, "--cluster", f"tcp://127.0.0.1:{free_port()}") as run:
        run.wait()
        yield Figure(
            "lines printed for an unreachable scheduler", len(run.output.splitlines()), at_most=1
        )


def run(*words):
    for part in (rates, gearbox, drawer, speed, memory, cluster):
        if part.__name__ in words or not words:
            with tempfile.TemporaryDirectory() as scratch:
                yield from part(Path(scratch))
