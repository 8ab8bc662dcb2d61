"""The `cameras` node draws each camera from the joint states and tf, or relays a camera's own topic.

A drawn picture has the stamp of the joint state that it shows. Nothing is drawn while nobody listens.
"""

import array
import json
import math
import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_ros import StaticTransformBroadcaster

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.ros.cameras.relay import CameraRelay, compressed_message
from aim_teleop_ros.ros.conversions import transform_message
from aim_teleop_ros.ros.middleware import rclpy_internals, spinning
from aim_teleop_ros.scene import cameras
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.senders.pacing import cycles

_DEPTH = 32


def _unread(subscription: Any) -> list[bytes]:
    taken = iter(partial(rclpy_internals.take_unread, subscription), None)
    return [each[0] for each, _ in zip(taken, range(_DEPTH), strict=False) if each]


def _subscribe(node: Node, kind: Any, topic: str, depth: int = _DEPTH) -> Any:
    return node.create_subscription(kind, topic, print, spinning.any_reliability(depth), raw=True)


class _Topics:
    def __init__(self, node: Node, camera: Camera) -> None:
        self.name, self._frame = (
            camera.name,
            spinning.frame_prefix(node) + cameras.optical_frame(camera),
        )
        self._raw = node.create_publisher(Image, topics.raw(camera.name), 2)
        self._jpeg = node.create_publisher(CompressedImage, topics.compressed(camera.name), 10)
        self._info = node.create_publisher(CameraInfo, f"cameras/{camera.name}/camera_info", 10)
        (width, height), f = camera.size, cameras.focal_length(camera)
        x, y = (width - 1) / 2, (height - 1) / 2
        self._lens = CameraInfo(
            width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5
        )
        self._lens.k, self._lens.r = [f, 0.0, x, 0.0, f, y, 0.0, 0.0, 1.0], np.eye(3).ravel()
        self._lens.p = [f, 0.0, x, 0.0, 0.0, f, y, 0.0, 0.0, 0.0, 1.0, 0.0]

    def is_heard(self) -> bool:
        return any(each.get_subscription_count() for each in (self._raw, self._jpeg, self._info))

    def publish(self, picture: np.ndarray, stamp: Any) -> None:
        self._lens.header = header = Header(stamp=stamp, frame_id=self._frame)
        if self._jpeg.get_subscription_count():
            self._jpeg.publish(compressed_message(header, picture))
        if self._raw.get_subscription_count():
            height, width, _ = picture.shape
            image = Image(
                header=header, height=height, width=width, encoding="rgb8", step=3 * width
            )
            image.data = array.array("B", picture.tobytes())
            self._raw.publish(image)
        self._info.publish(self._lens)


def _draw(node: Node, robot: Robot, scene: Scene, chosen: tuple[Camera, ...]) -> None:
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

    renderer, outputs = Renderer(robot, scene, chosen), [_Topics(node, each) for each in chosen]
    inputs = spinning.polled_node(node)
    states, tf = (
        _subscribe(inputs, JointState, "joint_states"),
        _subscribe(inputs, TFMessage, "/tf"),
    )
    spinning.spin_in_background(node)
    parts, joints = PartsOnTf(scene.part_names, spinning.frame_prefix(node)), dict[str, float]()
    node.get_logger().info(f"drawing {', '.join(each.name for each in chosen)}")
    for _ in cycles(cameras.RATE):
        heard, moves = _unread(states), _unread(tf)
        if not heard or not (wanted := [each for each in outputs if each.is_heard()]):
            continue
        stamp, found = None, dict[str, float]()
        for state in (deserialize_message(data, JointState) for data in reversed(heard)):
            stamp = stamp or state.header.stamp
            found = dict(zip(state.name, state.position, strict=False)) | found
            if found.keys() >= {*robot.needed_joints}:
                break
        joints |= {name: value for name, value in found.items() if math.isfinite(value)}
        for data in moves:
            parts.hear(data)
        renderer.place(joints, parts.poses())
        for each in wanted:
            each.publish(renderer.picture(each.name), stamp)


def _relay(node: Node, sources: Mapping[str, str]) -> None:
    for name, topic in sources.items():
        CameraRelay(node, name, topic)
    spinning.spin(node)


def main() -> None:
    os.nice(5)  # Control comes first.
    spinning.init()
    node = Node("cameras")
    setting, prefix = partial(spinning.setting, node), spinning.frame_prefix(node)
    external = setting("external", "{}", "Each real camera's topic by its name, as JSON")
    if sources := json.loads(external):  # Their drivers know their lenses and frames; we do not.
        _relay(node, sources)
        return
    robot = load_robot(setting("robot", "r1", "The robot: a profile's name or path"))
    scene = load_scene(setting("scene", "", "The scene's name or path"), robot)
    chosen, now = cameras.cameras_of(robot, scene), node.get_clock().now().to_msg()
    StaticTransformBroadcaster(node).sendTransform(
        [
            transform_message(
                prefix + each.frame,
                prefix + cameras.optical_frame(each),
                cameras.link_from_optical(each),
                now,
            )
            for each in chosen
        ]
    )
    if setting("draws", True, "Whether to draw them, rather than compress a simulator's own"):
        _draw(node, robot, scene, chosen)
    else:
        _relay(node, {each.name: "" for each in chosen})
