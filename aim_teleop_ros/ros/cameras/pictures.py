"""The cameras' newest pictures, for a policy's sender that runs beside the stack."""

import os
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.jpeg import Shot
from aim_teleop_ros.ros.middleware import rclpy_internals, socket_buffers, spinning


class Pictures:
    """Returns a camera's newest picture, from its compressed topic under `$ROS_NAMESPACE`."""

    def __init__(self) -> None:
        spinning.init()
        name, namespace = f"_policy_{os.getpid()}", os.environ.get("ROS_NAMESPACE", "")
        self._node = Node(name, namespace=namespace, start_parameter_services=False)
        socket_buffers.enlarge()
        self._sources: dict[str, Any] = {}
        self._shots: dict[str, Shot] = {}

    def __call__(self, camera: str) -> np.ndarray | None:
        if camera not in self._sources:
            self._sources[camera] = self._node.create_subscription(
                CompressedImage,
                topics.compressed(camera),
                print,
                spinning.any_reliability(1),
                raw=True,
            )
        if taken := rclpy_internals.take_unread(self._sources[camera]):
            age = max(0.0, time.time() - (taken[1]["received_timestamp"] / 1e9 or time.time()))
            data = bytes(deserialize_message(taken[0], CompressedImage).data)
            self._shots[camera] = Shot(data, time.monotonic() - age)
        return self._shots[camera].picture() if camera in self._shots else None
