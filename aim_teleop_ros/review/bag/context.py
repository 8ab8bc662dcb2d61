"""Holds what the bag rules share, which is the findings and what is known about the robot so far."""

import math
import posixpath
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from aim_teleop_ros.bags.lag.hands import HandPaths
from aim_teleop_ros.bags.lag.meter import COMMAND, LagMeter
from aim_teleop_ros.bags.lag.places import Places
from aim_teleop_ros.review.bag.collector import FindingCollector
from aim_teleop_ros.review.bag.commanders import CommandLedger
from aim_teleop_ros.review.bag.losses import TickWitness
from aim_teleop_ros.review.series import Chart
from aim_teleop_ros.robot.profile import Limits
from aim_teleop_ros.robot.urdf import Urdf

T = TypeVar("T")

TIMEOUT = 0.5  # s after which an input is stale, unless the bag says otherwise


def namespace_of(topic: str) -> str:
    """Return a topic's namespace, such as /cell/ for /cell/joint_states or /cell/teleop/status."""
    return f"/{topic.lstrip('/')}".rpartition("/")[0].removesuffix("/teleop") + "/"


def nearest(namespace: str, by_namespace: Mapping[str, T]) -> T | None:
    """Return the value whose key shares the longest path with `namespace`. Shorter keys win ties."""
    if namespace in by_namespace or not by_namespace:
        return by_namespace.get(namespace)

    def closeness(other: str) -> tuple[int, int]:
        return len(posixpath.commonpath([other, namespace])), -len(other)

    return by_namespace[max(by_namespace, key=closeness)]


@dataclass(slots=True)
class Spell:
    """A period in which one state was reported. `first` and `last` are stamps; the rest are arrivals."""

    state: str
    first: float
    last: float
    began: float
    ended: float


@dataclass(slots=True)
class Teleop:
    """What the bag has shown so far about one teleoperation stack."""

    ledger: CommandLedger
    lags: LagMeter
    limits: Limits = field(default_factory=Limits)
    timeout: float = TIMEOUT
    drive_lag: float = 0.0  # s of drive lag that its command compensates for, or 0
    grippers: frozenset[str] = frozenset()
    needed: tuple[str, ...] = ()  # joints that it waits for
    spells: deque[Spell] = field(default_factory=lambda: deque(maxlen=256))
    seeds: deque[float] = field(default_factory=lambda: deque(maxlen=64))  # times of IK restarts
    has_ticks: bool = False
    witness: TickWitness = field(default_factory=TickWitness)
    justified: float = 0.0  # when the state last agreed with its inputs
    pace: float = 1.0  # the simulator's real-time factor, by which motion and braking are slowed
    heard: float = -math.inf  # when a fresh packet last arrived
    clutch: bool = False  # the clutch in that packet
    awaits_clutch: bool = False  # There was a stop, and no deliberate engage since.

    def spell_at(self, stamp: float) -> Spell | None:
        """Return the period that contains `stamp`, if its state was reported both before and after."""
        return next((s for s in reversed(self.spells) if s.first <= stamp <= s.last), None)

    def was_in(self, states: tuple[str, ...], start: float, end: float) -> bool:
        """Return whether any of `states` was reported between the arrival times `start` and `end`."""
        return any(s.state in states and s.began <= end and s.ended >= start for s in self.spells)


@dataclass(slots=True)
class Measured:
    """The latest joint states in one namespace."""

    topic: str
    positions: dict[str, float] = field(default_factory=dict)
    heard: dict[str, float] = field(default_factory=dict)  # when each joint last arrived
    changed: float = 0.0  # when any position last changed
    earlier: deque[tuple[float, dict[str, float]]] = field(default_factory=lambda: deque(maxlen=40))


@dataclass(slots=True)
class Context:
    """The rules' shared state, keyed by namespace. Times are seconds since the bag's first message."""

    collector: FindingCollector
    plots: bool
    urdfs: dict[str, Urdf] = field(default_factory=dict)
    teleops: dict[str, Teleop] = field(default_factory=dict)
    measured: dict[str, Measured] = field(default_factory=dict)
    commanded: dict[str, list[str]] = field(default_factory=dict)  # joint names
    charts: dict[str, Chart] = field(default_factory=dict)
    places: Places = field(default_factory=Places)
    notes: list[str] = field(default_factory=list)

    def teleop(self, topic: str) -> Teleop:
        if (namespace := namespace_of(topic)) not in self.teleops:
            watcher = partial(self._plot_lag, namespace) if self.plots else None
            lags = LagMeter(HandPaths(), self.places, watcher)
            self.teleops[namespace] = Teleop(CommandLedger(self.collector), lags)
        return self.teleops[namespace]

    def _plot_lag(
        self, namespace: str, arm: str, follower: str, start: float, end: float, delay: float
    ) -> None:
        title = "Lag from the hand to the measured tool, and to the command"
        chart = self.chart("Timing", title, "ms")
        for share in (0.0, 1 / 3, 2 / 3, 1.0):  # A line is broken where its points are far apart.
            time = start + share * (end - start)
            chart.add(f"{namespace[1:]}{arm}", time, 1e3 * delay, wanted=follower == COMMAND)

    def chart(self, section: str, title: str, unit: str = "") -> Chart:
        return self.charts.get(title) or self.charts.setdefault(title, Chart(section, title, unit))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class TopicCheck:
    """The base of the checks that watch one topic. `_report` records a fault on that topic."""

    def __init__(self, context: Context, topic: str) -> None:
        self._context, self._topic, self._namespace = context, topic, namespace_of(topic)
        self._report = partial(context.collector.add, topic)

    @property
    def _stack(self) -> Teleop | None:
        """The teleoperation stack in the topic's namespace, if the bag has shown one."""
        return self._context.teleops.get(self._namespace)

    def finish(self) -> None:
        """Report the faults that can be judged only once the whole bag has been read."""
