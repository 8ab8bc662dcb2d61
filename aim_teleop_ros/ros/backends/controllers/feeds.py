"""One class for each kind of controller. Each sends commands and notices another node's commands."""

import array
import math
import time
import uuid
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from unique_identifier_msgs.msg import UUID

from aim_teleop_ros.control.controllers.checks import Settings
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.backends.command_topic import CONFLICT_LAPSES_AFTER, WatchedPublisher
from aim_teleop_ros.ros.middleware import spinning

_GRIP_DEADBAND = 0.05  # of its stroke, while it moves; each goal pre-empts the last, and is logged
_UNDER_WAY = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class Feed:
    """Sends positions to one controller, in the order of `settings.joints`."""

    def __init__(self) -> None:
        self.settings = Settings(())

    def restart(self, settings: Settings) -> None:
        """Start afresh for a controller that has just been activated."""
        self.settings = settings

    def is_heard(self) -> bool:
        raise NotImplementedError

    def conflict(self, now: float) -> str:
        """Describe another node's recent command to this controller; empty if there is none."""
        raise NotImplementedError

    def send(self, positions: Sequence[float]) -> None:
        """Send `positions`. The control thread calls this in each tick that has a command."""
        raise NotImplementedError

    def flush(self) -> None:
        """Send anything that has been held back. The ROS thread calls this many times a second."""


class _OtherGoals:
    """Watches an action's status topic for goals that another node has sent."""

    def __init__(self, node: Node, action: str) -> None:
        self._action, self._heard, self._is_under_way = action, -math.inf, False
        self._own: deque[bytes] = deque(maxlen=500)
        self._subscription = node.create_subscription(
            GoalStatusArray, f"{action}/_action/status", self._hear, spinning.LATCHED
        )

    def new_id(self) -> UUID:
        """Return an id for a goal of our own."""
        self._own.appendleft(uuid.uuid4().bytes)
        return UUID(uuid=list(self._own[0]))

    def conflict(self, now: float) -> str:
        if self._is_under_way and not self._subscription.get_publisher_count():
            self._is_under_way = False  # The controller has gone, and so cannot end that goal.
        if self._is_under_way or now - self._heard < CONFLICT_LAPSES_AFTER:
            return f"another node commands these joints (a goal on {self._action}); let it finish"
        return ""

    def _hear(self, statuses: GoalStatusArray) -> None:
        self._is_under_way = any(
            each.status in _UNDER_WAY and bytes(each.goal_info.goal_id.uuid) not in self._own
            for each in statuses.status_list
        )
        if self._is_under_way:
            self._heard = time.monotonic()


class _Stream(Feed):
    """A controller that takes its commands on a topic."""

    def __init__(self, node: Node, kind: Any, topic: str) -> None:
        super().__init__()
        self._publisher = WatchedPublisher(node, kind, topic, 1, self._identity, True)

    def _identity(self, message: Any) -> Hashable:
        raise NotImplementedError

    def is_heard(self) -> bool:
        return bool(self._publisher.listeners())

    def conflict(self, now: float) -> str:
        return self._publisher.conflict(now)


class Forward(_Stream):
    """Feeds a forward position controller, whose message gives the joints by order and not by name."""

    def __init__(self, node: Node, name: str) -> None:
        super().__init__(node, Float64MultiArray, f"{name}/commands")
        self._message = Float64MultiArray()

    def _identity(self, message: Float64MultiArray) -> Hashable:
        return message.data.tobytes()

    def send(self, positions: Sequence[float]) -> None:
        self._message.data = array.array("d", positions)
        self._publisher.publish(self._message)


class Trajectory(_Stream):
    """Feeds a trajectory controller single points with no stamp or velocity, so no shared clock is needed."""

    def __init__(self, node: Node, name: str, seconds: float) -> None:
        super().__init__(node, JointTrajectory, f"{name}/joint_trajectory")
        self._goals = _OtherGoals(node, f"{name}/follow_joint_trajectory")
        self._point = JointTrajectoryPoint(time_from_start=Duration(seconds=seconds).to_msg())
        self._message = JointTrajectory(points=[self._point])

    def _identity(self, message: JointTrajectory) -> Hashable:
        return tuple(point.positions.tobytes() for point in message.points)

    def restart(self, settings: Settings) -> None:
        super().restart(settings)
        self._message.joint_names, self._point.positions = list(settings.joints), array.array("d")

    def conflict(self, now: float) -> str:
        return super().conflict(now) or self._goals.conflict(now)

    def send(self, positions: Sequence[float]) -> None:
        # Each message may start afresh from the measured joints, so a repeat would let the arm sag.
        if (values := array.array("d", positions)) != self._point.positions:
            self._point.positions = values
            self._publisher.publish(self._message)


class Gripper(Feed):
    """Feeds a gripper action controller. An aborted goal is no fault, since a grasp usually ends that way."""

    def __init__(self, node: Node, name: str, robot: Robot, is_parallel: bool) -> None:
        super().__init__()
        self._kind: Any = ParallelGripperCommand if is_parallel else GripperCommand
        self._client = ActionClient(node, self._kind, f"{name}/gripper_cmd")
        self._goals = _OtherGoals(node, f"{name}/gripper_cmd")
        grippers = [arm.gripper for arm in robot.arms.values() if arm.gripper]
        self._strokes = {j: abs(each.open - each.closed) for each in grippers for j in each.joints}
        self._wanted: float | None = None  # since the last flush
        self._before: float | None = None
        self._sent: float | None = None

    def restart(self, settings: Settings) -> None:
        super().restart(settings)
        self._wanted = self._sent = None

    def is_heard(self) -> bool:
        return bool(self._client.server_is_ready())

    def conflict(self, now: float) -> str:
        if conflict := self._goals.conflict(now):
            self._wanted = self._sent = None
        return conflict

    def send(self, positions: Sequence[float]) -> None:
        self._wanted = positions[0]

    def flush(self) -> None:
        wanted, before, self._wanted = self._wanted, self._before, None
        if wanted is None:
            return
        stroke, self._before = self._strokes[self.settings.joints[0]], wanted
        is_steady = before is not None and abs(wanted - before) < 1e-3 * stroke
        deadband = (1e-3 if is_steady else _GRIP_DEADBAND) * stroke
        if self._sent is None or abs(wanted - self._sent) > deadband:
            self._sent = wanted
            self._client.send_goal_async(self._goal(wanted), goal_uuid=self._goals.new_id())

    def _goal(self, position: float) -> Any:
        goal, effort = self._kind.Goal(), self.settings.effort
        if self._kind is GripperCommand:
            goal.command.position, goal.command.max_effort = position, effort
        else:
            goal.command.name, goal.command.position = list(self.settings.joints), [position]
            goal.command.effort = [effort] if effort else []
        return goal
