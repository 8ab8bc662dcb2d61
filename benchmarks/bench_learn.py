"""What cameras cost a live stack."""

import time

import numpy as np
from sensor_msgs.msg import CompressedImage

from benchmarks.bench_latency import Route, cpu_percent, measure
from benchmarks.circling import CirclingOperator
from benchmarks.figures import Figure
from support.outside import RawSender, launch_stack
from support.probe import Probe

CAMERAS = ("head", "left_hand", "right_hand")


def run():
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
