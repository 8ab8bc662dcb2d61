"""The camera source that draws the robot and the scene from the joint states and tf."""

import math
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.ros.cameras.source import CameraTopics, lens_of
from aim_teleop_ros.ros.middleware import rclpy_internals, spinning
from aim_teleop_ros.scene import cameras
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.sim.mujoco.rendering import Renderer

_DEPTH = 32


def _unread(subscription: Any) -> list[bytes]:
    taken = iter(partial(rclpy_internals.take_unread, subscription), None)
    return [each[0] for each, _ in zip(taken, range(_DEPTH), strict=False) if each]


class DrawnCameras:
    """Draws the `chosen` cameras while somebody listens. A picture has the stamp of its joint state."""

    period = 1.0 / cameras.RATE

    def __init__(self, node: Node, robot: Robot, scene: Scene, chosen: tuple[Camera, ...]) -> None:
        self._robot, self._renderer = robot, Renderer(robot, scene, chosen)
        self._outputs = [CameraTopics(node, each.name, lens_of(each)) for each in chosen]
        self._inputs, qos = spinning.polled_node(node), spinning.any_reliability(_DEPTH)
        self._states, self._tf = (
            self._inputs.create_subscription(kind, topic, print, qos, raw=True)
            for kind, topic in ((JointState, "joint_states"), (TFMessage, "/tf"))
        )
        self._parts = PartsOnTf(scene.part_names, spinning.frame_prefix(node))
        self._joints: dict[str, float] = {}
        node.get_logger().info(f"drawing {', '.join(each.name for each in chosen)}")

    def poll(self) -> None:
        heard, moves = _unread(self._states), _unread(self._tf)
        if not heard or not (wanted := [each for each in self._outputs if each.is_heard()]):
            return
        stamp, found = None, dict[str, float]()
        for state in (deserialize_message(data, JointState) for data in reversed(heard)):
            stamp = stamp or state.header.stamp
            found = dict(zip(state.name, state.position, strict=False)) | found
            if found.keys() >= {*self._robot.needed_joints}:
                break
        self._joints |= {name: value for name, value in found.items() if math.isfinite(value)}
        for data in moves:
            self._parts.hear(data)
        self._renderer.place(self._joints, self._parts.poses())
        for each in wanted:
            each.publish(self._renderer.picture(each.name), stamp)
