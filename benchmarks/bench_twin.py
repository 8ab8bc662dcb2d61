"""Broker to /joint_states beside a bare awscrt-to-rclpy relay; a burst, a soak and an outage.

Latency runs from the arm's write to the broker until DDS has the message at the subscriber.
"""

import math
import queue
import statistics
import sys
import time

from sensor_msgs.msg import JointState

from benchmarks.figures import Figure
from support import bare_relay
from support.broker import TOPIC, Broker, telemetry
from support.probe import Probe
from support.processes import Process, launch
from support.waiting import wait_for

RATE = 10  # Hz, the arm's
SECONDS = 12  # of the latency run; the soak is ten times as long
BURST = 5000
OUTAGE = 60  # s


class Route:
    """One way from a broker to a ROS topic."""

    def __init__(self, probe, broker, mqtt_topic, ros_topic):
        self._broker, self._topic = broker, mqtt_topic
        self.arrivals = queue.SimpleQueue()
        probe.create_subscription(JointState, ros_topic, self._arrive, 100)

    def _arrive(self, message, info):
        ticks = round(message.position[0] * 2048 / math.pi)
        self.arrivals.put((ticks, info["received_timestamp"]))

    def send(self, ticks, size=0):
        self._broker.publish(telemetry(ticks).ljust(size), self._topic)

    def wait_until_live(self):
        wait_for(lambda: self.send(1000) or not self.arrivals.empty())

    def latency(self, ticks, before=b"", count=0):
        """Milliseconds for a sample that is sent straight after `count` copies of `before`."""
        for _ in range(count):
            self._broker.publish(before, self._topic)
        payload = telemetry(ticks)
        sent = time.time_ns()  # DDS stamps arrivals on the wall clock.
        self._broker.publish(payload, self._topic)
        while (arrival := self.arrivals.get(timeout=30))[0] != ticks:
            pass
        return (arrival[1] - sent) / 1e6


def _twin(broker, namespace):
    return launch(
        "twin.launch.py",
        source="mqtt",
        endpoint=broker.endpoint,
        namespace=namespace,
        console="false",
    )


def _latency(ours, bare, seconds):
    times = {ours: [], bare: []}
    for index in range(round(seconds * RATE)):
        for route, found in times.items():
            time.sleep(0.5 / RATE)
            found.append(route.latency(2000 + index))
    medians = [statistics.median(found) for found in times.values()]
    yield Figure("twin, median latency", medians[0], "ms")
    yield Figure("bare relay, median latency", medians[1], "ms")
    yield Figure("twin / bare relay, median latency", medians[0] / medians[1], "x", at_most=2.0)


def _burst(ours, bare, count):
    lags = {ours: [], bare: []}
    for index in range(5):
        for route, found in lags.items():
            time.sleep(0.2)
            found.append(route.latency(1500 + index, telemetry(1000), count))
    medians = [statistics.median(found) for found in lags.values()]
    yield Figure(f"twin, lag of the newest sample after a burst of {count}", medians[0], "ms")
    yield Figure("bare relay, the same", medians[1], "ms")
    yield Figure(
        "twin / bare relay, lag after the burst", medians[0] / medians[1], "x", at_most=1.0
    )


def _soak(route, node, seconds):
    """Ten times the rate, with payloads of ten times the size."""
    size, count, memory = 10 * len(telemetry()), round(seconds * 10 * RATE), []
    start = time.monotonic()
    for index in range(count):
        time.sleep(max(0.0, start + index / (10 * RATE) - time.monotonic()))
        route.send(1000 + index % 500, size)
        if index in (count // 10, count - 1):
            memory.append(node.memory_info().rss / 2**20)
    yield Figure("iot_twin, memory", memory[1], "MiB")
    name = f"memory after {seconds:g} s at {10 * RATE} Hz / after a tenth of that"
    yield Figure(name, memory[1] / memory[0], "x", at_most=1.02)


def run(scale=1.0):
    """A `scale` below 1 shortens every part."""
    with Probe(with_info=True) as probe, Broker() as broker, Broker() as absent:
        ours = Route(probe, broker, TOPIC, "/twin/joint_states")
        bare = Route(probe, broker, "bare", "/bare/joint_states")
        returning = Route(probe, absent, TOPIC, "/returning/joint_states")
        with _twin(broker, "twin") as twin:
            with Process(
                sys.executable, bare_relay.__file__, broker.port, "bare", "/bare/joint_states"
            ):
                ours.wait_until_live()
                bare.wait_until_live()
                yield from _latency(ours, bare, SECONDS * scale)
                yield from _burst(ours, bare, round(BURST * scale))
            with _twin(absent, "returning"):
                returning.wait_until_live()
                absent.stop()  # It is away while the other twin soaks.
                left = time.monotonic()
                yield from _soak(ours, twin.child("iot_twin"), 10 * SECONDS * scale)
                time.sleep(max(0.0, left + OUTAGE * scale - time.monotonic()))
                returning.arrivals = queue.SimpleQueue()
                absent.start()
                back = time.monotonic()
                returning.wait_until_live()
                name = f"data again, after the broker was away for {back - left:.0f} s"
                yield Figure(name, time.monotonic() - back, "s", at_most=3.0)
