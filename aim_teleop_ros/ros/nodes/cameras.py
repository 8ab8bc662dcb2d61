"""The `cameras` node, which runs the camera sources that its parameters call for."""

import json
import os
from functools import partial

import msgspec
from rclpy.node import Node
from tf2_ros import StaticTransformBroadcaster

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.cameras.device import DeviceCamera
from aim_teleop_ros.ros.cameras.relay import CameraRelay
from aim_teleop_ros.ros.cameras.source import CameraSource
from aim_teleop_ros.ros.conversions import transform_message
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.scene import cameras
from aim_teleop_ros.scene.devices import Device
from aim_teleop_ros.scene.loading import load_scene


def _sources(node: Node) -> list[CameraSource]:
    setting, prefix = partial(spinning.setting, node), spinning.frame_prefix(node)
    external = setting("external", "{}", "Each real camera's topic by its name, as JSON")
    devices = setting("devices", "[]", "Each device's camera, path and size, as JSON")
    real: list[CameraSource] = [CameraRelay(node, *each) for each in json.loads(external).items()]
    real += [DeviceCamera(node, each) for each in msgspec.json.decode(devices, type=list[Device])]
    if real:  # We do not know their lenses and frames.
        return real
    robot = load_robot(setting("robot", "r1", "The robot: a profile's name or path"))
    scene = load_scene(setting("scene", "", "The scene's name or path"), robot)
    chosen, now = cameras.cameras_of(robot, scene), node.get_clock().now().to_msg()
    StaticTransformBroadcaster(node).sendTransform(
        [
            transform_message(
                prefix + each.frame,
                prefix + cameras.optical_frame(each.name),
                cameras.link_from_optical(each),
                now,
            )
            for each in chosen
        ]
    )
    if not setting("draws", True, "Whether to draw them, rather than compress a simulator's own"):
        return [CameraRelay(node, each.name) for each in chosen]
    from aim_teleop_ros.ros.cameras.drawn import DrawnCameras  # Only this source needs OpenGL.

    return [DrawnCameras(node, robot, scene, chosen)]


def main() -> None:
    os.nice(5)  # Control comes first.
    spinning.init()
    node = Node("cameras")
    for source in _sources(node):
        spinning.steady_timer(node, source.period, source.poll)
    spinning.spin(node)
