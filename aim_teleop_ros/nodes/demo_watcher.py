"""What a demo sees of the running stack, over DDS."""

import threading
from collections import deque

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.messages import from_transform_message
from aim_teleop_ros.nodes import spinning
from aim_teleop_ros.sim import gearbox


class DemoWatcher(Node):
    """Spins on a thread of its own."""

    def __init__(self, namespace: str) -> None:
        spinning.init()
        super().__init__("demo", namespace=namespace or None)
        self.positions: dict[str, float] = {}
        self.parts: dict[str, Pose] = {}  # in the world, as the simulator publishes them
        self.latencies: deque[float] = deque(maxlen=10_000)
        self._prefix = spinning.frame_prefix(self)
        self.create_subscription(
            JointState, "joint_states", self._on_joints, spinning.any_reliability(10)
        )
        self.create_subscription(TeleopStatus, "teleop/status", self._on_status, 10)
        self.create_subscription(
            TFMessage, "/tf", self._on_tf, spinning.any_reliability(10), raw=True
        )
        threading.Thread(target=spinning.spin, args=(self,), daemon=True).start()

    def _on_joints(self, state: JointState) -> None:
        self.positions = self.positions | dict(zip(state.name, state.position, strict=False))

    def _on_status(self, status: TeleopStatus) -> None:
        if status.state == "tracking":
            self.latencies.append(status.latency)

    def _on_tf(self, data: bytes) -> None:
        names = (gearbox.CARRIER, *gearbox.GEARS)
        if any(
            name.encode() in data for name in names
        ):  # Reading the robot's links too would be slow.
            for transform in deserialize_message(data, TFMessage).transforms:
                if (name := transform.child_frame_id.removeprefix(self._prefix)) in names:
                    self.parts = self.parts | {name: from_transform_message(transform.transform)}
