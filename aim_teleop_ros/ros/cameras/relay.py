"""Brings a camera's own topic, raw or compressed, to the topic that the rest of the stack reads."""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from aim_teleop_ros.bags import jpeg, raw_images, topics
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.cameras.source import compressed_message
from aim_teleop_ros.ros.middleware import socket_buffers, spinning

_REMINDER = 10.0  # s
_ROOM_FOR_RAW = 4 << 20  # bytes
_KINDS = {"sensor_msgs/msg/Image": Image, topics.JPEG: CompressedImage}


class CameraRelay:
    """Follows the type and reliability of whatever publishes `source`, however late that starts.

    With no `source` it reads the camera's standard raw topic, unless the driver already publishes
    the compressed one.
    """

    period = 0.5  # s between two looks at the graph

    def __init__(self, node: Node, camera: str, source: str = "") -> None:
        self._node, self._camera, self._is_default = node, camera, not source
        self._source = node.resolve_topic_name(source or topics.raw(camera))
        self._target = node.resolve_topic_name(topics.compressed(camera))
        self._is_default |= self._source == node.resolve_topic_name(topics.raw(camera))
        self._followed: tuple[Any, bool] | None = None  # the source's type, and if it is reliable
        self._subscription: Any = None
        self._publisher: Any = None
        self._buffer = socket_buffers.enlarge()

    def poll(self) -> None:
        if self._source == self._target:
            return
        node = self._node
        sources = node.get_publishers_info_by_topic(self._source)
        kind = _KINDS.get(sources[0].topic_type) if sources else None
        if sources and not kind:
            self._complain(f"it is a {sources[0].topic_type}; expected an Image or CompressedImage")
        is_served = node.count_publishers(self._target) > bool(self._publisher)
        wanted = (kind, spinning.are_reliable(sources)) if kind else None
        if len(sources) > 1:
            self._complain("it has more than one publisher, whose pictures would mix; end one")
        if len(sources) > 1 or (is_served and self._is_default):
            wanted = None
        if wanted == self._followed:
            return
        if self._followed:
            node.destroy_subscription(self._subscription)
            node.destroy_publisher(self._publisher)
        self._followed, self._publisher = wanted, None
        if wanted:
            qos = 2 if wanted[1] else spinning.any_reliability(2)
            self._publisher = node.create_publisher(CompressedImage, self._target, 10)
            self._subscription = node.create_subscription(kind, self._source, self._pass_on, qos)
        if wanted == (Image, False) and self._buffer < _ROOM_FOR_RAW:
            node.get_logger().warning(
                f"camera {self._camera} sends raw pictures best-effort, and large ones will be lost "
                f"in a socket of {self._buffer >> 10} KiB; use its compressed topic, or run "
                f"`sudo sysctl net.core.rmem_max={socket_buffers.WANTED}` and launch again"
            )

    def _pass_on(self, image: Image | CompressedImage) -> None:
        if not (self._publisher and self._publisher.get_subscription_count()):
            return
        try:
            if isinstance(image, Image):
                image = compressed_message(image.header, jpeg.encode(raw_images.to_rgb(image)))
            elif not jpeg.size_of(bytes(image.data)):
                raise TeleopError(f"its format is {image.format!r}; expected JPEG or PNG")
        except TeleopError as error:
            self._complain(str(error))
        else:
            self._publisher.publish(image)

    def _complain(self, why: str) -> None:
        words = f"camera {self._camera} cannot use {self._source}: {why}"
        self._node.get_logger().error(words, throttle_duration_sec=_REMINDER)
