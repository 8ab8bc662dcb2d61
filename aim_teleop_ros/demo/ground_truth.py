"""Measures the robot's actual state from its joints, independently of what the receiver reports."""

from collections.abc import Callable, Mapping

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot


class JointGroundTruth:
    """Locates the tools and the fingers. `positions` returns the measured joint positions."""

    def __init__(self, robot: Robot, positions: Callable[[], Mapping[str, float]]) -> None:
        self._robot, self._positions = robot, positions

    def tool(self, arm_id: str) -> Pose:
        return self._robot.urdf.pose_of(self._robot.arms[arm_id].tool, self._positions())

    def grip(self, arm_id: str) -> float | None:
        """Return the measured grip, from 0 (closed) to 1 (open), or None if there is no gripper."""
        gripper = self._robot.arms[arm_id].gripper
        return gripper.grip(self._positions()[gripper.joints[0]]) if gripper else None

    def can_turn(self, arm_id: str) -> bool:
        """Return whether the arm has the six joints that are needed to follow an orientation."""
        return len(self._robot.arms[arm_id].joints) >= 6
