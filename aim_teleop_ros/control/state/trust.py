"""Whether the measured joints can be trusted, and whether we alone command the robot.

The command is continuous, except where `Trust` restarts it from joint states that are fresh,
complete, still and from one source. While the state is in doubt, commands pause.
"""

import math
from collections.abc import Callable, Mapping
from enum import Enum, auto

from aim_teleop_ros.control.state.probation import Probation
from aim_teleop_ros.control.state.sources import SLACK_AFTER_BREAK, STEADY, Candidate, Sources
from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.link.terms import Interruption, Reason, Remark
from aim_teleop_ros.robot import Robot

THROWN = 0.3  # rad; a joint that has jumped this far from its command has been reset
FINGERS_MOVED = 0.1  # of their stroke


class Phase(Enum):
    """The states of `Trust`."""

    ABSENT = auto()  # No joint states arrive, and the arms may be anywhere.
    SETTLING = auto()  # They arrive, but the arms have yet to stand still.
    TRUSTED = auto()
    STALLED = auto()  # They have stopped, and the command is kept for when they return.
    JUMPED = auto()  # They have jumped, as after a reset or from another publisher.
    STATE_CONFLICT = auto()
    COMMAND_CONFLICT = auto()


class Seen(Enum):
    """What one tick sees. Where several apply, the first counts."""

    OTHER_COMMANDS = auto()
    DISAGREEMENT = auto()
    JUMP = auto()
    SILENCE = auto()
    MOTION = auto()
    REST = auto()


_FROM_DOUBT = {
    Seen.OTHER_COMMANDS: Phase.COMMAND_CONFLICT,
    Seen.DISAGREEMENT: Phase.STATE_CONFLICT,
    Seen.JUMP: Phase.JUMPED,
    Seen.SILENCE: Phase.ABSENT,
    Seen.MOTION: Phase.SETTLING,
    Seen.REST: Phase.TRUSTED,
}
_FROM_TRUST = _FROM_DOUBT | {Seen.SILENCE: Phase.STALLED, Seen.MOTION: Phase.TRUSTED}
TRANSITIONS = dict.fromkeys(Phase, _FROM_DOUBT) | {
    Phase.TRUSTED: _FROM_TRUST,
    Phase.STALLED: _FROM_TRUST,
}
_DOUBTS = {
    Phase.SETTLING: Remark(Reason.SETTLING, "waiting for the arms' joint states to stand still"),
    Phase.JUMPED: Remark(
        Reason.STATE_JUMP,
        "the joint states have leapt; waiting to see that the robot is really there",
    ),
}


class Trust:
    """A state machine over `TRANSITIONS`. Give it each tick's joint states by `read` or `listen`.

    Args:
        robot: The robot whose joints are reported.
        commanded: Returns the latest command by joint, which is empty before the first.
        interrupt: Is called when the robot was reset, and when a conflict begins and ends.
    """

    def __init__(
        self,
        robot: Robot,
        commanded: Callable[[], Mapping[str, float]],
        interrupt: Callable[[Interruption], object],
    ) -> None:
        self._robot, self._commanded, self._interrupt = robot, commanded, interrupt
        self._sources, self.probation = Sources(robot, commanded), Probation()
        self.feed = self._sources.feed
        self.phase, self.trusted = Phase.ABSENT, False
        self.doubt: Remark | None = None  # why commands pause at once, without braking
        self.moved = set(robot.commanded_joints)  # the joints whose command must restart
        self.disputes = 0  # how many conflicts there have been
        self.restarted = -math.inf  # when the robot was last found to have been reset
        self._context: TickContext | None = None  # of the last tick
        self._started = -math.inf  # when the command last restarted
        self._before_conflict: dict[str, float] | None = None  # the joints as a conflict began
        self._conflict_kind = Interruption.CONFLICT

    def read(
        self, positions: Mapping[str, float], now: float, restart: bool, after_gap: bool
    ) -> None:
        """Take `positions` as true at `now`, from a caller that reads the robot itself.

        `restart` says that the robot was reset, and `after_gap` that it went unread for a while.
        """
        if restart:
            self.moved |= self._driven()
        if positions:
            usable = self.feed.usable(positions)
            if restart or after_gap:
                self._note_moved(usable, is_uncertain=True)
                if self.moved and not restart and self._commanded():
                    self._interrupt(Interruption.RESET)
            self._sources.accept(usable, now)
        self._enter(Seen.REST if self.feed.is_fresh(now) else Seen.SILENCE, None)

    def listen(self, context: TickContext, now: float) -> None:
        """Take the joint states in `context` at `now`. Any program may have published them."""
        sources, is_repeat, self._context = self._sources, context is self._context, context
        if is_repeat and self.trusted and not context.reports and self.feed.is_fresh(now):
            return  # Nothing has changed, and a packet is waiting for this tick.
        self.probation.watch_graph(context, now)
        sources.hear(context, now)
        if candidate := sources.candidate:
            if sources.drop_if_silent(now):
                self.probation.contest(context.state_publishers)
            elif sources.may_adopt(candidate, now, self.probation.has_followed):
                self._adopt(candidate, context.state_publishers, now)
        if context.conflict:
            seen = Seen.OTHER_COMMANDS
        elif sources.candidate:
            seen = Seen.DISAGREEMENT if sources.candidate.conflict else Seen.JUMP
        elif not self.feed.is_fresh(now):
            seen = Seen.SILENCE
        else:
            seen = Seen.REST if sources.stillness.seconds >= STEADY else Seen.MOTION
        self._enter(seen, context.conflict)
        if self.trusted and context.reports and not self.probation.has_followed:
            self.probation.watch_motion(self._arm_positions())

    def take_moved(self, now: float) -> set[str]:
        """Return the joints whose command is to restart, at `now`, from where they are."""
        moved, self.moved, self._started = self.moved, set(), now
        self.probation.start_from(self._arm_positions())
        return moved

    def _enter(self, seen: Seen, conflict: Remark | None) -> None:
        before, self.phase = self.phase, TRANSITIONS[self.phase][seen]
        self.trusted, self.doubt = self.phase is Phase.TRUSTED, conflict or _DOUBTS.get(self.phase)
        if self.trusted and self._before_conflict is not None:
            self._before_conflict = None
            self._interrupt(self._conflict_kind)  # An engage during the conflict does not count.
        if self.phase not in (Phase.STATE_CONFLICT, Phase.COMMAND_CONFLICT):
            return
        if self.phase is not before:
            is_fault = conflict is not None and conflict.reason == Reason.SERVO_FAULT
            self._conflict_kind = Interruption.FAULT if is_fault else Interruption.CONFLICT
            self.disputes += not is_fault
            self._interrupt(self._conflict_kind)
        if self._before_conflict is None:
            self._before_conflict = dict(self.feed.positions)
        if conflict:
            # The other node may leave the arms anywhere. Fingers that it has not moved keep their grip.
            self.moved |= self._driven()
            self.moved |= self._sources.moved_from(self._before_conflict, FINGERS_MOVED)
        elif other := self._sources.candidate:
            words = f"two publishers of the joint states disagree ({other.conflict}); end one"
            self.doubt = Remark(Reason.STATE_CONFLICT, words)

    def _driven(self) -> set[str]:
        """Return the joints of the arms, and those of the torso if it is being commanded."""
        return {*self._robot.arm_joints} | (self._commanded().keys() & self._robot.torso_joints)

    def _arm_positions(self) -> list[float]:
        return [self.feed.positions[name] for name in self._robot.arm_joints]

    def _note_moved(self, positions: Mapping[str, float], is_uncertain: bool) -> None:
        """Restart the command of each joint in `positions` that did not get there by following it.

        A robot that has only stalled keeps its command, so that it neither sags nor lets go. Fingers
        that have jumped home were reset, however wide the part that they held.
        """
        sources, robot = self._sources, self._robot
        jumped, fingers = sources.off_course(positions, SLACK_AFTER_BREAK), {*robot.gripper_joints}
        self.moved |= {
            n for n in jumped & fingers if sources.is_near(n, positions[n], robot.home[n])
        }
        if is_uncertain:
            self.moved |= jumped & self._driven()
            self.moved |= sources.off_course(positions, FINGERS_MOVED) & fingers

    def _adopt(self, candidate: Candidate, publishers: int, now: float) -> None:
        """Take `candidate` to be the robot from `now` on."""
        self._note_moved(candidate.positions, candidate.is_contested or candidate.after_break)
        self._sources.adopt(candidate)
        # A robot that jumps again as soon as it is commanded to stay would be chased for ever.
        if now - self._started > 1.0:
            thrown = self._sources.moved_from(self._commanded(), THROWN)
            self.moved |= thrown & self._driven()
        self.restarted = now
        self.probation.start_from(self._arm_positions(), is_new_source=True)
        self.probation.contest(publishers)
        if candidate.is_contested and self._before_conflict is None:
            self._before_conflict = dict(self.feed.positions)
            self._conflict_kind = Interruption.CONFLICT
        if self._commanded():
            self._interrupt(Interruption.RESET)
