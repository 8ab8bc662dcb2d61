"""The emergency stop's latch."""

from aim_teleop_ros.link.targets import Targets


class StopLatch:
    def __init__(self) -> None:
        self.latched = False
        self.asserted = False  # by some sender, now
        self.awaits_engage = False  # it was cleared, and the operator has not engaged since
        self.requests = 0  # for a stop, that did not come in a packet
        self._counts = (0, 0, 0)

    def update(self, targets: Targets | None, stop: bool, clear: bool) -> None:
        """`stop` and `clear` are requests that did not come in a packet. A stop beats a clear."""
        self.requests += stop
        if targets:
            counts = (targets.estop_count, targets.clear_count, targets.clutch_count)
            if counts != self._counts:
                stop |= counts[0] != self._counts[0]
                clear |= counts[1] != self._counts[1]
                self.awaits_engage &= counts[2] == self._counts[2]
                self._counts = counts
            self.asserted = targets.estop
        if stop or self.asserted:
            self.latched = True
        elif clear and self.latched:
            self.latched, self.awaits_engage = False, True
