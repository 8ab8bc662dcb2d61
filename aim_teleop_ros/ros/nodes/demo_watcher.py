"""What a demo sees of the running stack, over DDS."""

import threading
from collections import deque
from collections.abc import Sequence

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.messages import from_transform_message
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.scene.state import SceneState


class DemoWatcher(Node):
    """Watches the stack from a thread of its own.

    It decodes messages only on request, so that it keeps up.
    """

    def __init__(self, namespace: str, parts: Sequence[str]) -> None:
        spinning.init()
        super().__init__("demo", namespace=namespace or None)
        self._prefix, self._parts = spinning.frame_prefix(self), parts
        self._positions: dict[str, float] = {}
        self._states = self._keep(JointState, "joint_states", 8)
        self._statuses = self._keep(TeleopStatus, "teleop/status", 2000)
        self._transforms = self._keep(TFMessage, "/tf", 50) if parts else deque()
        threading.Thread(target=spinning.spin, args=(self,), daemon=True).start()

    def _keep(self, kind: type, topic: str, count: int) -> deque[bytes]:
        kept: deque[bytes] = deque(maxlen=count)
        qos = spinning.any_reliability(10)
        self.create_subscription(kind, topic, lambda data: kept.append(data), qos, raw=True)
        return kept

    def positions(self) -> dict[str, float]:
        while self._states:
            state = deserialize_message(self._states.popleft(), JointState)
            self._positions.update(zip(state.name, state.position, strict=False))
        return self._positions

    def latencies(self) -> list[float]:
        statuses = [deserialize_message(data, TeleopStatus) for data in self._statuses.copy()]
        return [status.latency for status in statuses if status.state == State.TRACKING]

    def parts(self) -> SceneState:
        """Return the parts' newest poses as the simulator publishes them, all in one frame."""
        found: dict[str, Pose] = {}
        for data in reversed(self._transforms.copy()):
            for each in deserialize_message(data, TFMessage).transforms:
                if (name := each.child_frame_id.removeprefix(self._prefix)) in self._parts:
                    found.setdefault(name, from_transform_message(each.transform))
            if len(found) == len(self._parts):
                break
        return SceneState(found)
