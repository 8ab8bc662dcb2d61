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
from aim_teleop_ros.scene.task import judge, score

_PERIOD = 0.2  # s between two judgements


class TaskTopics:
    """Both are latched, and published when their words change."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self._scene, self._log = scene, node.get_logger()
        self._task = node.create_publisher(Task, "sim/task", spinning.LATCHED)
        self._seats = [
            i for i, each in enumerate(scene.goals) if isinstance(each.condition, OnAxis)
        ]
        if self._seats:
            self._seated = node.create_publisher(String, "sim/seated", spinning.LATCHED)
        self._judged: object = None
        self._told: object = None
        self._met: list[str] | None = None
        self._due = -math.inf

    def update(
        self, parts: dict[str, Pose], seed: int, resets: int, now: float, stamp: Any
    ) -> None:
        if now < self._due or (resets, parts) == self._judged:
            return
        self._judged = resets, dict(parts)
        self._due, standings = now + _PERIOD, judge(self._scene, parts)
        points = score(self._scene, parts)
        if (
            summary := (resets, points, [(each.verdict.words, each.advice) for each in standings])
        ) == self._told:
            return
        self._told, task = summary, Task(scene=self._scene.name, seed=seed, resets=resets)
        task.header.stamp, task.score = stamp, points
        task.goals = [
            TaskGoal(
                name=name,
                part=part,
                met=met,
                message=words,
                distance=far,
                angle=angle,
                advice=advice,
            )
            for name, part, (met, words, far, angle, *_), advice in standings
        ]
        self._task.publish(task)
        if (done := [each.name for each in standings if each.verdict.met]) != self._met:
            self._met = done
            if done:
                self._log.info(f"goals met: {', '.join(done)}")
            if self._seats:
                seats = (standings[index] for index in self._seats)
                seated = [each.part for each in seats if each.verdict.met]
                self._seated.publish(String(data=json.dumps(seated)))
