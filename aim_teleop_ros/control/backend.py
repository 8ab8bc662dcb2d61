"""The interface between control and whatever moves the robot."""

from collections.abc import Sequence
from typing import Protocol

from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.link.terms import Remark
from aim_teleop_ros.parameters import Parameters


class Backend(Protocol):
    """A robot back end. The control thread calls these methods in order, in each tick."""

    def limit(self, parameters: Parameters) -> Parameters:
        """Return `parameters`, with any limit lowered to what the robot allows at present."""

    def read(self, now: float) -> TickContext:
        """Return the joint states that have arrived by `now`, and who else uses the robot."""

    def write(self, output: TickOutput, now: float) -> None:
        """Send the command of the tick at `now`. It is also called for a tick with no command."""

    def remarks(self) -> Sequence[Remark]:
        """Return what the operator should know, although it does not pause the commands."""
