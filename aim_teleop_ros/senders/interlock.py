"""The sender's end of the engagement rule: it gives up when the epoch changes or the link fails."""

import math

from aim_teleop_ros.link.engagement import EXPLANATIONS
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import Interruption, Refused, State
from aim_teleop_ros.link.wire import asks_stop

_VERDICT = 0.4  # s after engaging, from which answers tell whether that was accepted
OUT_OF_TURN = (Refused.OUT_OF_ORDER, Refused.REPLAYED)  # harmless; a bad link causes them


class Interlock:
    """Ends a sender's motion after an interruption, a lost link, or a cycle over `patience` seconds.

    Between `begin` and `end`, call `why_end` in each cycle and `sent` for each packet. Packets then
    carry the epoch, so the receiver refuses them after an interruption that this sender has not yet
    heard of.
    """

    def __init__(self, session: Session, patience: float) -> None:
        self._session, self._patience = session, patience
        self._cycled = math.inf
        self._engaged_at: float | None = None
        self._has_stopped = False  # whether one of this sender's packets latched the stop
        self.clears_first = False  # whether the script opens by clearing a latched stop

    def begin(self, now: float) -> None:
        """Start watching, and take the current epoch. Call this when a person starts the sender."""
        self._session.epoch = self._session.answer.epoch
        self._cycled = now
        self._engaged_at, self._has_stopped = None, self.clears_first

    def end(self) -> None:
        self._session.epoch, self._engaged_at = "", None

    def sent(self, fields: Message, now: float) -> None:
        self._has_stopped |= asks_stop(fields)
        if not fields.get("clutch"):
            self._engaged_at = None
        elif self._engaged_at is None:
            self._engaged_at = now

    def why_end(self, now: float) -> str:
        """Return why the sender must stop driving, or an empty string if it may continue."""
        session, answer = self._session, self._session.answer
        gap, self._cycled = now - self._cycled, now
        if gap > self._patience:
            return f"this sender was held up for {gap:.1f} s"
        if not session.is_connected(now):
            return "the link is lost: the receiver no longer answers"
        then = session.epoch
        since = answer.epoch if then else ""
        if not session.tools or then.partition("-")[0] != since.partition("-")[0]:
            return "the link was lost: the receiver has restarted"
        if answer.state == State.ESTOPPED and not self._has_stopped:
            return EXPLANATIONS[Interruption.STOP]
        if then != since:
            return EXPLANATIONS.get(answer.interruption, "the robot was interrupted")
        if self._engaged_at is None or session.answered_at < self._engaged_at + _VERDICT:
            return ""
        return self.why_refused()

    def why_refused(self) -> str:
        """Return why the receiver does not obey this sender, or an empty string if it has not said."""
        refusal = self._session.refusal
        if refusal == Refused.NOT_OWNER:
            return "another sender has the arms; try again once it lets go"
        return self._session.answer.refused if refusal not in ("", *OUT_OF_TURN) else ""
