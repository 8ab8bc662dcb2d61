"""The `arm_ik` node: filtered targets in, `/joint_command` out, with the stop and the status."""

import time

from msgspec.structs import replace
from rclpy.node import Node

from aim_teleop_ros.control.backend import Backend
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickContext, TickInput
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.control.tick.timing import PERIOD
from aim_teleop_ros.control.torso.torso import check_torso_mode
from aim_teleop_ros.link import Targets
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.parameters import IK
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.compiled import is_compiled
from aim_teleop_ros.ros.backends.topics import TopicBackend
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.parameter_server import ParameterServer
from aim_teleop_ros.ros.middleware.sim_time import SimTime
from aim_teleop_ros.ros.middleware.tf_lookup import TfLookup
from aim_teleop_ros.ros.scene.markers import publish_scene
from aim_teleop_ros.ros.stages.arm_reports import ArmReports
from aim_teleop_ros.ros.stages.control_loop import ControlLoop
from aim_teleop_ros.ros.stages.stop_services import StopServices
from aim_teleop_ros.ros.stages.targets_inbox import TargetsInbox
from aim_teleop_ros.scene.loading import load_scene


def announce_compiling(node: Node) -> None:
    if not is_compiled():
        node.get_logger().info(
            "compiling the IK solver; this takes about a minute, and only this once"
        )


class ArmIkNode:
    """Runs the `converter` between the robot's back end and the reports that `node` publishes."""

    def __init__(
        self, node: Node, server: ParameterServer, converter: Converter, loop: ControlLoop
    ) -> None:
        self._server, self._converter, self._loop = server, converter, loop
        self._sim_time, has_follower = SimTime(node), bool(server.current.follower_port)
        self._topics = TopicBackend(node, converter.robot, reads_joints=not has_follower)
        self.claim = self._topics.claim
        server.check = lambda parameters: check_torso_mode(parameters.torso, converter.robot)
        self._backend: Backend = self._topics
        if has_follower:
            from aim_teleop_ros.ros.backends.follower import FollowerOnTopics

            self._backend = FollowerOnTopics(node, converter, self._topics)
        elif server.current.controller_names:  # Only then need ros2_control be installed.
            from aim_teleop_ros.ros.backends.controllers.output import ControllerBackend

            self._backend = ControllerBackend(node, converter, self._topics)
        self._services = StopServices(node, loop)
        self._reports = ArmReports(node, converter)
        publish_scene(node, load_scene(server.current.scene, converter.robot))
        self._read_at, self._no_news = 0.0, TickContext()

    def tick(self, now: float, targets: Targets | None, filtered: bool) -> TickOutput:
        """Run the tick at `now` on `targets`, which another process may have `filtered` already."""
        converter, backend, requests = self._converter, self._backend, self._services.requests
        converter.parameters = backend.limit(self._server.current)
        context = self._context(now)
        scale, (stop, clear) = self._sim_time.scale(now), requests.take()
        tick = TickInput(now, targets, {}, scale, stop, clear, False, filtered, context)
        output = converter.step(tick)
        backend.write(output, now)
        done = time.monotonic()
        requests.answer(output.state == State.ESTOPPED)
        others = () if context.conflict else backend.remarks()
        converter.remarks = tuple(filter(None, (self._loop.pace.complaint, *others)))
        command = self._topics.command
        published = None if output.positions is None else command
        gives_way = bool(self.claim.earlier(now))
        self._reports.after(tick, output, command.header.stamp, published, done, gives_way)
        return output

    def _context(self, now: float) -> TickContext:
        """Read the robot, unless that can wait for the timer's tick and so delay no packet."""
        can_wait = self._loop.schedule.was_triggered and now - self._read_at < 2 * PERIOD
        if can_wait and not self._converter.is_state_overdue(now):
            return self._no_news
        context = self._backend.read(now)
        self._read_at, self._no_news = now, replace(context, reports=())
        return context


def main() -> None:
    spinning.init()
    node, loop = Node(IK), ControlLoop()
    server = ParameterServer({IK: node})
    announce_compiling(node)
    robot = load_robot(server.current.robot)
    converter = Converter(server.current, robot=robot, lookup=TfLookup(node, robot))
    arm_ik = ArmIkNode(node, server, converter, loop)
    inbox = TargetsInbox(node, "teleop/filtered_targets", loop, arm_ik.claim, merge=False)
    loop.run(lambda now: arm_ik.tick(now, inbox.latest(now), filtered=True), node)
