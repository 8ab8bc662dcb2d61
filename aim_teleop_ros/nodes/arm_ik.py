"""The `arm_ik` node: filtered targets in, `/joint_command` out, with the stop and the status."""

import array
import threading
import time

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from aim_teleop_ros.control.converter import Converter, TickInput
from aim_teleop_ros.control.timing import PERIOD
from aim_teleop_ros.link import Targets
from aim_teleop_ros.nodes.parts import spinning
from aim_teleop_ros.nodes.parts.arm_reports import ArmReports
from aim_teleop_ros.nodes.parts.control_loop import ControlLoop
from aim_teleop_ros.nodes.parts.joint_inbox import JointInbox
from aim_teleop_ros.nodes.parts.parameter_server import ParameterServer
from aim_teleop_ros.nodes.parts.sim_time import SimTime
from aim_teleop_ros.nodes.parts.targets_inbox import TargetsInbox
from aim_teleop_ros.parameters import IK
from aim_teleop_ros.robot.compiled import is_compiled


def announce_compiling(node: Node) -> None:
    if not is_compiled():
        node.get_logger().info("compiling the IK solver; this takes about 15 s, and only this once")


class ArmIkNode:
    def __init__(
        self, node: Node, server: ParameterServer, converter: Converter, loop: ControlLoop
    ) -> None:
        self._server, self._converter, self._loop = server, converter, loop
        self._clock, self._sim_time = node.get_clock(), SimTime(node)
        self._joints = JointInbox(node, converter.robot)
        self._command = JointState(name=list(converter.robot.commanded_joints))
        self._publisher = node.create_publisher(JointState, "joint_command", 10)
        self._reports = ArmReports(node, converter)
        self._measured_at = 0.0
        self._stop = self._clear = False
        self._waiting: list[threading.Event] = []
        node.create_service(Trigger, "teleop/estop", self._on_estop)
        node.create_service(Trigger, "teleop/clear_estop", self._on_clear_estop)

    def tick(self, now: float, targets: Targets | None, filtered: bool) -> None:
        converter, stamp = self._converter, self._command.header.stamp
        stamp.sec, stamp.nanosec = divmod(self._clock.now().nanoseconds, 1_000_000_000)
        converter.parameters = self._server.current
        # Taking in joint states is left to the timer's ticks, so that it delays no packet's command.
        measured: dict[str, float] = {}
        restart = False
        if now - self._measured_at >= (2 * PERIOD if self._loop.schedule.was_triggered else 0.0):
            (measured, restart), self._measured_at = self._joints.take(), now
        scale = self._sim_time.scale(now)
        tick = TickInput(now, targets, measured, scale, self._stop, self._clear, restart, filtered)
        positions = converter.step(tick)
        if positions is not None:
            self._command.position = array.array("d", positions)
            self._publisher.publish(self._command)
        done = time.monotonic()
        self._stop = self._clear = False
        while self._waiting:
            self._waiting.pop().set()
        self._reports.after(tick, stamp, None if positions is None else self._command, done)

    def _request(self, stop: bool) -> None:
        """From the ROS thread: have the next tick latch or clear the stop, and wait for it."""
        acted = threading.Event()

        def ask() -> None:
            self._stop, self._clear = self._stop or stop, self._clear or not stop
            self._waiting.append(acted)
            self._loop.trigger()

        self._loop.post(ask)
        acted.wait(1.0)

    def _on_estop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._request(stop=True)
        response.success = self._converter.ik.stop.latched
        response.message = "stopped" if response.success else "control did not answer within 1 s"
        return response

    def _on_clear_estop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._request(stop=False)
        response.success = not self._converter.ik.stop.latched
        response.message = (
            "cleared; release the clutch and engage it again"
            if response.success
            else "a sender still asserts estop; have it send 0, or end it"
        )
        return response


def main() -> None:
    spinning.init()
    node, loop = Node(IK), ControlLoop()
    server = ParameterServer({IK: node})
    announce_compiling(node)
    arm_ik = ArmIkNode(node, server, Converter(server.current), loop)
    inbox = TargetsInbox(node, "teleop/filtered_targets", loop, merge=False)
    loop.run(lambda now: arm_ik.tick(now, inbox.latest(), filtered=True), node)
