"""`sim/task` for a simulator that is not ours: the scene's goals, judged on the parts' tf."""

import os
import time
from contextlib import suppress
from functools import partial

from rclpy.node import Node
from std_msgs.msg import UInt32

from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.control.tick.inputs import merged
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.backends.joint_inbox import JointInbox
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.tf_lookup import TfLookup
from aim_teleop_ros.ros.scene.resetter import RESETS_TOPIC
from aim_teleop_ros.ros.scene.task_topics import TaskTopics
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.state import SceneState

_PERIOD = 0.07  # s
_PATIENCE = 5.0  # s with only some of the parts on tf, before the others are named


class TaskJudge(Node):
    def __init__(self) -> None:
        super().__init__("task_judge")
        setting = partial(spinning.setting, self)
        robot = load_robot(setting("robot", "r1", "The robot: a profile's name or path"))
        self._scene = load_scene(setting("scene", "", "The scene's name or path"), robot)
        self._seed, self._resets = setting("seed", 0, "The seed of the scene's layout"), 0
        self._robot, self._lookup = robot, TfLookup(self, robot)
        self._inbox, self._joints = JointInbox(self, robot), JointFeed(robot)
        self._fixed_links = {
            link: pose
            for link, pose in robot.urdf.poses(robot.home).items()
            if not any(joint.moves for joint in robot.urdf.chains[link])
        }
        self._topics: TaskTopics | None = None
        self._all_or_none_at = time.monotonic()
        self.create_subscription(UInt32, RESETS_TOPIC, self._count_reset, 10)
        spinning.steady_timer(self, _PERIOD, self._judge)

    def _count_reset(self, seed: UInt32) -> None:
        self._seed, self._resets = seed.data, self._resets + 1

    def _parts_on_tf(self) -> SceneState:
        parts = {}
        for name in self._scene.part_names:
            with suppress(Refusal):
                if (found := self._lookup(name)) and found.link in self._fixed_links:
                    parts[name] = self._fixed_links[found.link] @ found.link_from_frame
        return SceneState(parts)

    def _judge(self) -> None:
        """Stay silent while a joint or a part is unknown, or the simulator judges for itself."""
        if self.count_publishers(self.resolve_topic_name("sim/task")) > bool(self._topics):
            return
        now, parts = time.monotonic(), self._parts_on_tf()
        self._joints.update(self._joints.usable(merged(self._inbox.take())), now)
        lacking = [name for name in self._scene.part_names if name not in parts]
        if not (parts and lacking):
            self._all_or_none_at = now
        elif now - self._all_or_none_at > _PATIENCE:
            words = f"the goals are not judged until tf has {', '.join(lacking)}, under world"
            self.get_logger().warning(words, once=True)
        if not lacking and self._joints.is_fresh(now):
            self._topics = self._topics or TaskTopics(self, self._robot, self._scene)
            clock, joints = self.get_clock().now(), self._joints.positions
            seconds = clock.nanoseconds / 1e9
            self._topics.update(joints, parts, self._seed, self._resets, seconds, clock.to_msg())


def main() -> None:
    spinning.init()
    judge = TaskJudge()
    os.nice(5)  # Control comes first.
    spinning.spin(judge)
