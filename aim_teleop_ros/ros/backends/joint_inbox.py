"""`/joint_states`, gathered on the ROS thread for the control thread."""

import time
from collections import deque

from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.control.tick.inputs import JointReport
from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.middleware import spinning


class JointInbox:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._known = set(robot.urdf.joints)
        self._reports: deque[JointReport] = deque(maxlen=256)
        self._log = node.get_logger()
        self._subscription = node.create_subscription(
            JointState, "joint_states", self._receive, spinning.any_reliability(10)
        )

    def _receive(self, state: JointState) -> None:
        if len(state.name) != len(state.position):
            problem = f"{len(state.name)} names but {len(state.position)} positions"
            self._log.warning(f"ignored a JointState with {problem}", throttle_duration_sec=5.0)
            return
        positions = {
            name: value
            for name, value in zip(state.name, state.position, strict=True)
            if name in self._known
        }
        if positions:
            self._reports.append(JointReport(time.monotonic(), positions, stamp_of(state)))

    def take(self) -> tuple[JointReport, ...]:
        """The messages since the last call."""
        return tuple([self._reports.popleft() for _ in range(len(self._reports))])

    def publishers(self) -> int:
        return int(self._subscription.get_publisher_count())
