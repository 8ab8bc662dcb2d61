"""What a recording of teleoperation holds: its settings, its targets, and where it ended."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from aim_teleop_ros.bags import migration, topics
from aim_teleop_ros.bags.channel import Channel
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.control.tick.setup import Setup
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters, declarations

TARGETS_TOPIC = "/teleop/targets"
TUNING = "tuning"  # the key in an episode's metadata, since an episode has no ticks to hold that


def is_tuning(name: str) -> bool:
    """Return whether the parameter `name` shapes the motion, unlike a file, a port or the robot."""
    return name == "timeout" or any(each.live for each in declarations() if each.name == name)


def tuning_of(parameters: Parameters) -> dict[str, Any]:
    return {it.name: getattr(parameters, it.name) for it in declarations() if is_tuning(it.name)}


def stream(
    bag: Bag,
    kind: str,
    ending: str,
    others: Callable[[Channel, int, bytes], object] = lambda channel, time, data: None,
    **options: Any,
) -> Iterator[tuple[Channel, int, bytes]]:
    """Yield the messages of the first topic of type `kind` whose name has that `ending`.

    `others` is called with each message of any other type or ending.
    """
    chosen = ""
    with closing(bag.messages(**options)) as messages:
        for channel, time, data in messages:
            if channel.type == kind and channel.topic.endswith(ending):
                chosen = chosen or channel.topic
                if channel.topic == chosen:
                    yield channel, time, data
                else:
                    bag.note(f"{bag.path}: {chosen} was used, and {channel.topic} left out")
            else:
                others(channel, time, data)


class TickReader:
    """Decodes the ticks of a `bag`, joining each with any context that release 0.1.0 kept apart."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self._streams: dict[str, Iterator[Any]] = {}  # of contexts, by the topic of their ticks
        self._next: dict[str, Any] = {}

    def decode(self, channel: Channel, data: bytes) -> Any:
        """Return the tick in `data`, or None if it is damaged. Ticks must be given in order."""
        if (tick := channel.decode(data)) is None or tick.has_reports:
            return tick
        topic = channel.topic
        if topic not in self._streams:  # A bag need not keep two topics in step.
            found = stream(self._bag, migration.TICK_CONTEXT, f"{topic}_context")
            self._streams[topic] = filter(None, (each.decode(data) for each, _, data in found))
        context = self._next.get(topic) or next(self._streams[topic], None)
        while context and context.time < tick.time:
            context = next(self._streams[topic], None)
        is_match = context and context.time == tick.time
        if is_match:
            migration.add_context(tick, context)
        self._next[topic] = None if is_match else context
        return tick


def check_has_targets(bag: Bag) -> None:
    if source := bag.details.get("made_from"):
        raise TeleopError(
            f"{bag.path}: was multiplied from {source}, and holds no targets to replay; replay that "
            "episode, or export this one to see its pictures"
        )
    if next(stream(bag, topics.TARGETS, TARGETS_TOPIC), None) is None:
        raise TeleopError(
            f"{bag.path}: holds no {TARGETS_TOPIC}, so there is nothing to replay; record that "
            "topic while a sender drives"
        )


def motion_parameters(bag: Bag) -> dict[str, Any]:
    """Return the robot, scene, fixtures and tuning at the bag's first packet, if the bag has ticks.

    Addresses, ports and keys are left out, because a bag must not decide who can reach the robot.
    """
    text = ""
    for channel, _, data in bag.messages():
        if channel.type == topics.TICK and (tick := channel.decode(data)):
            text = tick.parameters or text
            if text and tick.has_targets:
                break
    if not text:
        return {}
    parameters = Setup.from_json(text, str(bag.path)).parameters
    # A shipped file of fixtures has another path on another machine, and is the default there.
    is_here = parameters.fixtures in ("", "none") or os.path.exists(parameters.fixtures)
    named = ("robot", "scene", "fixtures") if is_here else ("robot", "scene")
    return {name: getattr(parameters, name) for name in named} | tuning_of(parameters)


def final_status(bag: Bag) -> Any:
    """Return the last TeleopStatus in `bag`, or None."""
    last = None
    for last in stream(bag, topics.STATUS, "/teleop/status"):  # noqa: B007
        pass
    return last and last[0].decode(last[2])
