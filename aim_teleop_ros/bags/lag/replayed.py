"""The lags of an offline replay, beside those that were recorded."""

from dataclasses import dataclass
from typing import Any

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.channel import Channel
from aim_teleop_ros.bags.lag.figures import Lag
from aim_teleop_ros.bags.lag.hands import HandPaths, moment_of
from aim_teleop_ros.bags.lag.meter import LagMeter, is_led
from aim_teleop_ros.bags.lag.places import Places
from aim_teleop_ros.control.converter import Converter

_PERIOD = 0.04  # s between looks at the replayed run, as between those of a status


@dataclass(frozen=True, slots=True)
class ReplayedLag:
    arm: str
    to_command: Lag  # as recorded, like the next
    to_tool: Lag
    to_replayed_command: Lag


class ReplayedLags:
    """Measures recorded and replayed lags. Give it a bag's messages in order, with arrival times in ns."""

    def __init__(self) -> None:
        self._hands, self._places, self._looked = HandPaths(), Places(), 0.0
        self._recorded = LagMeter(self._hands, self._places)
        self._replayed = LagMeter(self._hands, self._places)
        self._stack = ""  # how the names of its topics begin

    def hear(self, channel: Channel, time: int, data: bytes) -> None:
        key, arrived = (channel.topic.removeprefix(self._stack), channel.type), time * 1e-9
        if channel.type == topics.TF and (message := channel.decode(data)):
            self._places.add(message)
        elif key == ("targets", topics.TARGETS) and (message := channel.decode(data)):
            self._hands.add(arrived, message)
        elif key == ("status", topics.STATUS) and (message := channel.decode(data)):
            self._recorded.add_status(arrived, message)
            self._replayed.world = self._recorded.world

    def after_tick(self, channel: Channel, time: int, tick: Any, converter: Converter) -> None:
        """Add the replayed poses, after `converter` has run `tick` again."""
        self._stack, arrived = channel.topic.removesuffix("tick"), time * 1e-9
        self._recorded.robot = self._replayed.robot = converter.robot
        if 0.0 <= tick.time - self._looked < _PERIOD:
            return
        self._looked = tick.time
        status = converter.status()
        self._replayed.add_state(status.state, status.torso_state)
        for arm in status.arms.values():
            poses = [arm.commanded] if is_led(arm) else []
            self._replayed.add(arm.id, moment_of(tick, arrived), arrived, poses)

    def finish(self) -> list[ReplayedLag]:
        """Return each arm's lags, or an empty list if the bag has no status."""
        replayed = {each.arm: each.to_command for each in self._replayed.finish()}
        return [
            ReplayedLag(each.arm, each.to_command, each.to_tool, replayed[each.arm])
            for each in self._recorded.finish()
            if each.arm in replayed
        ]
