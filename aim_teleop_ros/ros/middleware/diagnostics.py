"""Publishing on `/diagnostics`."""

from collections.abc import Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 0.5  # s


class Entry(NamedTuple):
    level: bytes
    message: str
    values: Mapping[str, object]  # Those that are None are left out.
    name: str = ""  # by default the node's


class Diagnostics:
    def __init__(self, node: Node, hardware_id: str) -> None:
        self._node, self._hardware_id = node, hardware_id
        self._publisher = node.create_publisher(DiagnosticArray, "diagnostics", 10)

    def publish(self, *entries: Entry) -> None:
        array = DiagnosticArray(status=[self._status(entry) for entry in entries])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

    def _status(self, entry: Entry) -> DiagnosticStatus:
        pairs = [
            KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
            for key, value in entry.values.items()
            if value is not None
        ]
        return DiagnosticStatus(
            level=entry.level,
            name=entry.name or self._node.get_name(),
            message=entry.message,
            hardware_id=self._hardware_id,
            values=pairs,
        )
