"""Who is obeyed: ordering, ownership, and the edges that a packet carries."""

import math
from dataclasses import dataclass

from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.wire import Packet, Refusal

SESSION_MEMORY = 5.0  # s after a timeout for which a session is held to its seq


@dataclass(slots=True)
class _Sender:
    seq: int = -1
    heard: float = -math.inf
    clutch: bool | None = None
    reset: bool = False
    clear_estop: bool = False
    refused_since: float | None = None
    must_engage: bool = False


class Ownership:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._senders = Recent(_Sender)
        self._name = ""
        self._owner = _Sender()  # Kept here too, so that a crowd cannot push it out of the table.
        self._accepted = -math.inf
        self.reset_count = self.engage_count = self.clutch_count = self.clear_count = 0

    def owner(self, now: float) -> str:
        return self._name if now - self._accepted <= self._timeout else ""

    def admit(self, name: str, packet: Packet, now: float, stop_asserted: bool) -> None:
        """Count the packet's edges if its sender is obeyed; raise `Refusal` if not.

        A `clutch` of None is one that is assumed. Any sender may clear the stop.
        """
        sender = self._owner if name == self._name else self._senders[name]
        silent = now - sender.heard > self._timeout
        if packet.seq <= sender.seq:
            if now - sender.heard <= self._timeout + (SESSION_MEMORY if packet.session_id else 0.0):
                raise Refusal("out_of_order", f"seq is {packet.seq}; expected above {sender.seq}")
            sender.must_engage = sender.reset = sender.clear_estop = False  # It has restarted.
            sender.clutch = None
        if silent:
            sender.refused_since = None

        engaged = packet.clutch is not False
        reset = packet.reset and not sender.reset
        # With no clutch to work, a reset is the operator's one deliberate act.
        deliberate = reset if packet.clutch is None else engaged and sender.clutch is False
        was_engaged = bool(sender.clutch)
        if packet.clear_estop and not (sender.clear_estop or engaged or stop_asserted):
            self.clear_count += 1
        sender.seq, sender.heard, sender.clutch = packet.seq, now, engaged
        sender.reset, sender.clear_estop = packet.reset, packet.clear_estop

        owner = self.owner(now)
        if owner != name:
            self._claim(sender, owner, deliberate, now)
        self.reset_count += reset
        self.clutch_count += deliberate
        self.engage_count += engaged and (owner != name or not was_engaged)
        self._name, self._owner, self._accepted = name, sender, now

    def _claim(self, sender: _Sender, owner: str, deliberate: bool, now: float) -> None:
        if owner and (self._owner.clutch or not deliberate):
            if sender.refused_since is None:
                sender.refused_since = now
            sender.must_engage |= now - sender.refused_since > self._timeout
            raise Refusal(
                "not_owner", f"{owner[:40]} has the arms; engage while its clutch is released"
            )
        if sender.must_engage and sender.clutch and not deliberate:
            raise Refusal(
                "release_clutch", "the arms are free; release the clutch and engage it again"
            )
        sender.refused_since, sender.must_engage = None, False
