"""Keeps two working arms apart, by giving each arm its own side of a movable line."""

SIDES = {"L": 1.0, "R": -1.0}  # the sign of y
OTHER = {"L": "R", "R": "L"}


class Lanes:
    """Tracks each arm's edge, which is its distance from y = 0 toward its own side, in metres."""

    def __init__(self) -> None:
        self.held = dict.fromkeys(SIDES, 0.0)
        self._wanted: dict[str, float] = {}  # in the order of asking

    def claim(self, arm: str, edge: float) -> bool:
        """Reserve the space up to `edge` for `arm` and return True, or queue the request and return False."""
        if edge < self.held[arm]:
            self._wanted[arm] = edge
            if edge < max(-self.held[OTHER[arm]], self.must_keep(arm)):
                return False
            self.held[arm] = edge
        self._wanted.pop(arm, None)
        return True

    def must_keep(self, arm: str) -> float:
        """Return the edge that `arm` must retreat to, if the other arm asked for the space first."""
        first = next(iter(self._wanted), arm)
        return -1.0 if first == arm else -self._wanted[first]
