"""What the first two stages know of the robot when IK runs in another process."""

from rclpy.node import Node

from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.control.tick.inputs import merged
from aim_teleop_ros.link.answers import Drives
from aim_teleop_ros.link.engagement import Interruptions
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.ros.backends.joint_inbox import JointInbox
from aim_teleop_ros.ros.middleware.tf_lookup import TfLookup
from aim_teleop_ros.ros.stages import stage_topics
from aim_teleop_ros.ros.stages.stage_topics import SentStatus


class RemoteRobot:
    """Stands in for the supervisor and the status, from what `arm_ik` last sent."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self._kinematics, self.feed = Kinematics(robot), JointFeed(robot)
        self._inbox = JointInbox(node, robot)
        self._status, self.interruptions = Status(), Interruptions()
        self.drives: Drives | None = None
        self.frames = Frames(robot, self._kinematics, TfLookup(node, robot))
        stage_topics.subscribe(node, "teleop/status", SentStatus, self._remember, 1)

    def _remember(self, message: SentStatus) -> None:
        self.interruptions, self._status = message.interruptions, message.status
        self.drives = message.drives

    def update(self, now: float) -> None:
        """Bring `frames` up to date."""
        self.feed.update(self.feed.usable(merged(self._inbox.take())), now)
        self.feed.pose_body(self._kinematics)

    @property
    def state(self) -> str:
        return self._status.state

    def status(self) -> Status:
        return self._status if self.feed.complete else Status()
