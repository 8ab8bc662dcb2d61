"""Datagram to /joint_command beside a bare relay: under junk, with the console, and by other ways in.

The whole default stack runs, simulator included. Ours and the relay each get 60 packets a second,
turn about. Latency runs from sendto() until DDS has the command at a subscriber in another process.
"""

import bisect
import contextlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from sensor_msgs.msg import JointState

from benchmarks import junk, udp_relay
from benchmarks.circling import CirclingOperator, CirclingTopic, circling_page
from benchmarks.figures import Figure
from support.browser import chromium, console_page
from support.isolation import free_port
from support.outside import RawSender, launch_stack
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for

SECONDS = 10


class Route:
    def __init__(self, probe, port, topic):
        self.port, self._commands = port, []
        probe.create_subscription(JointState, topic, self._arrive, 1000)

    def _arrive(self, command, info):
        stamp = command.header.stamp
        self._commands.append((stamp.sec * 10**9 + stamp.nanosec, info["received_timestamp"]))

    def latencies(self, sent):
        """Milliseconds to the first command that was begun after each packet was sent."""
        commands, self._commands = self._commands, []
        firsts = [bisect.bisect(commands, (each, 0)) for each in sent]
        return [
            (commands[i][1] - each) / 1e6
            for i, each in zip(firsts, sent, strict=True)
            if i < len(commands)
        ]


def measure(operator, routes, seconds=SECONDS):
    sent = {route: [] for route in routes}
    for _ in range(round(60 * seconds)):
        for route in routes:
            sent[route].append(operator.send(route.port))
            time.sleep(1 / 60 / len(routes))
    return [route.latencies(sent[route]) for route in routes]


def cpu_percent(process, work):
    process.cpu_percent()
    result = work()
    return process.cpu_percent(), result


def run():
    relay_port, console_port = free_port(), free_port()
    began = time.monotonic()
    with (
        launch_stack(sim="mujoco", console="true", console_port=console_port) as stack,
        RawSender(stack.arguments["port"]) as asker,
    ):
        asker.wait_for_state("idle")
        yield Figure("start: launch to ready", time.monotonic() - began, "s")
        with (
            Probe(with_info=True) as probe,
            Process(sys.executable, udp_relay.__file__, relay_port, "/relayed"),
        ):
            routes = [
                Route(probe, asker.port, "/joint_command"),
                Route(probe, relay_port, "/relayed"),
            ]
            wait_for(lambda: probe.count_publishers("/relayed"))
            stack.wait_for_output(f":{console_port}")
            operator = CirclingOperator(asker.ask(frame="torso")["arms"])
            yield from _figures(stack, operator, routes, console_port)
        children, began = stack.children(), time.monotonic()
        stack.interrupt()
        stack.wait()
        psutil.wait_procs(children)
        yield Figure("stop: Ctrl-C to every process gone", time.monotonic() - began, "s", at_most=2)
    yield from _other_ways_in()


def _other_ways_in():
    """Three rounds of each, since one sender has the arms at a time."""
    page_port, latencies = free_port(), {}
    with (
        launch_stack(
            sim="mujoco", headset="true", headset_port=page_port, filter="lowpass"
        ) as stack,
        RawSender(port := stack.arguments["port"]) as asker,
        Probe(with_info=True) as probe,
    ):
        asker.wait_for_state("idle")
        route, arms = Route(probe, port, "/joint_command"), asker.ask(frame="torso")["arms"]
        ways = {
            "a datagram": lambda: contextlib.nullcontext(CirclingOperator(arms[:1])),
            "a pose topic": lambda: contextlib.nullcontext(CirclingTopic(probe, arms[0])),
            "the headset's socket": lambda: circling_page(stack, page_port),
        }
        for name, way in 3 * [*ways.items()]:
            with way() as operator:
                measure(operator, [route], 2)
                latencies.setdefault(name, []).extend(measure(operator, [route], 4)[0])
                assert asker.ask()["state"] == "tracking"
            time.sleep(1.2)
    plain = np.median(latencies.pop("a datagram"))
    yield Figure("a datagram for one arm, median", plain, "ms")
    for name, values in latencies.items():
        yield Figure(f"what {name} adds to that", np.median(values) - plain, "ms", at_most=2)


def _figures(stack, operator, routes, console_port):
    control = stack.child("teleop")
    time.sleep(2)
    yield Figure("control's CPU, idle", cpu_percent(control, lambda: time.sleep(5))[0], "% core")
    measure(operator, routes, 2)
    cpu, (ours, relay) = cpu_percent(control, lambda: measure(operator, routes, 2 * SECONDS))
    yield Figure("control's CPU, tracking", cpu, "% core")
    yield Figure(
        "simulator's CPU",
        cpu_percent(stack.child("mujoco_sim"), lambda: measure(operator, routes, 3))[0],
        "% core",
        at_most=100,
    )
    for name, values in (("ours", ours), ("bare relay", relay)):
        yield Figure(f"{name}, median", np.median(values), "ms")
        yield Figure(f"{name}, p99", np.percentile(values, 99), "ms")
    yield Figure("ours / bare relay, medians", np.median(ours) / np.median(relay), "x", at_most=1.5)

    before = control.memory_info().rss
    for mix in ("mixed", "nested"):
        with Process(sys.executable, junk.__file__, routes[0].port, 5000, SECONDS + 1, mix):
            measure(operator, routes, 0.5)
            flooded = np.median(measure(operator, routes)[0])
        yield Figure(f"under 5,000 junk datagrams a second, {mix}, median", flooded, "ms")
        yield Figure(f"under {mix} junk / without", flooded / np.median(ours), "x", at_most=2)
    yield Figure(
        "memory after the junk / before", control.memory_info().rss / before, "x", at_most=1.05
    )

    watched, plain = [], []
    with chromium() as browser:
        for _ in range(3):  # turn about, so that drift in the machine's speed falls on both
            plain.append(measure(operator, routes, 4))
            with console_page(browser, console_port):
                _idle_the_browser()
                measure(operator, routes, 2)
                watched.append(measure(operator, routes, 4))
            measure(operator, routes, 2)
    (ours, relay), (ours_plain, relay_plain) = (
        [np.median(np.concatenate(blocks)) for blocks in zip(*each, strict=True)]
        for each in (watched, plain)
    )
    yield Figure("console open, median", ours, "ms")
    yield Figure("console open / closed", ours / ours_plain, "x", at_most=1.2)
    yield Figure("the same for the bare relay", relay / relay_plain, "x")


def _idle_the_browser():
    """An operator's browser is on another machine, or has a GPU. Here it would draw on our cores."""
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            if "chrom" in process.name():
                for thread in process.threads():
                    os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))
                with contextlib.suppress(OSError):  # Linux may share the cores by session first.
                    Path(f"/proc/{process.pid}/autogroup").write_text("19")
