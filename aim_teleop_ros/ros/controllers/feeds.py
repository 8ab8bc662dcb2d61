"""One class for each kind of controller. A feed lasts for as long as its controller stays active."""

import array
from collections.abc import Mapping, Sequence
from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

_GRIP_DEADBAND = 0.05  # of its stroke, while it moves; each goal pre-empts the last, and is logged


class Feed:
    """`joints` are the controller's own, in its order."""

    def __init__(self) -> None:
        self.joints: Sequence[str] = ()

    def restart(self, joints: Sequence[str]) -> None:
        """The controller has forgotten whatever it was sent."""
        self.joints = joints

    def is_heard(self) -> bool:
        raise NotImplementedError

    def send(self, positions: Mapping[str, float]) -> None:
        """From the control thread, in each tick that has a command."""
        raise NotImplementedError

    def flush(self) -> None:
        """From the ROS thread, many times a second."""


class Forward(Feed):
    """No names travel, so only the order says which joint a value is for."""

    def __init__(self, node: Node, name: str) -> None:
        super().__init__()
        self._publisher = node.create_publisher(Float64MultiArray, f"{name}/commands", 1)
        self._message = Float64MultiArray()

    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, positions: Mapping[str, float]) -> None:
        self._message.data = array.array("d", [positions[joint] for joint in self.joints])
        self._publisher.publish(self._message)


class Trajectory(Feed):
    """One point, with no stamp and no velocity: that needs no shared clock, and no setting."""

    def __init__(self, node: Node, name: str, seconds: float) -> None:
        super().__init__()
        self._publisher = node.create_publisher(JointTrajectory, f"{name}/joint_trajectory", 1)
        self._point = JointTrajectoryPoint(time_from_start=Duration(seconds=seconds).to_msg())
        self._message = JointTrajectory(points=[self._point])

    def restart(self, joints: Sequence[str]) -> None:
        super().restart(joints)
        self._message.joint_names, self._point.positions = list(joints), array.array("d")

    def is_heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, positions: Mapping[str, float]) -> None:
        # Each message may start afresh from the measured joints, so a repeat would let the arm sag.
        values = array.array("d", [positions[joint] for joint in self.joints])
        if values != self._point.positions:
            self._point.positions = values
            self._publisher.publish(self._message)


class Gripper(Feed):
    """A goal that ends aborted is no fault: so does every grasp, unless stalling is allowed."""

    def __init__(self, node: Node, name: str, is_parallel: bool) -> None:
        super().__init__()
        self._kind: Any = ParallelGripperCommand if is_parallel else GripperCommand
        self._client = ActionClient(node, self._kind, f"{name}/gripper_cmd")
        self.stroke, self.effort = 0.0, 0.0  # of its joint; 0 N is the controller's own limit
        self._wanted: float | None = None  # since the last flush
        self._before: float | None = None
        self._sent: float | None = None

    def restart(self, joints: Sequence[str]) -> None:
        super().restart(joints)
        self._wanted = self._sent = None

    def is_heard(self) -> bool:
        return bool(self._client.server_is_ready())

    def send(self, positions: Mapping[str, float]) -> None:
        self._wanted = positions[self.joints[0]]

    def flush(self) -> None:
        wanted, before, self._wanted = self._wanted, self._before, None
        if wanted is None:
            return
        self._before, is_slow = wanted, abs(wanted - (before or 0.0)) < 1e-3 * self.stroke
        deadband = (1e-3 if is_slow else _GRIP_DEADBAND) * self.stroke
        if self._sent is None or abs(wanted - self._sent) > deadband:
            goal, self._sent = self._kind.Goal(), wanted
            if self._kind is GripperCommand:
                goal.command.position, goal.command.max_effort = wanted, self.effort
            else:
                goal.command.name, goal.command.position = list(self.joints), [wanted]
            self._client.send_goal_async(goal)
