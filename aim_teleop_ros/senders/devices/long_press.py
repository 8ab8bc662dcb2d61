"""A button with two actions: one for a tap, and one for a long press."""

import math


class LongPress:
    """Tells a tap from a press that lasts `seconds`. Each press counts as only one of the two."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._since = seconds, math.inf

    def press(self, now: float) -> None:
        self._since = now

    def cancel(self) -> None:
        self._since = math.inf

    def let_go(self) -> bool:
        """Return whether the press was a tap."""
        since, self._since = self._since, math.inf
        return since < math.inf

    def has_lasted(self, now: float) -> bool:
        """Return True once, when the press has become a long one. Call this while the button is down."""
        if is_long := now - self._since >= self._seconds:
            self.cancel()
        return is_long
