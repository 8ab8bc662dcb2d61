"""Keeping two arms that work at once out of each other's way: each has its own side of a line."""

SIDES = {"L": 1.0, "R": -1.0}  # the sign of y
OTHER = {"L": "R", "R": "L"}


class Lanes:
    """An arm's edge is how far it keeps to its own side of y = 0, which is less than 0 across that."""

    def __init__(self) -> None:
        self.held = dict.fromkeys(SIDES, 0.0)
        self._wanted: dict[str, float] = {}  # in the order of asking

    def take(self, arm: str, edge: float) -> bool:
        """Whether the arm may come that far in now. If not, it is in the queue."""
        if edge < self.held[arm]:
            self._wanted[arm] = edge
            if edge < max(-self.held[OTHER[arm]], self.must_keep(arm)):
                return False
            self.held[arm] = edge
        self._wanted.pop(arm, None)
        return True

    def must_keep(self, arm: str) -> float:
        """The edge that would let the other arm in, if that has asked first."""
        first = next(iter(self._wanted), arm)
        return -1.0 if first == arm else -self._wanted[first]

    def withdraw(self, arm: str) -> None:
        self._wanted.pop(arm, None)
