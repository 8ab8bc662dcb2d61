"""The `arm_ik` node: filtered targets in, `/joint_command` out, with the stop and the status."""

import time

from rclpy.node import Node

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickContext, TickInput
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.link import Targets
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.parameters import IK
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.compiled import is_compiled
from aim_teleop_ros.ros.backends.command_topic import CommandTopic
from aim_teleop_ros.ros.backends.joint_inbox import JointInbox
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.parameter_server import ParameterServer
from aim_teleop_ros.ros.middleware.sim_time import SimTime
from aim_teleop_ros.ros.middleware.tf_lookup import TfLookup
from aim_teleop_ros.ros.scene.markers import publish_scene
from aim_teleop_ros.ros.stages.arm_reports import ArmReports
from aim_teleop_ros.ros.stages.control_loop import ControlLoop
from aim_teleop_ros.ros.stages.drives_topic import drives_publisher
from aim_teleop_ros.ros.stages.stop_services import StopServices
from aim_teleop_ros.ros.stages.targets_inbox import TargetsInbox
from aim_teleop_ros.scene.loading import load_scene


def announce_compiling(node: Node) -> None:
    if not is_compiled():
        node.get_logger().info("compiling the IK solver; this takes about 15 s, and only this once")


class ArmIkNode:
    def __init__(
        self, node: Node, server: ParameterServer, converter: Converter, loop: ControlLoop
    ) -> None:
        self._server, self._converter, self._loop = server, converter, loop
        self._sim_time = SimTime(node)
        self._joints = JointInbox(node, converter.robot)
        self._command = CommandTopic(node, converter.robot.commanded_joints)
        self.claim = self._command.claim
        self._controllers = None
        if server.current.controller_names:
            from aim_teleop_ros.ros.backends.controllers.output import (
                Controllers,  # It needs ros2_control.
            )

            self._controllers = Controllers(node, converter, server.current)
        self._services = StopServices(node, loop)
        self._reports = ArmReports(node, converter)
        publish_scene(node, load_scene(server.current.scene, converter.robot))
        self._measured_at, self._no_news = 0.0, TickContext()

    def tick(self, now: float, targets: Targets | None, filtered: bool) -> TickOutput:
        converter, command, requests = self._converter, self._command, self._services.requests
        stamp = command.stamp
        stamp.sec, stamp.nanosec = divmod(self._sim_time.nanoseconds(), 1_000_000_000)
        controllers, parameters = self._controllers, self._server.current
        converter.parameters = controllers.limited(parameters) if controllers else parameters
        context = self._context(now)
        scale, (stop, clear) = self._sim_time.scale(now), requests.take()
        tick = TickInput(now, targets, {}, scale, stop, clear, False, filtered, context)
        output = converter.step(tick)
        if controllers:
            controllers.send(output, now)
        if (positions := output.positions) is not None:
            command.publish(positions)
        done = time.monotonic()
        requests.answer(output.state == State.ESTOPPED)
        others = "" if context.rival else command.others
        converter.remarks = tuple(filter(None, (self._loop.pace.complaint, others)))
        published = None if positions is None else command.message
        self._reports.after(tick, output, stamp, published, done, bool(self.claim.earlier(now)))
        return output

    def _context(self, now: float) -> TickContext:
        """News of the robot is left to the timer's ticks where it can wait, and delays no packet."""
        can_wait = self._loop.schedule.was_triggered and now - self._measured_at < 2 * PERIOD
        if can_wait and not self._converter.is_state_overdue(now):
            return self._no_news
        # A controller that is off leaves the robot to other nodes, so it counts as a conflict too.
        problem = self._controllers and self._controllers.problem(now)
        rival = problem or self._command.rival(now)
        graph = self._joints.publishers(), self._command.listeners(), rival
        self._measured_at, self._no_news = now, TickContext((), *graph)
        return TickContext(self._joints.take(), *graph)


def main() -> None:
    spinning.init()
    node, loop = Node(IK), ControlLoop()
    server = ParameterServer({IK: node})
    announce_compiling(node)
    robot = load_robot(server.current.robot)
    converter = Converter(server.current, robot=robot, lookup=TfLookup(node, robot))
    arm_ik = ArmIkNode(node, server, converter, loop)
    inbox = TargetsInbox(node, "teleop/filtered_targets", loop, arm_ik.claim, merge=False)
    tell_of_drives = drives_publisher(node, converter.view.drives)

    def tick(now: float) -> None:
        arm_ik.tick(now, inbox.latest(now), filtered=True)
        tell_of_drives(now)

    loop.run(tick, node)
