"""Which sender is obeyed: packet order, ownership of the arms, and the edges in a packet."""

import math
from dataclasses import dataclass, field

from aim_teleop_ros.link.engagement import EXPLANATIONS, Deadman, Engagement
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.outage import LONG_OUTAGE, GapToTool, OutageCheck
from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.terms import Anchoring, Interruption, Refused
from aim_teleop_ros.link.wire import Packet

SESSION_MEMORY = 5.0  # s after a timeout for which a session is held to its seq


@dataclass(slots=True)
class _Sender:
    seq: int = -1
    heard: float = -math.inf
    clutch: Deadman = field(default_factory=Deadman)
    outage: OutageCheck = field(default_factory=OutageCheck)
    reset: bool = False
    has_reset: bool = False
    clear_estop: bool = False
    refused_since: float | None = None
    has_uncounted_engage: bool = False


class Ownership:
    def __init__(self, timeout: float, engagement: Engagement, gap_to_tool: GapToTool) -> None:
        self._timeout, self._engagement, self._gap_to_tool = timeout, engagement, gap_to_tool
        self._senders = Recent(_Sender)
        self.last_owner = ""
        self._owner = _Sender()  # It is also kept here, so that many senders cannot evict it.
        self._accepted = -math.inf
        self.reset_count = self.engage_count = self.clutch_count = self.clear_count = 0

    def owner(self, now: float) -> str:
        return self.last_owner if now - self._accepted <= self._timeout else ""

    @property
    def clutch(self) -> Deadman:
        """The clutch of the sender whose packet was accepted last."""
        return self._owner.clutch

    def admit(
        self, name: str, packet: Packet, now: float, stop_asserted: bool, state_age: float
    ) -> None:
        """Count the packet's edges if its sender is obeyed, and raise `Refusal` if it is not.

        Args:
            name: The sender's session id or address.
            packet: The packet, with frames and anchor resolved. A `clutch` of None counts as held.
            now: When the packet arrived.
            stop_asserted: Whether some sender asserts the stop, so that it cannot be cleared.
            state_age: Seconds since the robot's joint states were last heard.
        """
        sender = self._owner if name == self.last_owner else self._senders[name]
        silence = now - sender.heard
        if packet.seq <= sender.seq:
            if silence <= self._timeout + (SESSION_MEMORY if packet.session_id else 0.0):
                raise Refusal(
                    Refused.OUT_OF_ORDER, f"seq is {packet.seq}; expected above {sender.seq}"
                )
            sender.reset = sender.clear_estop = False  # The sender has restarted.
            sender.clutch, sender.outage = Deadman(), OutageCheck()
        elif sender.seq >= 0 and silence > LONG_OUTAGE and packet.seq > sender.seq + 1:
            sender.outage.begin()
        if state_age > LONG_OUTAGE:
            sender.outage.begin()
        if silence > self._timeout:
            sender.refused_since = None

        is_held = packet.clutch is None or bool(packet.clutch)
        reset = bool(packet.reset) and not sender.reset
        # For a sender with no clutch, a reset is the only deliberate way to engage.
        deliberate = reset if packet.clutch is None else is_held and sender.clutch.is_held is False
        sender.has_uncounted_engage |= self._engagement.update(sender.clutch, is_held, deliberate)
        if packet.clear_estop and not (sender.clear_estop or is_held or stop_asserted):
            self.clear_count += 1
        sender.seq, sender.heard = packet.seq, now
        sender.reset, sender.clear_estop = bool(packet.reset), bool(packet.clear_estop)

        owner = self.owner(now)
        is_far = self._is_far_after_outage(sender, packet)
        if is_far:
            sender.clutch.cancel(EXPLANATIONS[Interruption.OUTAGE])
        if owner != name:
            self._claim(sender, owner, deliberate, now)
        if is_far:
            self._engagement.interrupt(Interruption.OUTAGE)
        if self._engagement.allows(sender.clutch):
            self.clutch_count += sender.has_uncounted_engage
            self.engage_count += owner != name or sender.has_uncounted_engage
        self.reset_count += reset
        sender.has_reset |= reset
        sender.has_uncounted_engage = False
        self.last_owner, self._owner, self._accepted = name, sender, now

    def _is_far_after_outage(self, sender: _Sender, packet: Packet) -> bool:
        if not self._engagement.allows(sender.clutch):
            sender.outage.end()
        is_anchored = packet.anchor == Anchoring.ON_ENGAGE or (
            packet.anchor == Anchoring.ON_RESET and sender.has_reset
        )
        return sender.outage.is_far(packet.frame, packet.arms, is_anchored, self._gap_to_tool)

    def _claim(self, sender: _Sender, owner: str, deliberate: bool, now: float) -> None:
        if owner and (self._engagement.allows(self._owner.clutch) or not deliberate):
            if sender.refused_since is None:
                sender.refused_since = now
            if now - sender.refused_since > self._timeout:
                sender.clutch.cancel("another sender had the arms")
            raise Refusal(
                Refused.NOT_OWNER, f"{owner[:40]} has the arms; engage while its clutch is released"
            )
        sender.refused_since = None
