"""Holding commands back from a source of joint states that has not yet proved to be the robot."""

import math
from collections.abc import Sequence

from aim_teleop_ros.control.state.joint_feed import STALE_AFTER
from aim_teleop_ros.control.tick.inputs import TickContext

_FOLLOWED = 0.05  # rad of travel, by which a source shows that it is the robot that we command
_AT_START, _FOR_LISTENER, _FOR_PUBLISHER = 1.0, 0.25, 2.0  # s for which commands are held back


class Probation:
    """Until a source has moved with our commands, the real robot may still be about to appear.

    A command that repeated the wrong source's joints would then throw the real robot to them.
    """

    def __init__(self) -> None:
        self.has_followed = False
        self._origin: Sequence[float] = ()  # the arms' joints when the command last restarted
        self._context: TickContext | None = None
        self._until = -math.inf
        self._is_contested = False  # whether the source shares its topic with another publisher

    def watch_graph(self, context: TickContext, now: float) -> None:
        """Hold commands back for a moment from `now`, if `context` shows that the graph changed."""
        before, self._context = self._context, context
        wait = 0.0
        if before is None:
            wait = _AT_START
        elif context.state_publishers > max(1, before.state_publishers):
            wait = _FOR_PUBLISHER
        elif context.state_publishers < before.state_publishers:
            wait = STALE_AFTER  # The publisher that left may be the one that we took for the robot.
        elif context.command_listeners > before.command_listeners:
            wait = _FOR_LISTENER
        self._until = max(self._until, now + wait)
        self._is_contested &= context.state_publishers > 1

    def watch_motion(self, arms: Sequence[float]) -> None:
        """Note whether the measured joints `arms` have left the place where the command started."""
        self.has_followed = bool(self._origin) and math.dist(self._origin, arms) > _FOLLOWED

    def start_from(self, arms: Sequence[float], is_new_source: bool = False) -> None:
        """Measure the motion from the joints `arms`. A new source must prove itself afresh."""
        self._origin, self.has_followed = arms, self.has_followed and not is_new_source

    def contest(self, publishers: int) -> None:
        """Hold commands back for as long as an unproved source is one of several `publishers`."""
        self._is_contested = not self.has_followed and publishers > 1

    def end(self) -> None:
        """Stop holding back, because a person has engaged and so takes the source for the robot."""
        self._is_contested, self._until = False, -math.inf

    def holds_back(self, now: float) -> bool:
        """Return whether a command that only repeats where the arms are should not be sent."""
        return self._is_contested or (not self.has_followed and now < self._until)
