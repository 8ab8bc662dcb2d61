"""The emergency stop's latch."""

from aim_teleop_ros.link.targets import Targets


class StopLatch:
    def __init__(self) -> None:
        self.latched = False
        self.asserted = False  # by some sender, now
        self._counts = (0, 0)

    def update(self, targets: Targets | None, stop: bool, clear: bool) -> None:
        """Update the latch from `targets`, and from a `stop` or `clear` by service. A stop beats a clear."""
        if targets:
            before, self._counts = self._counts, (targets.estop_count, targets.clear_count)
            stop |= self._counts[0] != before[0]
            clear |= self._counts[1] != before[1]
            self.asserted = targets.estop
        self.latched = stop or self.asserted or (self.latched and not clear)
