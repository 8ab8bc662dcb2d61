"""Publishing the status of the scene's goals on `sim/task` and `sim/seated`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from aim_teleop.msg import Task, TaskGoal
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.scene.goals import OnAxis
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.success import Judge
from aim_teleop_ros.scene.task import score

_PERIOD = 0.125  # s between two judgements


class TaskTopics:
    """Publishes both topics, latched, whenever their content changes."""

    def __init__(self, node: Node, robot: Robot, scene: Scene) -> None:
        self._scene, self._log, self._judge = scene, node.get_logger(), Judge(robot, scene)
        self._task = node.create_publisher(Task, "sim/task", spinning.LATCHED)
        self._seats = [i for i, g in enumerate(scene.goals) if isinstance(g.condition, OnAxis)]
        if self._seats:
            self._seated = node.create_publisher(String, "sim/seated", spinning.LATCHED)
        self._told: object = None
        self._met: list[str] | None = None
        self._due, self._resets = -math.inf, 0

    def update(
        self,
        joints: Mapping[str, float],
        parts: SceneState,
        seed: int,
        resets: int,
        now: float,
        stamp: Any,
    ) -> None:
        """Judge the goals, if that is due. `now` is in seconds of simulated time."""
        if resets != self._resets or now < self._due - 2 * _PERIOD:
            self._due, self._resets = -math.inf, resets
            self._judge.restart()
        if now < self._due:
            return
        self._due = now + _PERIOD
        if self._scene.goals:
            self._judge.observe(now, joints, parts)
        if len(standings := self._judge.standings) < len(self._scene.goals):
            return
        points = score(self._scene, parts)
        summary = resets, points, [(each.verdict.words, each.advice) for each in standings]
        if summary == self._told:
            return
        self._told, task = summary, Task(scene=self._scene.name, seed=seed, resets=resets)
        task.header.stamp, task.score = stamp, points
        for name, part, verdict, advice in standings:
            goal = TaskGoal(name=name, part=part, met=verdict.met, message=verdict.words)
            goal.distance, goal.angle, goal.advice = verdict.distance, verdict.angle, advice
            task.goals.append(goal)
        self._task.publish(task)
        if (done := [each.name for each in standings if each.verdict.met]) != self._met:
            self._met = done
            if done:
                self._log.info(f"goals met: {', '.join(done)}")
            if self._seats:
                seats = (standings[index] for index in self._seats)
                seated = [each.part for each in seats if each.verdict.met]
                self._seated.publish(String(data=json.dumps(seated)))
