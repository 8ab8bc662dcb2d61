"""The built-in simulator. Like Isaac Sim's bridge, it takes `joint_command` and publishes states and tf."""

import array
import random
import time
from functools import partial

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import UInt32
from tf2_ros import TransformBroadcaster

from aim_teleop.srv import ResetScene
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.ros.backends.stop_hold import CommandInbox
from aim_teleop_ros.ros.conversions import transform_message
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.claim import Claim
from aim_teleop_ros.ros.middleware.lazy_publisher import LazyPublisher
from aim_teleop_ros.ros.scene.task_topics import TaskTopics
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.behaviour import BEHAVIOURS
from aim_teleop_ros.sim.mujoco.world import World

_MAX_CATCH_UP = 0.1  # s; time missed beyond this is skipped
_PARTS_PERIOD = 0.03  # s
# After a reset it is silent for this long, so that control pauses and then starts from the robot
# at home. An old command would otherwise throw the arms back to where they were.
_RESET_PAUSE = 1.0  # s
_FIRST_PAUSE = 1.0  # s in which to hear of an earlier simulator, before publishing anything


class Simulator(Node):
    def __init__(self) -> None:
        super().__init__("mujoco_sim")
        setting = partial(spinning.setting, self)
        robot = load_robot(
            setting("robot", "r1", "The robot to simulate: a profile's name or path")
        )
        behaviour = setting("behaviour", "ideal", "Which of Isaac Sim's habits to imitate")
        if behaviour not in BEHAVIOURS:
            raise TeleopError(
                f"behaviour {behaviour} is not known; {expected(behaviour, BEHAVIOURS)}"
            )
        self._behaviour = BEHAVIOURS[behaviour]
        # Not `use_sim_time`, with which this node would wait for its own clock.
        self._stamps_sim_time = setting(
            "stamp_sim_time", False, "Whether to stamp messages with simulated time"
        )
        scene = load_scene(
            setting("scene", "", "The scene's name or path; by default the profile's"), robot
        )
        self._seed = setting("seed", 0, "The seed that scatters the parts at the start")
        self._reset_count = 0
        self._world = World(robot, scene, self._behaviour.sags)
        self._world.reset(self._seed)
        self._order = list(range(len(self._world.joint_names)))
        if self._behaviour.like_bridge:
            random.Random(0).shuffle(self._order)
        self._state = JointState(name=[self._world.joint_names[i] for i in self._order])
        self._prefix = spinning.frame_prefix(self)
        self._started = self._last = self._next_parts = time.monotonic()
        self._resume = self._started + _FIRST_PAUSE
        self._claim, self._gave_way = Claim(self, "sim/_claim"), False
        self._earlier_runs = 0.0  # simulated s

        self._states = self.create_publisher(JointState, "joint_states", 10)
        self._sim_clock = LazyPublisher(self, Clock, "clock")
        self._commands = CommandInbox(self)
        self._resets = self.create_publisher(UInt32, "sim/scene_resets", 10)
        self.create_service(ResetScene, "sim/reset_scene", self._reset)
        self._tf, self._task = TransformBroadcaster(self), TaskTopics(self, robot, scene)
        spinning.steady_timer(self, 1.0 / self._behaviour.rate, self._tick)

    def _reset(
        self, request: ResetScene.Request, response: ResetScene.Response
    ) -> ResetScene.Response:
        self._seed, self._reset_count = request.seed, self._reset_count + 1
        self._restart_world()
        self._resume = time.monotonic() + _RESET_PAUSE
        if not self._gave_way:
            self._resets.publish(UInt32(data=request.seed))
        response.message = f"reset with seed {request.seed}"
        return response

    def _restart_world(self) -> None:
        if not self._behaviour.like_bridge:
            self._earlier_runs += self._world.time
        self._world.reset(self._seed)

    def _tick(self) -> None:
        now, world = time.monotonic(), self._world
        elapsed, self._last = min(now - self._last, _MAX_CATCH_UP), now
        if self._behaviour.is_stalled(now - self._started):
            return
        command = self._commands.take()
        earlier = self._claim.earlier(now)
        if earlier and not self._gave_way:
            self.get_logger().warning(f"silent while an earlier simulator ({earlier}) runs here")
            self._restart_world()  # If discovery was slow, it has obeyed the other one's commands.
        self._gave_way = bool(earlier)
        if earlier or now < self._resume:
            return
        if command and len(command.position):
            try:
                world.command(dict(zip(command.name, command.position, strict=True)))
            except TeleopError as error:
                self.get_logger().warning(str(error), throttle_duration_sec=5.0)
            except ValueError:
                problem = "refused a command whose names and positions differ in number"
                self.get_logger().warning(problem, throttle_duration_sec=5.0)
        world.step(elapsed * self._behaviour.real_time_factor)

        simulated = Time(seconds=self._earlier_runs + world.time).to_msg()
        self._sim_clock.offer(now, lambda: Clock(clock=simulated))
        stamp = simulated if self._stamps_sim_time else self.get_clock().now().to_msg()
        state = self._state
        state.header.stamp = stamp
        state.position, state.velocity, state.effort = (
            array.array("d", [column[i] for i in self._order])  # A list would be checked, slowly.
            for column in (list(world.positions().values()), world.velocities(), world.efforts())
        )
        self._states.publish(state)
        if now >= self._next_parts:
            self._next_parts = now + _PARTS_PERIOD
            self._publish_parts(stamp)

    def _publish_parts(self, stamp: object) -> None:
        world, prefix = self._world, self._prefix
        parts = world.parts()
        self._task.update(
            world.positions(), parts, self._seed, self._reset_count, world.time, stamp
        )
        if parts:
            self._tf.sendTransform(
                [
                    transform_message(prefix + WORLD, prefix + name, pose, stamp)
                    for name, pose in parts.items()
                ]
            )


def main() -> None:
    spinning.init()
    spinning.spin(Simulator())
