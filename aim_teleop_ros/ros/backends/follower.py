"""The back end of an SO-101 follower, with the topics that any other robot would have."""

import array
from collections.abc import Hashable, Mapping

from msgspec.structs import replace
from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.control.backend import Backend
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickContext
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.link.terms import Reason, Remark
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.backends.command_topic import WatchedPublisher
from aim_teleop_ros.ros.backends.serialized_command import SerializedCommand
from aim_teleop_ros.servos.backend import BusThread, FollowerBackend
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.follower import Follower
from aim_teleop_ros.servos.identity import read_calibration_file
from aim_teleop_ros.twin.telemetry import JOINTS


def _identity(state: JointState) -> Hashable:
    if set(JOINTS).isdisjoint(state.name):
        return None
    return state.header.stamp.sec, state.header.stamp.nanosec, state.position.tobytes()


class FollowerOnTopics:
    """A `Backend` for the follower that the converter's parameters name.

    It publishes `joint_states`, and `topics` publishes each command. Neither topic can move the arm.
    """

    def __init__(self, node: Node, converter: Converter, topics: Backend) -> None:
        parameters, self._topics, self._clock = converter.parameters, topics, node.get_clock()
        file = read_calibration_file(parameters.follower_calibration)
        follower = Follower(Bus(parameters.follower_port, "follower"), file)
        self._servos = FollowerBackend(follower, converter)
        self._serialized = SerializedCommand(JOINTS)
        self._states = WatchedPublisher(
            node, JointState, "joint_states", 10, _identity, always_listens=False
        )
        thread, goes_limp = BusThread(follower, self._report), parameters.follower_exit == "limp"
        # A crash must not drop the arm on someone who does not expect it.
        process.when_told_to_end(lambda: print(thread.finish(goes_limp), flush=True))

    def _report(self, measured: Mapping[str, float], now: float) -> None:
        self._servos.hear(measured, now)
        sec, nanosec = self._clock.now().seconds_nanoseconds()
        positions = array.array("d", measured.values())
        serialized = self._serialized.encode(sec, nanosec, positions)
        self._states.publish(serialized, (sec, nanosec, positions.tobytes()))

    def limit(self, parameters: Parameters) -> Parameters:
        return self._topics.limit(parameters)

    def read(self, now: float) -> TickContext:
        context, conflict = self._servos.read(now), self._topics.read(now).conflict
        if not conflict and self._states.conflict(now):
            # Episodes and policies would be given its joints as this arm's.
            source = self._states.others or "another node"
            words = f"{source} also publishes these joints on {self._states.topic}; end it"
            conflict = Remark(Reason.STATE_CONFLICT, words)
        return replace(context, conflict=context.conflict or conflict)

    def write(self, output: TickOutput, now: float) -> None:
        self._servos.write(output, now)
        self._topics.write(output, now)

    def remarks(self) -> list[Remark]:
        return [*self._servos.remarks(), *self._topics.remarks()]
