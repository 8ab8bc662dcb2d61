"""The interface of a camera source, and the topics on which a source publishes its own pictures."""

import array
from typing import Any, Protocol

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from aim_teleop_ros.bags import jpeg, topics
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.scene import cameras


class CameraSource(Protocol):
    """Puts the pictures of one or more cameras on their standard topics."""

    period: float  # s between two calls of `poll`

    def poll(self) -> None:
        """Publish any new pictures, or follow a change in where they come from."""


def compressed_message(header: Header, picture: np.ndarray) -> CompressedImage:
    """Return the RGB `picture` as a JPEG message with that `header`."""
    return CompressedImage(
        header=header, format=jpeg.FORMAT, data=array.array("B", jpeg.encode(picture))
    )


class CameraTopics:
    """The raw, compressed and camera_info topics of one `camera`."""

    def __init__(self, node: Node, camera: Camera) -> None:
        self.name = camera.name
        self._frame = spinning.frame_prefix(node) + cameras.optical_frame(camera)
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
