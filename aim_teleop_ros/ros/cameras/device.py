"""The camera source that publishes the pictures of a webcam or a video file."""

import threading
import time

from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo

from aim_teleop_ros.errors import printable
from aim_teleop_ros.ros.cameras.feed import Feed
from aim_teleop_ros.ros.cameras.source import CameraTopics
from aim_teleop_ros.scene.devices import Device


class DeviceCamera:
    """Reads and publishes on threads of its own, so that a device that hangs stalls no other."""

    period = 0.2  # s between two checks of the device's state

    def __init__(self, node: Node, device: Device) -> None:
        self._device, self._log = device, node.get_logger()
        # By ROS's convention, a lens of zeros means that the camera is not calibrated.
        self._topics = CameraTopics(node, device.camera, CameraInfo())
        self._feed = Feed(device, time.monotonic())
        self._reported: str | None = None
        for work in (self._feed.keep_reading, self._keep_publishing):
            threading.Thread(target=work, daemon=True).start()

    def _keep_publishing(self) -> None:
        while True:
            self._feed.wait()
            if (frame := self._feed.take(time.monotonic())) and self._topics.is_heard():
                captured = time.time_ns() - round(1e9 * (time.monotonic() - frame.captured))
                picture = self._feed.converter.picture(frame.content)
                self._topics.publish(picture, Time(nanoseconds=captured).to_msg())

    def poll(self) -> None:
        problem = self._feed.problem(time.monotonic())
        if problem is None or problem == self._reported:
            return
        self._reported, (camera, path, _) = problem, self._device
        if problem:
            self._log.error(printable(f"camera {camera}: {problem}"))
        else:
            self._log.info(printable(f"camera {camera}: reading {path}"))
