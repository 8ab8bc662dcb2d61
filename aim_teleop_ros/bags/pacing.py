"""Paces a replay, so that each recorded message is sent again at the right time."""

from aim_teleop_ros.errors import TeleopError

SLOWEST, FASTEST = 0.1, 10.0
_LATE = 0.05  # s


def parse_rate(text: str, name: str) -> float:
    """Return `text` as a replay rate. Raises `TeleopError`, quoting the option `name`, if it is not valid."""
    try:
        if SLOWEST <= (rate := float(text)) <= FASTEST:
            return rate
    except ValueError:
        pass
    raise TeleopError(
        f"{name}{text} is not valid; expected a number from {SLOWEST:g} to {FASTEST:g}"
    )


class Pacer:
    """Times a replay. After a stall the rest comes later, so nothing is dropped or sent in a burst."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._recorded: int | None = None
        self._due = 0.0

    def wait(self, recorded: int, now: float) -> float:
        """Return the seconds from `now` until the message that was recorded at `recorded` ns is due."""
        if self._recorded is None:
            self._due = now
        else:
            self._due += max(0, recorded - self._recorded) * 1e-9 / self._rate
        self._recorded = recorded
        if self._due < now - _LATE:
            self._due = now
        return max(0.0, self._due - now)
