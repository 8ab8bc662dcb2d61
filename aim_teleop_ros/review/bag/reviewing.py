"""Reads a bag once, and passes each topic's messages to the rules for its type."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.channel import Channel
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.control.tick.setup import Setup
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.review.bag.collector import FindingCollector, read_silences
from aim_teleop_ros.review.bag.context import Context, namespace_of
from aim_teleop_ros.review.bag.frames import OtherTopic, TfTopic, Tree
from aim_teleop_ros.review.bag.joints import JointTopic, TrajectoryTopic, is_command
from aim_teleop_ros.review.bag.lacking import lacking_topics
from aim_teleop_ros.review.bag.states import StatusTopic
from aim_teleop_ros.review.bag.teleop import TargetsTopic, TickTopic
from aim_teleop_ros.review.findings import BagLag, Report
from aim_teleop_ros.robot.urdf import Urdf, parse_urdf

_LOOK_AHEAD = 5 * 10**9  # ns; a latched topic may be recorded after the first joint states
_FEW = 10  # messages; a clock that starts at 0 stamps this few with 0


class _Rules(Protocol):
    def add(self, time: float, message: Any) -> None: ...

    def finish(self) -> None: ...


def review_bag(
    path: Path,
    urdf: Urdf | None,
    plots: bool,
    progress: Callable[[str, float], None],
    report: Report,
) -> None:
    name = str(path)
    collector = FindingCollector(name, read_silences(path))
    context = Context(collector, plots, {"/": urdf} if urdf else {})
    try:
        bag = Bag(path)
        _Pass(bag, context, urdf is None).run(lambda share: progress(name, share))
    except TeleopError as error:
        report.notes.append(str(error))
        return
    report.bags.append(name)
    report.findings += collector.findings()
    for namespace, teleop in context.teleops.items():
        report.lags += [BagLag(name, namespace, each) for each in teleop.lags.finish()]
    report.notes += bag.notes + [f"{name}: {note}" for note in context.notes]
    if plots:
        report.charts[name] = list(context.charts.values())


class _Pass:
    def __init__(self, bag: Bag, context: Context, trusts_description: bool) -> None:
        self._bag, self._context, self._trusts_description = bag, context, trusts_description
        self._tree = Tree(context)
        self._rules: dict[tuple[str, str], _Rules | None] = {}
        self._unread: Counter[tuple[str, str]] = Counter()
        self._untimed = 0  # messages logged at time 0, in a bag that has other times too

    def run(self, progress: Callable[[float], None]) -> None:
        start = self._look_ahead()
        if start is None:
            self._context.note("it holds no messages")
            return
        for channel, nanoseconds, data in self._bag.messages(progress):
            key, time = (channel.topic, channel.type), ((nanoseconds or start) - start) * 1e-9
            self._untimed += not nanoseconds and start > 0
            if key not in self._rules:
                self._rules[key] = self._rules_for(channel)
            if (rules := self._rules[key]) is None:
                self._unread[key] += 1
                continue
            if isinstance(rules, OtherTopic):
                self._learn(channel, data)
                rules.add_header(time, data)
                if not rules.decodes:
                    continue
            if (message := channel.decode(data)) is None:
                self._unread[key] += 1
                continue
            try:
                if channel.type == topics.TICK and message.parameters:
                    self._learn(channel, data)
                rules.add(time, message)
            except AttributeError:  # The bag's type has a known name but other fields.
                self._unread[key] += 1
        self._finish()

    def _look_ahead(self) -> int | None:
        """Learn the robot's limits, and return the time of the first message that has one."""
        start, ticking = None, set()
        with closing(self._bag.messages()) as messages:
            for channel, time, data in messages:
                start = start or time
                if time - start > _LOOK_AHEAD:
                    break
                if channel.type in (topics.TICK, topics.STATUS, topics.TARGETS):
                    self._context.teleop(channel.topic)
                if channel.type != topics.TICK:
                    self._learn(channel, data)
                elif channel.topic not in ticking:
                    ticking.add(channel.topic)
                    self._learn(channel, data)
        return start

    def _learn(self, channel: Channel, data: bytes) -> None:
        """Take the limits from a robot description, or from a tick's parameters."""
        context, namespace = self._context, namespace_of(channel.topic)
        describes = channel.type == topics.STRING and channel.topic.endswith("robot_description")
        try:
            if describes and self._trusts_description and (message := channel.decode(data)):
                context.urdfs[namespace] = parse_urdf(message.data, channel.topic)
            elif channel.type == topics.TICK and (
                text := getattr(channel.decode(data), "parameters", "")
            ):
                parameters, robot, *_ = Setup.from_json(text, channel.topic)
                teleop = context.teleop(channel.topic)
                teleop.limits, teleop.timeout = robot.profile.limits, parameters.timeout
                teleop.drive_lag = parameters.drive_lag
                teleop.grippers = frozenset(robot.gripper_joints)
                teleop.needed, teleop.lags.robot = robot.needed_joints, robot
                if self._trusts_description:
                    context.urdfs.setdefault(namespace, robot.urdf)
        except TeleopError as error:
            context.note(f"{error}; its limits were not used")

    def _rules_for(self, channel: Channel) -> _Rules | None:
        context, topic, tree = self._context, channel.topic, self._tree
        if channel.types is None:
            return None
        match channel.type:
            case topics.JOINT_STATE:
                return JointTopic(context, topic)
            case "trajectory_msgs/msg/JointTrajectory":
                return TrajectoryTopic(context, topic)
            case topics.TF:
                return TfTopic(context, topic, tree)
            case topics.TARGETS:
                return TargetsTopic(context, topic, tree)
            case topics.TICK:
                return TickTopic(context, topic)
            case topics.STATUS:
                return StatusTopic(context, topic)
        return OtherTopic(context, topic, tree, channel.types, channel.type, is_command(topic))

    def _finish(self) -> None:
        # The ticks come first, since they say whether the bag's times can be trusted.
        every = filter(None, self._rules.values())
        for rules in sorted(every, key=lambda each: not isinstance(each, TickTopic)):
            rules.finish()
        self._tree.finish()
        for note in lacking_topics({topic for topic, _ in self._rules}):
            self._context.note(note)
        if self._untimed > _FEW:
            self._context.note(
                f"the clock was at 0 for {self._untimed} messages, as when a recorder on simulated "
                "time has yet to hear /clock; their timing was not judged, and times count from "
                "the first message after them"
            )
        for (topic, kind), count in self._unread.items():
            why = "they do not match the definition of"
            if self._rules[topic, kind] is None:
                why = "the bag has no usable definition of the unknown type"
            self._context.note(f"{count} message(s) on {topic} were skipped: {why} {kind}")
