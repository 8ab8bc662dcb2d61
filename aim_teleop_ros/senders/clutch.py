"""The state machine for a sender's clutch and emergency stop."""

from enum import Enum, auto

from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders.interlock import Interlock

PULSE = 0.1  # s for which a reset or a stop is repeated, since one datagram can be lost
STALL = 1.0  # s between two cycles, after which the operator must engage again


class Phase(Enum):
    RELEASED = auto()
    ENGAGED = auto()
    SCRIPT = auto()
    STOPPING = auto()  # The receiver has not yet confirmed this sender's stop.


class Clutch:
    """A state machine in which only a person's request can enter a phase that moves the arms.

    From        By                                   To
    any         `stop`                               STOPPING
    STOPPING    the receiver's answer, or `unstop`   RELEASED
    the others  `start`, unless `why_not_start`      ENGAGED or SCRIPT
    those two   `release`; call it on `why_end`      RELEASED
    """

    def __init__(self, session: Session) -> None:
        self._session, self._interlock = session, Interlock(session, STALL)
        self.phase = Phase.RELEASED
        self.is_held = False  # ENGAGED, or in a SCRIPT that will hand back to that
        self._stopped_at = 0.0

    def why_not_start(self, now: float, ready: bool) -> str:
        """Return why the clutch or a script cannot start, or an empty string if it can."""
        if self.phase is Phase.STOPPING or self._session.state(now) == State.ESTOPPED:
            return "Clear the emergency stop first"
        return "" if ready else "The robot is not ready yet"

    def start(self, phase: Phase, now: float) -> None:
        self.phase, self.is_held = phase, self.is_held or phase is Phase.ENGAGED
        self._interlock.begin(now)

    def why_end(self, now: float) -> str:
        """Return why the engage or the script must end, or an empty string. Call this in each cycle."""
        return self._interlock.why_end(now) if self.phase in (Phase.ENGAGED, Phase.SCRIPT) else ""

    def sent(self, fields: Message, now: float) -> None:
        self._interlock.sent(fields, now)

    def release(self) -> None:
        """Release the clutch. A stop that is still being sent continues."""
        self.is_held = False
        self._interlock.end()
        if self.phase is not Phase.STOPPING:
            self.phase = Phase.RELEASED

    def stop(self, now: float) -> None:
        self._session.send_stop()
        self.release()
        self.phase, self._stopped_at = Phase.STOPPING, now

    def repeat_stop(self, now: float) -> None:
        """Send the stop again until the receiver confirms it. Call this in each cycle of STOPPING."""
        session = self._session
        session.send_stop()
        if session.state(now) == State.ESTOPPED and session.answered_at > self._stopped_at + PULSE:
            self.unstop()

    def unstop(self) -> None:
        """Cease sending the stop. It stays latched at the receiver."""
        self.release()
        self.phase = Phase.RELEASED
