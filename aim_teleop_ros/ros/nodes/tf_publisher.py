"""`/robot_description` and tf for every link, where robot_state_publisher is not installed.

It takes the same parameters as that node: `robot_description`, which may be set again, and
`frame_prefix`.
"""

import math

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot.urdf import Joint, parse_urdf
from aim_teleop_ros.ros.conversions import transform_message
from aim_teleop_ros.ros.middleware import spinning

RATE = 30.0  # Hz


class TfPublisher(Node):
    def __init__(self) -> None:
        super().__init__("robot_state_publisher")
        description = spinning.setting(
            self, "robot_description", "", "The robot's URDF, as text", live=True
        )
        self._prefix = spinning.setting(
            self, "frame_prefix", "", "Text to put before the name of every frame"
        )
        self._stamp = None  # of positions that are not yet published
        self._broadcaster = TransformBroadcaster(self)
        self._static = StaticTransformBroadcaster(self)
        self._description = self.create_publisher(String, "robot_description", spinning.LATCHED)
        self._describe(description)
        self.add_on_set_parameters_callback(self._on_set)
        self.create_subscription(
            JointState, "joint_states", self._remember, spinning.any_reliability(10)
        )
        spinning.steady_timer(self, 1.0 / RATE, self._publish)

    def _describe(self, description: str) -> None:
        joints = parse_urdf(description).joints.values()
        self._moving = [joint for joint in joints if joint.moves]
        # A joint that nobody reports, such as a wheel, is still shown, so that every link has tf.
        self._positions = {
            joint.name: (joint.lower + joint.upper) / 2.0
            for joint in self._moving
            if not joint.lower <= 0.0 <= joint.upper and joint.mimic is None
        }
        now = self.get_clock().now().to_msg()
        self._static.sendTransform([self._transform(j, now) for j in joints if not j.moves])
        self._description.publish(String(data=description))

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for each in parameters:
                if each.name == "robot_description":
                    self._describe(each.value)
        except TeleopError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _transform(self, joint: Joint, stamp: object) -> object:
        pose = joint.parent_from_child(self._positions)
        return transform_message(
            self._prefix + joint.parent, self._prefix + joint.child, pose, stamp
        )

    def _remember(self, state: JointState) -> None:
        pairs = zip(state.name, state.position, strict=False)
        self._positions.update((name, value) for name, value in pairs if math.isfinite(value))
        stamp = state.header.stamp
        self._stamp = stamp if stamp.sec or stamp.nanosec else self.get_clock().now().to_msg()

    def _publish(self) -> None:
        stamp, self._stamp = self._stamp, None
        if stamp is not None:
            self._broadcaster.sendTransform([self._transform(j, stamp) for j in self._moving])


def main() -> None:
    spinning.init()
    spinning.spin(TfPublisher())
