"""The console's subscriptions. It subscribes to control's topics only while a page is open.

No executor runs. In each frame the waiting messages are taken raw, and only the newest is decoded.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from aim_teleop.msg import Task, TeleopStatus
from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.jpeg import Shot
from aim_teleop_ros.console.cell import Cell, Diagnosis
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.messages import from_transform_message
from aim_teleop_ros.link.episodes import RecorderWatch
from aim_teleop_ros.robot.urdf import Urdf, parse_urdf
from aim_teleop_ros.ros.middleware import rclpy_internals, socket_buffers, spinning
from aim_teleop_ros.ros.stages.episode_topics import STATE_TOPIC, episodes_in

_DEPTH = 16
_MAX_DIAGNOSES = 200
_POSES = (String, JointState, TFMessage)  # with the twin's description, which names its joints

_Reader = Callable[[list[bytes], float], None]


def _read_joints(messages: list[bytes], urdf: Urdf | None, positions: dict[str, float]) -> None:
    """Update `positions` from the newest messages, stopping at one that adds no new joint."""
    found: dict[str, float] = {}
    for data in reversed(messages):
        state, count = deserialize_message(data, JointState), len(found)
        found = dict(zip(state.name, state.position, strict=False)) | found
        if len(found) == count:
            break
    known = urdf.joints if urdf else ()
    positions |= {name: q for name, q in found.items() if name in known and math.isfinite(q)}


class RosFeed:
    """Fills a `Cell` from ROS. `twin` is the twin's namespace, and `twin_topic` its joint states."""

    def __init__(self, node: Node, cell: Cell, twin: str, twin_topic: str) -> None:
        self._node, self._cell, self._prefix = node, cell, spinning.frame_prefix(node)
        if cell.cameras:
            socket_buffers.enlarge()
        self._recorder = RecorderWatch()
        recent, newest = spinning.any_reliability(_DEPTH), spinning.any_reliability(1)
        self._topics: dict[str, tuple[Any, Any, _Reader]] = {
            "diagnostics": (DiagnosticArray, recent, self._on_diagnostics)
        }
        if cell.robot:
            self._topics["joint_states"] = (JointState, recent, self._on_joints)
            self._topics["teleop/status"] = (TeleopStatus, newest, self._on_status)
            self._topics[STATE_TOPIC] = (String, spinning.LATCHED, self._on_episodes)
            for name in cell.cameras:
                reader = partial(self._on_picture, name)
                self._topics[topics.compressed(name)] = CompressedImage, newest, reader
            if cell.scene.parts:
                self._topics["/tf"] = (TFMessage, recent, self._on_tf)
            if any(goal.after for goal in cell.scene.goals):
                self._topics["sim/task"] = (Task, spinning.LATCHED, self._on_task)
        if cell.has_twin:
            self._topics |= {
                f"{twin}robot_description": (String, spinning.LATCHED, self._on_twin),
                f"{twin}{twin_topic}": (JointState, recent, self._on_twin_joints),
                f"{twin}diagnostics": (DiagnosticArray, recent, self._on_diagnostics),
            }
        # Poses are always subscribed to, so that a new page shows the last ones even if they have stopped.
        poses = [topic for topic, each in self._topics.items() if each[0] in _POSES]
        self._always = [self._subscribe(topic, *self._topics.pop(topic)) for topic in poses]
        self._open: list[tuple[Any, _Reader]] = []

    def _subscribe(self, topic: str, kind: Any, qos: Any, reader: _Reader) -> tuple[Any, _Reader]:
        return self._node.create_subscription(kind, topic, lambda _: None, qos, raw=True), reader

    def open(self) -> None:
        self._open = [self._subscribe(topic, *each) for topic, each in self._topics.items()]

    def close(self) -> None:
        while self._open:
            self._node.destroy_subscription(self._open.pop()[0])

    def read(self, now: float) -> None:
        for subscription, reader in self._open + self._always:
            messages: list[bytes] = []
            while len(messages) < _DEPTH and (taken := rclpy_internals.take_unread(subscription)):
                messages.append(taken[0])
            if messages:
                reader(messages, now)
        self._cell.episodes = self._recorder.state(now)

    def _on_joints(self, messages: list[bytes], _: float) -> None:
        robot = self._cell.robot
        _read_joints(messages, robot.urdf if robot else None, self._cell.joints)

    def _on_twin_joints(self, messages: list[bytes], _: float) -> None:
        _read_joints(messages, self._cell.twin, self._cell.twin_joints)

    def _on_status(self, messages: list[bytes], now: float) -> None:
        self._cell.status = deserialize_message(messages[-1], TeleopStatus)
        self._cell.status_heard = now

    def _on_task(self, messages: list[bytes], _: float) -> None:
        self._cell.task = deserialize_message(messages[-1], Task)

    def _on_episodes(self, messages: list[bytes], now: float) -> None:
        self._recorder.hear(episodes_in(deserialize_message(messages[-1], String)), now)

    def _on_picture(self, camera: str, messages: list[bytes], now: float) -> None:
        picture = deserialize_message(messages[-1], CompressedImage)
        self._cell.cameras[camera] = Shot(bytes(picture.data), now)

    def _on_twin(self, messages: list[bytes], _: float) -> None:
        try:
            self._cell.twin = parse_urdf(deserialize_message(messages[-1], String).data)
        except TeleopError as error:
            self._node.get_logger().warning(f"the twin cannot be drawn: {error}")

    def _on_tf(self, messages: list[bytes], _: float) -> None:
        wanted = {self._prefix + part: part for part in self._cell.scene.part_names}
        for data in reversed(messages):
            if any(frame.encode() in data for frame in wanted):
                for each in deserialize_message(data, TFMessage).transforms:
                    if part := wanted.pop(each.child_frame_id, None):
                        parent = each.header.frame_id.removeprefix(self._prefix)
                        self._cell.parts[part] = (parent, from_transform_message(each.transform))

    def _on_diagnostics(self, messages: list[bytes], now: float) -> None:
        diagnoses = self._cell.diagnoses
        if len(diagnoses) > _MAX_DIAGNOSES:
            diagnoses.clear()
        for data in messages:
            for each in deserialize_message(data, DiagnosticArray).status:
                values = {pair.key: pair.value for pair in each.values}
                diagnoses[each.name] = Diagnosis(ord(each.level), each.message, values, now)
