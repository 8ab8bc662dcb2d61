"""Deciding whether a script should wait for a path while it also moves the other arm."""

import math

from aim_teleop_ros.link.terms import Progress
from aim_teleop_ros.senders.hand import Hand
from aim_teleop_ros.senders.travelling import SECOND_TRY


class OtherHands:
    """Watches the hands that a script moves beside a planned motion, which may be in its way."""

    def __init__(self, hands: list[Hand]) -> None:
        self._hands, self._moved_at = hands, -math.inf
        self._poses = [hand.pose for hand in hands]

    def make_room(self, now: float) -> bool:
        """Return whether one has moved so lately that the receiver may yet find a path."""
        for hand, before in zip(self._hands, self._poses, strict=True):
            is_travelling = hand.progress in (Progress.PLANNING, Progress.MOVING)
            if is_travelling if hand.travel else hand.pose != before:
                self._moved_at = now
        self._poses = [hand.pose for hand in self._hands]
        return now - self._moved_at < SECOND_TRY
