"""Whether the robot's state can be trusted, and whether we alone command it.

The command is continuous, except where this has it start again from the robot's true position:
from a state that is fresh, complete, steady and from one source. In doubt, commands pause.
"""

import math
from collections.abc import Callable, Mapping

from aim_teleop_ros.control.state.joint_feed import STALE_AFTER
from aim_teleop_ros.control.state.sources import SLACK_AFTER_BREAK, Newcomer, Sources
from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.link.terms import Interruption
from aim_teleop_ros.robot import Robot

STEADY = 0.2  # s for which the arms must stand still before a command starts from them
QUIET = 2.5  # s for which the loser of a dispute must be silent: longer than a simulator stalls
THROWN = 0.3  # rad; a joint that has leapt this far from its command has been reset
FINGERS_MOVED = 0.1  # of their stroke
_FOLLOWED = 0.05  # rad of travel, by which a source shows that it is the robot that we command
# Until then it may be a stray, and the robot yet to come. So commands are held back for a moment:
_HUSH_AT_START, _HUSH_FOR_LISTENER, _HUSH_FOR_PUBLISHER = 1.0, 0.25, 2.0  # s


class Trust:
    """Give it each tick's news, by `read` or `listen`, and then act on its fields.

    It calls `interrupt` when the robot was reset, and when a conflict begins and ends.
    """

    def __init__(
        self,
        robot: Robot,
        commanded: Callable[[], Mapping[str, float]],
        interrupt: Callable[[Interruption], object],
    ) -> None:
        self._interrupt, self._in_conflict = interrupt, False
        self._robot, self._sources = robot, Sources(robot, commanded)
        self.feed, self._commanded = self._sources.feed, commanded
        self.trusted = False
        self.doubt = ""  # why commands pause at once, in words; empty if the state is merely absent
        self.moved = set(robot.commanded_joints)  # whose command must start again: `take_moved`
        self.disputes = 0  # how often two sources, or two commanders, have been found
        self.restarted = -math.inf  # when the robot was last found to have been reset
        self._unsettled = True  # the arms may be anywhere, and must come to rest first
        self._origin: list[float] = []  # the arms' joints at the last start
        self._started = self._hushed_until = self._publisher_left = -math.inf
        self._publisher_came = -math.inf
        self._followed = self._unproven = False
        self._context: TickContext | None = None
        self._before_rival: dict[str, float] | None = None
        self._disputed: Newcomer | None = None
        self._publishers_in_dispute = 0

    @property
    def steady_for(self) -> float:
        """Seconds for which the arms have been seen to stand still."""
        return self._sources.stillness.seconds

    def read(
        self, positions: Mapping[str, float], now: float, restart: bool, after_gap: bool
    ) -> None:
        """From a caller that reads the robot itself, and so has one source, with no lag."""
        sources, feed = self._sources, self.feed
        if restart:
            self.moved.update(self._robot.arm_joints)
        if positions:
            usable = feed.usable(positions)
            if restart or after_gap:
                self._note_moved(usable)
                self._note_fingers_home(usable)
                if self.moved and not restart and self._commanded():
                    self._interrupt(Interruption.RESET)
            sources.accept(usable, now)
        self.trusted = feed.is_fresh(now)

    def listen(self, context: TickContext, now: float) -> None:
        """From the joint states' topic."""
        sources = self._sources
        self._note_neighbours(context, now)
        for report in context.reports:
            sources.hear(report, now - self._publisher_came < QUIET)
        if sources.newcomer:
            self._judge(sources.newcomer, context.state_publishers, now)
        if context.rival:
            self._give_way()

        is_fresh = self.feed.is_fresh(now)
        if is_fresh and not context.rival and self.steady_for >= STEADY:
            self._unsettled, self._before_rival = False, None
        self.doubt = self._doubt(context.rival, is_fresh)
        self.trusted = is_fresh and not self.doubt
        if self.trusted and self._in_conflict:  # An engage during the conflict does not count.
            self._in_conflict = False
            self._interrupt(Interruption.CONFLICT)
        if self.trusted and not self._followed and self._origin:
            self._followed = math.dist(self._origin, self._arm_positions()) > _FOLLOWED

    def take_moved(self, now: float) -> set[str]:
        """The joints that are now to be commanded to where they are."""
        moved, self.moved = self.moved, set()
        self._origin, self._started = self._arm_positions(), now
        return moved

    def engaged(self) -> None:
        """A person has taken the robot to be what it seems."""
        self._unproven = False
        self._hushed_until = -math.inf

    def holds_back(self, now: float) -> bool:
        """Whether a command that only repeats where the arms are is better not sent."""
        return self._unproven or (not self._followed and now < self._hushed_until)

    def _arm_positions(self) -> list[float]:
        return [self.feed.positions[name] for name in self._robot.arm_joints]

    def _note_moved(self, positions: Mapping[str, float]) -> None:
        """A robot that has only stalled keeps its command, so that it neither sags nor lets go."""
        sources, robot = self._sources, self._robot
        self.moved |= sources.off_course(positions, SLACK_AFTER_BREAK) & {*robot.arm_joints}
        self.moved |= sources.off_course(positions, FINGERS_MOVED) & {*robot.gripper_joints}

    def _note_fingers_home(self, positions: Mapping[str, float]) -> None:
        """Fingers that have leapt home were reset, however wide the part that they held."""
        sources, robot = self._sources, self._robot
        leapt = sources.off_course(positions, SLACK_AFTER_BREAK) & {*robot.gripper_joints}
        self.moved |= {n for n in leapt if sources.is_near(n, positions[n], robot.home[n])}

    def _begin_conflict(self) -> None:
        self.disputes += 1
        self._in_conflict = True
        self._interrupt(Interruption.CONFLICT)

    def _give_way(self) -> None:
        """A rival may leave the arms anywhere. Fingers that it has not moved keep their squeeze."""
        if self._before_rival is None:
            self._before_rival = dict(self.feed.positions)
            self._begin_conflict()
        self._unsettled = True
        self.moved.update(self._robot.arm_joints)
        self.moved |= self._sources.moved_from(self._before_rival, FINGERS_MOVED)

    def _note_neighbours(self, context: TickContext, now: float) -> None:
        before, self._context = self._context, context
        hush = 0.0
        if before is None:
            hush = _HUSH_AT_START
        elif context.state_publishers > max(1, before.state_publishers):
            hush, self._publisher_came = _HUSH_FOR_PUBLISHER, now
        elif context.state_publishers < before.state_publishers:
            # It may be the one that was taken for the robot, or that is about to be.
            hush, self._publisher_left = STALE_AFTER, now
        elif context.command_listeners > before.command_listeners:
            hush = _HUSH_FOR_LISTENER
        self._hushed_until = max(self._hushed_until, now + hush)
        self._unproven &= context.state_publishers > 1

    def _judge(self, newcomer: Newcomer, publishers: int, now: float) -> None:
        """Drop the newcomer, or adopt it, or go on waiting."""
        sources = self._sources
        newcomer.had_company |= publishers > 1
        if newcomer.conflict and newcomer is not self._disputed:
            self._disputed, self._publishers_in_dispute = newcomer, publishers
            self._begin_conflict()
        if now - newcomer.heard > QUIET:
            sources.newcomer = None
            self._unproven = not self._followed and publishers > 1
            return
        if now - newcomer.heard > STALE_AFTER or newcomer.stillness.seconds < STEADY:
            return
        if newcomer.heard < self._publisher_left + STEADY:
            return
        # With another publisher about, the robot may only have stalled.
        if contested := bool(newcomer.conflict) or newcomer.had_company:
            heard = max(sources.feed.times.get(name, -math.inf) for name in newcomer.positions)
            if now - max(heard, sources.contradicted) < QUIET:
                return
            still_there = publishers >= max(2, self._publishers_in_dispute)
            if newcomer.conflict and self._followed and still_there:
                return
        if contested or newcomer.after_break:
            self._note_moved(newcomer.positions)
        self._note_fingers_home(newcomer.positions)
        sources.adopt(newcomer)
        # One that leaps again as soon as it is commanded to stay would be chased for ever.
        if now - self._started > 1.0:
            self.moved |= sources.moved_from(self._commanded(), THROWN) & {*self._robot.arm_joints}
        self.restarted, self._followed, self._origin = now, False, self._arm_positions()
        self._unproven = publishers > 1
        self._in_conflict |= contested
        if self._commanded():
            self._interrupt(Interruption.RESET)

    def _doubt(self, rival: str, is_fresh: bool) -> str:
        if rival:
            return rival
        if newcomer := self._sources.newcomer:
            if newcomer.conflict:
                return f"two publishers of the joint states disagree ({newcomer.conflict}); end one"
            return "the joint states have leapt; waiting to see that the robot is really there"
        if self._unsettled and is_fresh:
            return "waiting for the arms' joint states to stand still"
        return ""
