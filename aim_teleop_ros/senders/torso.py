"""The speeds that a sender asks of the torso. They lapse unless the operator keeps asking."""

from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.senders.requests import MoveTorso
from aim_teleop_ros.senders.tracking import FINE
from aim_teleop_ros.senders.travelling import SILENCE

NO_TORSO = "This robot has no torso to move: its profile has no torso group"
_STILL = MoveTorso(0.0, 0.0)


class TorsoSpeeds:
    def __init__(self, session: Session) -> None:
        self._session, self._request = session, _STILL
        self._elapsed: float | None = None  # s since the request was first sent

    def ask(self, request: MoveTorso) -> None:
        self._request, self._elapsed = request, None

    def stop(self) -> None:
        self._request = _STILL

    def take_fields(self, now: float, dt: float, precision: bool) -> Message:
        """Return the fields of the packet that is sent `dt` seconds after the previous one."""
        self._elapsed = 0.0 if self._elapsed is None else self._elapsed + dt
        if self._elapsed > self._request.duration:
            self.stop()
        request, session = self._request, self._session
        # Packets may still arrive when answers do not, and the operator then cannot see the torso.
        if session.answer.torso is None or now - session.answered_at > SILENCE:
            return {}
        share = FINE if precision else 1.0
        speeds = {"torso_lift": request.lift, "torso_turn": request.turn}
        return {name: round(share * speed, 4) for name, speed in speeds.items() if speed}
