"""`sim/task` and `sim/seated`: how the scene's goals stand."""

import json
import math
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from aim_teleop.msg import Task, TaskGoal
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.ros.common import spinning
from aim_teleop_ros.scene.goals import OnAxis
from aim_teleop_ros.scene.model import Scene

_PERIOD = 0.1  # s between two judgements


class TaskTopics:
    """Both are latched, and published when their words change."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self._scene, self._log = scene, node.get_logger()
        self._task = node.create_publisher(Task, "sim/task", spinning.LATCHED)
        self._seats = [goal for goal in scene.goals if isinstance(goal.condition, OnAxis)]
        if self._seats:
            self._seated = node.create_publisher(String, "sim/seated", spinning.LATCHED)
        self._told: object = None
        self._met: list[Any] | None = None
        self._due = -math.inf

    def update(
        self, parts: dict[str, Pose], seed: int, resets: int, now: float, stamp: Any
    ) -> None:
        if now < self._due:
            return
        self._due, frames = now + _PERIOD, self._scene.frames(parts)
        verdicts = [(goal, goal.judge(frames)) for goal in self._scene.goals]
        if (summary := (resets, [verdict.words for _, verdict in verdicts])) == self._told:
            return
        self._told, task = summary, Task(scene=self._scene.name, seed=seed, resets=resets)
        task.header.stamp = stamp
        task.goals = [
            TaskGoal(
                name=goal.name, part=goal.part, met=met, message=words, distance=far, angle=angle
            )
            for goal, (met, words, far, angle) in verdicts
        ]
        self._task.publish(task)
        if (done := [goal for goal, verdict in verdicts if verdict.met]) != self._met:
            self._met = done
            if done:
                self._log.info(f"goals met: {', '.join(goal.name for goal in done)}")
            if self._seats:
                seated = [goal.part for goal in done if goal in self._seats]
                self._seated.publish(String(data=json.dumps(seated)))
