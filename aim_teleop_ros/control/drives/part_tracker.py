"""Keeping the poses of the scene's parts up to date, at a cost that suits what the arms are doing."""

from enum import IntEnum

from aim_teleop_ros.control.planning.surroundings import Surroundings

_AT_FIRST = 12  # parts that are looked up in one tick, until all have been seen
_SELDOM = 16  # ticks between lookups, while only the fixed parts matter


class Need(IntEnum):
    NONE = 0
    FIXED_PARTS = 1
    ALL_PARTS = 2


class PartTracker:
    """Looks up parts in turn, since one lookup on tf costs as much as the rest of a tick."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._around, self._need, self._ticks = surroundings, Need.NONE, 0
        self.unseen = 0  # parts that have not been looked up since the need rose

    def step(self, need: Need) -> None:
        if need > self._need:
            self.unseen = len(self._around.parts)
        self._need, self._ticks = need, self._ticks + 1
        if need == Need.NONE:
            return
        is_due = need == Need.ALL_PARTS or self._ticks % _SELDOM == 0
        count = min(_AT_FIRST, self.unseen)
        for _ in range(max(count, is_due)):
            self._around.glance()
        self.unseen -= count
