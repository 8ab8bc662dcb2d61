"""What cameras cost a live stack; how quick and how lean an export is; how often multiplying succeeds."""

import contextlib
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from sensor_msgs.msg import CompressedImage

from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.collection import Cell, Collection
from aim_teleop_ros.episodes.multiplying.whole import multiply
from benchmarks.bench_latency import Route, cpu_percent, measure
from benchmarks.circling import CirclingOperator
from benchmarks.figures import Figure
from support.outside import RawSender, launch_stack
from support.probe import Probe
from support.processes import Process

CAMERAS = ("head", "left_hand", "right_hand")
LAYOUTS = {"one_gear": 100, "gearbox_full": 20}


def _cameras():
    """They draw only while someone listens, so one stack gives both figures, turn about."""
    stack = launch_stack(sim="mujoco", cameras="true")
    with stack, RawSender(port := stack.arguments["port"]) as asker, Probe(with_info=True) as probe:
        asker.wait_for_state("idle")
        stack.wait_for_output("drawing head")
        routes, operator = (
            [Route(probe, port, "/joint_command")],
            CirclingOperator(asker.ask(frame="torso")["arms"]),
        )
        plain, watched, loads, heard = [], [], [], []
        for _ in range(3):
            measure(operator, routes, 1)
            plain += measure(operator, routes, 5)[0]
            topics = (f"/cameras/{name}/image_raw/compressed" for name in CAMERAS)
            sources = [
                probe.create_subscription(
                    CompressedImage, each, lambda _: heard.append(time.monotonic()), 5, raw=True
                )
                for each in topics
            ]
            measure(operator, routes, 1.5)
            began = time.monotonic()
            load, (latencies,) = cpu_percent(
                stack.child("cameras"), lambda: measure(operator, routes, 5)
            )
            rate = sum(each > began for each in heard) / (time.monotonic() - began) / len(CAMERAS)
            loads, watched = [*loads, load / 100], watched + latencies
            probe.drop(*sources)
    yield Figure("three cameras", np.mean(loads), "cores", at_most=0.4)
    yield Figure("  their rate", rate, "Hz", at_least=19)
    yield Figure(
        "  median latency with them / without",
        np.median(watched) / np.median(plain),
        "x",
        at_most=1.2,
    )


def _export(collection, count, folder):
    """Its seconds of episodes for each that it takes, and its processes' peak memory in all."""
    chosen = collection.episodes()[:count]
    for episode in chosen:
        shutil.copytree(episode, folder / "demos" / episode.name)
    stored = Path(collection.cell.robot).parent
    shutil.copytree(stored, folder / "demos" / stored.name)
    shutil.copy(collection.folder / "collection.json", folder / "demos")
    began, peak = time.monotonic(), 0
    with Process("aim-teleop", "episodes", "export", folder / "demos", "-o", folder / "out") as run:
        while run.popen.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [psutil.Process(run.popen.pid), *run.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.2)
        assert run.wait() == 0, run.output
    return sum(collection.notes(each).seconds for each in chosen) / (
        time.monotonic() - began
    ), peak / 2**20


def run():
    yield from _cameras()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for scene, count in LAYOUTS.items():
            one = demonstrate(Cell("r1", scene), folder / f"one_{scene}")
            good = len(multiply(one, count, folder / scene).made)
            least = 90 if scene == "one_gear" else None
            yield Figure(
                f"{scene}, from one demonstration: of {count} layouts",
                100 * good / count,
                "%",
                at_least=least,
            )
        many = Collection(folder / "one_gear")
        (_, few), (speed, all_) = (_export(many, count, folder / str(count)) for count in (10, 100))
    yield Figure("export, drawing three cameras, on every core", speed, "x life", at_least=5)
    yield Figure("  its peak memory", all_, "MiB")
    yield Figure("  that for 100 episodes / for 10", all_ / few, "x", at_most=1.1)
