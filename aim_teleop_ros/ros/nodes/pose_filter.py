"""The `pose_filter` node: `/teleop/targets` in, `/teleop/filtered_targets` out."""

import time
from functools import partial

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node

from aim_teleop.msg import EeTargets
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.control.targeting.pose_filter import PoseFilter, as_targets
from aim_teleop_ros.link import Targets
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.parameters import FILTER
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.ros.conversions import pose_message, targets_message
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.claim import Claim
from aim_teleop_ros.ros.middleware.lazy_publisher import LazyPublisher
from aim_teleop_ros.ros.middleware.parameter_server import ParameterServer
from aim_teleop_ros.ros.middleware.sim_time import SimTime
from aim_teleop_ros.ros.stages.command_streams import SIDES
from aim_teleop_ros.ros.stages.control_loop import ControlLoop
from aim_teleop_ros.ros.stages.remote_robot import RemoteRobot
from aim_teleop_ros.ros.stages.stage_topics import StagePublisher
from aim_teleop_ros.ros.stages.targets_inbox import TargetsInbox
from aim_teleop_ros.scene.loading import fixtures_of, load_scene

_RVIZ_PERIOD = 1 / 30  # s


class FilteredTopics:
    def __init__(self, node: Node) -> None:
        self._clock, self._prefix = node.get_clock(), spinning.frame_prefix(node)
        self._targets = LazyPublisher(node, EeTargets, "teleop/filtered_targets", 100)
        self._to_ik = StagePublisher(node, "teleop/filtered_targets", 100)
        self.claim = Claim(node, "teleop/_filter_claim")
        self._poses = {
            arm_id: LazyPublisher(node, PoseStamped, f"teleop/{side}/target", period=_RVIZ_PERIOD)
            for arm_id, side in SIDES.items()
        }

    def publish(self, accepted: Targets, tools: tuple[ArmTarget, ...], now: float) -> None:
        if self.claim.earlier(now):  # An earlier stack's `arm_ik` would follow these too.
            return
        self._to_ik.offer_targets(now, partial(as_targets, accepted, tools))
        self._targets.offer(now, partial(self._targets_message, accepted, tools, now))
        for tool in tools:
            self._poses[tool.id].offer(now, partial(self._pose_message, tool))

    def _targets_message(
        self, accepted: Targets, tools: tuple[ArmTarget, ...], now: float
    ) -> EeTargets:
        stamp = self._clock.now().to_msg()
        return targets_message(as_targets(accepted, tools), now, stamp, self._prefix)

    def _pose_message(self, tool: ArmTarget) -> PoseStamped:
        return pose_message(self._prefix + WORLD, tool.pose, self._clock.now().to_msg())


def main() -> None:
    spinning.init()
    node, loop = Node(FILTER), ControlLoop()
    server = ParameterServer({FILTER: node})
    robot = RemoteRobot(node, load_robot(server.current.robot))
    scene = load_scene(server.current.scene, robot.frames.robot)
    fixtures = fixtures_of(server.current, scene)
    holding = Holding(
        robot.frames,
        scene.outlines,
        fixtures,
        robot.feed.positions,
        lambda arm: robot.status().grip(arm),
    )
    pose_filter = PoseFilter(robot.frames, fixtures, holding)
    topics = FilteredTopics(node)
    inbox = TargetsInbox(node, "teleop/targets", loop, topics.claim, merge=True)
    sim_time, last_tick = SimTime(node), time.monotonic()

    def tick(now: float) -> None:
        nonlocal last_tick
        dt, last_tick = (now - last_tick) * sim_time.scale(now), now
        robot.update(now)
        if targets := inbox.latest(now):
            status = robot.status()
            feedback = status if status.arms else None
            if feedback:
                holding.hear_joints(now)
            tools = pose_filter.step(targets, feedback, server.current, now, dt)
            topics.publish(targets, tools, now)

    loop.run(tick, node)
