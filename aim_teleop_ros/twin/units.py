"""Detects whether a stream's positions are in ticks or in degrees, which payloads do not state."""

from collections.abc import Iterable

from aim_teleop_ros.twin.telemetry import TICKS_PER_TURN

AUTO, TICKS, DEGREES = UNITS = ("auto", "ticks", "degrees")
MAX_DEGREES = 360.0
TURN = {TICKS: TICKS_PER_TURN, DEGREES: 360.0}  # one revolution, in each unit


def _evident_unit(positions: Iterable[float]) -> str | None:
    """Return the unit that most joints suggest: values over 360 are ticks, and fractions degrees."""
    votes = sum(1 if abs(each) > MAX_DEGREES else -bool(each % 1) for each in positions)
    return TICKS if votes > 0 else DEGREES if votes < 0 else None


class StreamUnit:
    """A stream's unit, which is either configured or fixed by the first sample that reveals it."""

    def __init__(self, setting: str = AUTO) -> None:
        self._is_set = setting != AUTO
        self._known = setting if self._is_set else None
        self._evident = self._known  # in the last sample that showed a unit

    @property
    def name(self) -> str:
        return self._known or TICKS

    @property
    def doubt(self) -> str:
        """A warning that the unit may be wrong, with the fix. It is empty if the unit is certain."""
        if self._known is None:
            return (
                "ticks are only assumed, since whole numbers up to 360 may be degrees too; "
                "set units:=ticks or units:=degrees"
            )
        if self._is_set and (self._known, self._evident) == (TICKS, DEGREES):
            return "the positions look like degrees; if they are, set units:=degrees"
        return ""

    def refusal(self, positions: Iterable[float]) -> str:
        """Record one sample, and return why it conflicts with the stream's unit, or "" if it does not."""
        self._evident = _evident_unit(positions) or self._evident
        self._known = self._known or self._evident
        # A publisher that averages ticks sends fractions, so a setting of ticks is always trusted.
        if self._evident == self._known or (self._is_set and self._known == TICKS):
            return ""
        if self._is_set:
            return "its positions are too large for degrees; set units:=ticks"
        return (
            f"its positions look like {self._evident}, but earlier ones were in {self._known}; "
            "look for a second publisher, or restart the twin, with units:= if need be"
        )
