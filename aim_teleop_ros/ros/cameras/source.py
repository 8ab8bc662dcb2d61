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


def compressed_message(header: Header, data: bytes) -> CompressedImage:
    """Return the JPEG `data` as a message with that `header`."""
    return CompressedImage(header=header, format=jpeg.FORMAT, data=array.array("B", data))


def lens_of(camera: Camera) -> CameraInfo:
    """Return the intrinsics with which `camera` is drawn."""
    (width, height), f = camera.size, cameras.focal_length(camera)
    x, y = (width - 1) / 2, (height - 1) / 2
    lens = CameraInfo(distortion_model="plumb_bob", d=[0.0] * 5)
    lens.k, lens.r = [f, 0.0, x, 0.0, f, y, 0.0, 0.0, 1.0], np.eye(3).ravel()
    lens.p = [f, 0.0, x, 0.0, 0.0, f, y, 0.0, 0.0, 0.0, 1.0, 0.0]
    return lens


class CameraTopics:
    """The raw, compressed and camera_info topics of the camera `name`."""

    def __init__(self, node: Node, name: str, lens: CameraInfo) -> None:
        self.name, self._lens = name, lens
        self._frame = spinning.frame_prefix(node) + cameras.optical_frame(name)
        self._raw = node.create_publisher(Image, topics.raw(name), 2)
        self._jpeg = node.create_publisher(CompressedImage, topics.compressed(name), 10)
        self._info = node.create_publisher(CameraInfo, f"cameras/{name}/camera_info", 10)

    def is_heard(self) -> bool:
        return any(each.get_subscription_count() for each in (self._raw, self._jpeg, self._info))

    def publish(self, picture: np.ndarray | bytes, stamp: Any) -> None:
        """Publish RGB pixels or a JPEG. It is converted only for a topic that has a subscriber."""
        self._lens.header = header = Header(stamp=stamp, frame_id=self._frame)
        size = jpeg.size_of(picture) if isinstance(picture, bytes) else picture.shape[1::-1]
        self._lens.width, self._lens.height = width, height = size or (0, 0)
        if self._jpeg.get_subscription_count():
            data = picture if isinstance(picture, bytes) else jpeg.encode(picture)
            self._jpeg.publish(compressed_message(header, data))
        if self._raw.get_subscription_count():
            pixels = jpeg.decode(picture) if isinstance(picture, bytes) else picture
            image = Image(
                header=header, height=height, width=width, encoding="rgb8", step=3 * width
            )
            image.data = array.array("B", pixels.tobytes())
            self._raw.publish(image)
        self._info.publish(self._lens)
