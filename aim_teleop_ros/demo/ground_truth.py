"""Measures the robot from its joint states, and formats the tour's results."""

import math
import statistics
from collections.abc import Callable, Mapping

from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot


class JointGroundTruth:
    """Implements the tour's `GroundTruth`. `positions` returns the measured joint positions."""

    def __init__(self, robot: Robot, positions: Callable[[], Mapping[str, float]]) -> None:
        self._robot, self._positions = robot, positions

    def tool(self, arm_id: str) -> Pose:
        return self._robot.urdf.pose_of(self._robot.arms[arm_id].tool, self._positions())

    def grip(self, arm_id: str) -> float | None:
        gripper = self._robot.arms[arm_id].gripper
        return gripper.grip(self._positions()[gripper.joints[0]]) if gripper else None

    def can_turn(self, arm_id: str) -> bool:
        return len(self._robot.arms[arm_id].joints) >= 6


def tour_report(tour: Tour, latencies: list[float]) -> list[str]:
    rms = math.sqrt(statistics.fmean(error**2 for error in tour.moving_errors))
    position, orientation = map(max, zip(*tour.final_errors, strict=True))
    lines = [
        f"tracking error on the circle: {1e3 * rms:.1f} mm rms, {1e3 * max(tour.moving_errors):.1f} mm"
        " at most (hand to simulated tool: the lag of the filter and of the drives)",
        f"tracking error at rest:       {1e3 * position:.3f} mm, {math.degrees(orientation):.3f} degrees",
    ]
    if latencies:
        slow = sorted(latencies)[int(0.99 * (len(latencies) - 1))]
        lines.append(
            f"latency:                      {1e3 * statistics.median(latencies):.2f} ms median,"
            f" {1e3 * slow:.2f} ms p99 (datagram read to /joint_command published)"
        )
    return lines
