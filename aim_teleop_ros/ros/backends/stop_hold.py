"""Holding the built-in simulator's robot while the emergency stop is latched.

Anyone can publish `joint_command`. During a stop, the stack repeats its own commands on a hidden
topic, and the simulator obeys only those.
"""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.ros.middleware import spinning

_TOPIC = "teleop/_stop_command"
_LATCHED = "estopped"  # in `header.frame_id`; it is empty once the stop is cleared


class StopHoldPublisher:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(JointState, _TOPIC, spinning.LATCHED)
        self._was_latched: bool | None = None

    def publish(self, is_latched: bool, command: Any) -> None:
        """Call this after each tick. `command` is the JointState that it published, or None."""
        if is_latched != self._was_latched or (is_latched and command):
            message = (
                JointState(name=command.name, position=command.position)
                if command
                else JointState()
            )
            message.header.frame_id = _LATCHED if is_latched else ""
            self._publisher.publish(message)
        self._was_latched = is_latched


class CommandInbox:
    """The simulator's newest joint command."""

    def __init__(self, node: Node) -> None:
        self._command: JointState | None = None
        self._is_latched = False
        node.create_subscription(JointState, "joint_command", self._hear_anyone, 1)
        self._stack = node.create_subscription(
            JointState, _TOPIC, self._hear_stack, spinning.LATCHED
        )

    def _hear_anyone(self, command: JointState) -> None:
        # A stack that has ended holds nothing.
        if not (self._is_latched and self._stack.get_publisher_count()):
            self._command = command

    def _hear_stack(self, command: JointState) -> None:
        self._is_latched = command.header.frame_id == _LATCHED
        if self._is_latched:
            self._command = command

    def take(self) -> JointState | None:
        """Return the command that has arrived since the last call, if one has."""
        command, self._command = self._command, None
        return command
