"""The rule that decides whether a sender may move the robot.

The receiver counts interruptions: stops, resets, conflicts, faults and long outages. An engage is
valid only while that count is unchanged. On the wire, the count is the `epoch`.
"""

import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from aim_teleop_ros.link.terms import Interruption

_REMEMBERED_ADDRESSES = 256
EXPLANATIONS: dict[str, str] = {
    Interruption.STOP: "there was an emergency stop",
    Interruption.RESET: "the scene or the simulator was reset",
    Interruption.CONFLICT: "another node was using the robot, or a controller was switched",
    Interruption.OUTAGE: "the link or the robot's joint states were lost",
    Interruption.FAULT: "the robot's servos had a fault, or lost their power or their cable",
}


class Interruptions(Struct, frozen=True):
    """The interruptions that happened outside the receiver, such as a stop by service."""

    counts: dict[Interruption, int] = {}
    # After a stop, a conflict or a fault, a new sender's first packet does not count as an engage.
    needs_deliberate_engage: bool = False


@dataclass(slots=True)
class Deadman:
    """One deadman switch of one sender: its clutch, or its request for a simulator loop's script."""

    is_held: bool | None = None  # None until the sender's first packet
    engaged_at: int | None = None  # the number of interruptions when it was engaged
    cancelled_because: str = ""

    def cancel(self, why: str) -> None:
        """Invalidate this sender's engage for the reason `why`, without affecting other senders."""
        self.engaged_at, self.cancelled_because = None, why


class Engagement:
    """Counts interruptions, and judges each sender's deadman against that count.

    Args:
        external: Returns the interruptions that the control loop and the simulator have reported.
    """

    def __init__(self, external: Callable[[], Interruptions]) -> None:
        self._external, self._seen = external, Interruptions()
        self._run = secrets.token_hex(3)
        self._stops_by: Counter[str] = Counter()
        self._stops = 0
        self.count = 0
        self.reason: Interruption | None = None  # of the latest interruption

    def interrupt(self, reason: Interruption, address: str = "") -> None:
        """Invalidate every sender's engage. `address` is the sender that asked for a stop, if one did."""
        self.count += 1
        self.reason = reason
        self._stops += reason == Interruption.STOP
        if address:
            self._stops_by[address] += 1
            if len(self._stops_by) > _REMEMBERED_ADDRESSES:
                del self._stops_by[next(iter(self._stops_by))]

    def poll(self) -> None:
        """Count the external interruptions that are new since the last call."""
        seen, self._seen = self._seen, self._external()
        if self._seen.counts != seen.counts:
            for reason in reversed(Interruption):  # A stop comes last, so that it is the reason.
                if self._seen.counts.get(reason, 0) != seen.counts.get(reason, 0):
                    self.interrupt(reason)

    def epoch(self, address: str) -> str:
        """Return text that changes on a restart and at every interruption but that sender's own stops."""
        return f"{self._run}-{self.count - self._stops_by[address]}"

    def stops_by_others(self, address: str) -> int:
        return self._stops - self._stops_by[address]

    def update(self, deadman: Deadman, is_held: bool, is_deliberate: bool) -> bool:
        """Take a switch's state from a new packet, and return whether that engages it.

        A deliberate act engages, such as pressing a released switch. So does starting a sender
        with the switch held, except after a stop, a conflict or a fault.
        """
        is_start = deadman.is_held is None and not self._seen.needs_deliberate_engage
        engages = is_held and (is_deliberate or is_start)
        deadman.is_held = is_held
        if engages or not is_held:
            deadman.engaged_at, deadman.cancelled_because = self.count if engages else None, ""
        return engages

    def allows(self, deadman: Deadman) -> bool:
        return deadman.engaged_at == self.count

    def why_ignored(self, deadman: Deadman) -> str:
        """Return why a held switch does not count, or an empty string if it counts or is released."""
        if not deadman.is_held or self.allows(deadman):
            return ""
        return deadman.cancelled_because or EXPLANATIONS[self.reason or Interruption.STOP]
