"""`/joint_states`, gathered on the ROS thread for the control thread."""

import threading

from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.nodes.parts import spinning
from aim_teleop_ros.robot import Robot

_JUMP_BACK = 0.5  # s by which stamps must go back to mean that the simulator was reset


class JointInbox:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._known = set(robot.urdf.joints)
        self._first_joint = robot.arm_joints[0]
        self._positions: dict[str, float] = {}
        self._restart = False
        self._stamp = 0.0
        self._lock = threading.Lock()
        self._log = node.get_logger()
        node.create_subscription(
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
        with self._lock:
            # Only one publisher's stamps are compared, as several may have different clocks.
            if self._first_joint in positions:
                stamp = stamp_of(state)
                if stamp < self._stamp - _JUMP_BACK:
                    self._restart, self._positions = True, {}
                self._stamp = stamp
            self._positions.update(positions)

    def take(self) -> tuple[dict[str, float], bool]:
        """The positions reported since the last call, and whether time has jumped back."""
        with self._lock:
            taken = self._positions, self._restart
            self._positions, self._restart = {}, False
        return taken
