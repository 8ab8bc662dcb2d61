"""What the first two stages know of the robot when IK runs in another process."""

from rclpy.node import Node
from std_msgs.msg import UInt32

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.control.frames import Frames
from aim_teleop_ros.control.joint_feed import JointFeed
from aim_teleop_ros.control.status import Status
from aim_teleop_ros.control.tick_input import merged
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.ros.common import spinning
from aim_teleop_ros.ros.common.joint_inbox import JointInbox
from aim_teleop_ros.ros.common.stop_services import STOPS_TOPIC
from aim_teleop_ros.ros.common.tf_lookup import TfLookup
from aim_teleop_ros.ros.conversions import status_from_message


class RemoteRobot:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._kinematics, self._feed = Kinematics(robot), JointFeed(robot)
        self._inbox = JointInbox(node, robot)
        self._message: TeleopStatus | None = None
        self.frames = Frames(robot, self._kinematics, TfLookup(node, robot))
        node.create_subscription(TeleopStatus, "teleop/status", self._remember, 1)
        self.service_stops = 0
        node.create_subscription(UInt32, STOPS_TOPIC, self._count_stops, spinning.LATCHED)

    def _count_stops(self, count: UInt32) -> None:
        self.service_stops = count.data

    def _remember(self, message: TeleopStatus) -> None:
        self._message = message

    def update(self, now: float) -> None:
        """Bring `frames` up to date."""
        self._feed.update(self._feed.usable(merged(self._inbox.take())), now)
        self._feed.pose_body(self._kinematics)

    def status(self) -> Status:
        message = self._message
        return status_from_message(message) if message and self._feed.complete else Status()
