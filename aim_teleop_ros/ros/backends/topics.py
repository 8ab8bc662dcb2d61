"""The back end of a robot that takes `/joint_command` and reports `/joint_states`."""

import array
from collections.abc import Hashable

from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.link.terms import Reason, Remark
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.backends.command_topic import WatchedPublisher
from aim_teleop_ros.ros.backends.joint_inbox import JointInbox
from aim_teleop_ros.ros.backends.serialized_command import SerializedCommand
from aim_teleop_ros.ros.middleware import claim
from aim_teleop_ros.ros.middleware.sim_time import SimTime


class TopicBackend:
    """A `Backend` on the topics of `node`. It gives way to a stack that started earlier.

    Without `reads_joints`, it does not subscribe to the joint states, and reports none.
    """

    def __init__(self, node: Node, robot: Robot, reads_joints: bool = True) -> None:
        self._set_joints(robot.commanded_joints)
        self._clock, self._inbox = SimTime(node), JointInbox(node, robot) if reads_joints else None
        self._publisher = WatchedPublisher(
            node, JointState, "joint_command", 10, self._identity, always_listens=False
        )
        self.claim = claim.Claim(node, "teleop/_claim")
        self._stamp = 0  # ns

    def _set_joints(self, names: tuple[str, ...]) -> None:
        """Set the joints that we command, which include the torso's only while it is driven."""
        self._names, self._serialized = names, SerializedCommand(names)
        self.command = JointState(name=list(names))  # with the latest stamp and positions

    def limit(self, parameters: Parameters) -> Parameters:
        self._stamp = self._clock.nanoseconds()  # A command is stamped with the start of its tick.
        return parameters

    def read(self, now: float) -> TickContext:
        earlier, other = self.claim.earlier(now), self._publisher.conflict(now)
        conflict = Remark(Reason.COMMAND_CONFLICT, other) if other else None
        conflict = claim.why_giving_way(earlier) if earlier else conflict
        if self._inbox is None:
            return TickContext(conflict=conflict)
        graph = self._inbox.publishers(), self._publisher.listeners()
        return TickContext(self._inbox.take(), *graph, conflict)

    def write(self, output: TickOutput, now: float) -> None:
        stamp = divmod(self._stamp, 1_000_000_000)
        if output.names != self._names:
            self._set_joints(output.names)
        if output.positions is not None:
            positions = array.array("d", output.positions)
            serialized = self._serialized.encode(*stamp, positions)
            self._publisher.publish(serialized, (*stamp, positions.tobytes()))
            self.command.position = positions
        self.command.header.stamp.sec, self.command.header.stamp.nanosec = stamp

    def remarks(self) -> list[Remark]:
        if not (names := self._publisher.others):
            return []
        words = f"{self._publisher.topic} has another publisher ({names})"
        return [Remark(Reason.OTHER_PUBLISHER, words)]

    def _identity(self, command: JointState) -> Hashable:
        # Another node is free to command the joints that we leave alone, such as an undriven torso's.
        if set(self._names).isdisjoint(command.name):
            return None
        return command.header.stamp.sec, command.header.stamp.nanosec, command.position.tobytes()
