"""How `use_sim_time` scales motion, so that the limits hold in the simulator's time."""

import time

from rclpy.node import Node

from aim_teleop_ros.control.tick.timing import RealTimeFactor


class SimTime:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._factor = RealTimeFactor() if node.get_parameter("use_sim_time").value else None

    def nanoseconds(self) -> int:
        """Return the node's time. Without a simulated clock it reads the system's, which is far quicker."""
        return int(self._clock.now().nanoseconds) if self._factor else time.time_ns()

    def scale(self, now: float) -> float:
        return self._factor.update(self.nanoseconds() * 1e-9, now) if self._factor else 1.0
