"""Decides whether a task has succeeded, from the measured joints and the scene's measured state."""

import math
from collections.abc import Mapping

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.grasp import Grasp
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.order import GoalOrder
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.task import Standing

MUST_REST = 1.0  # s for which a goal's parts must be let go and at rest
LONGEST_WAIT = 4.0  # s that parts are given to come to rest after the robot's last motion
_AT_REST = 0.00025  # m, the most that any point of a resting part moves
_BESIDE = 0.02  # m between two parts' bounding spheres, within which one may move the other


class Judge:
    """Judges one attempt at a scene's task.

    A goal is met when its part is in place, and has been let go and at rest for `MUST_REST` seconds,
    as have the parts beside it. The task has succeeded when every goal is met, unless they were
    all in place at the start. Goals that have an `order` count only in that order.
    """

    def __init__(self, robot: Robot, scene: Scene) -> None:
        self._scene = scene
        self._radii = {part.name: part.radius for part in scene.parts if part.mass}
        self.grasps = {arm: Grasp(robot, arm, scene.movable_outlines) for arm in robot.arms}
        self._is_ordered = any(goal.after for goal in scene.goals)
        self._needed_joints = set(robot.needed_joints)
        self.restart()

    def restart(self) -> None:
        """Begin another attempt, as after a scene reset."""
        self._now, self.order = -math.inf, GoalOrder(self._scene.goals)
        self._first = self._parts = SceneState()
        self._resting: dict[str, tuple[Pose, float]] = {}  # where each part rests, and since when
        self._placed: tuple[SceneState, list[Standing]] = (self._parts, [])
        self._standings: list[Standing] | None = None
        self._was_met_at_start: bool | None = None

    def observe(
        self,
        now: float,
        joints: Mapping[str, float],
        parts: SceneState,
        asked: Mapping[str, float] | None = None,
    ) -> None:
        """Take in a measurement. Call this 10 to 30 times a second.

        A measurement that lacks a finite joint or a part is ignored.

        Args:
            now: The time, in seconds.
            joints: The robot's measured joints.
            parts: The scene's measured state.
            asked: Each arm's commanded grip, if it is known.
        """
        if not (self._needed_joints <= joints.keys() and {*self._scene.part_names} <= parts.keys()):
            return
        if not math.isfinite(sum(joints[name] for name in self._needed_joints)):
            return
        if now < self._now:  # The simulator has been reset.
            self.restart()
        self._now, self._parts, self._standings = now, SceneState() | parts, None
        self._first = self._first or self._parts
        loose = {name: parts[name] for name in self._radii}
        for arm_id, grasp in self.grasps.items():
            grasp.update(now, joints, loose, asked.get(arm_id) if asked else None)
        held = self.held
        for name, pose in loose.items():
            was, _ = self._resting.setdefault(name, (pose, now))
            moved = pose.distance_to(was) + self._radii[name] * pose.angle_to(was)
            if moved > _AT_REST or name in held:
                self._resting[name] = pose, now
        if self._is_ordered:  # The order depends on every measurement, even if nobody asks now.
            self._placed = self._parts, self.order.update(task.judge(self._scene, self._parts))

    @property
    def held(self) -> set[str]:
        """The names of the parts that any gripper holds."""
        return {name for grasp in self.grasps.values() for name in grasp.held}

    @property
    def placements(self) -> list[Standing]:
        """Each goal's status from the parts' poses alone, or nothing before a complete measurement."""
        if self._parts != self._placed[0]:
            self._placed = self._parts, task.judge(self._scene, self._parts)
        return self._placed[1]

    @property
    def standings(self) -> list[Standing]:
        """Each goal's status, in the scene's order. It is empty before a complete measurement."""
        if self._standings is None:
            self._standings = [
                self._with_rest(each) if each.verdict.met and n not in self.order.steps else each
                for n, each in enumerate(self.placements)
            ]
        return self._standings

    def _with_rest(self, standing: Standing) -> Standing:
        name = standing.part
        if name in self.held:
            why, advice = "still held", "let go of it"
        elif (other := self._unsettled_near(name)) is None:
            return standing
        elif other in self.held:
            why, advice = f"{other} is still held beside it", f"let go of {other}"
        else:
            why, advice = f"{'it' if other == name else other} has not come to rest", "wait"
        verdict = standing.verdict._replace(met=False, words=f"{standing.verdict.words}, but {why}")
        return standing._replace(verdict=verdict, advice=advice)

    def _unsettled_near(self, name: str) -> str | None:
        """Return `name` if that part is moving, or else a moving part that could push it, or None."""
        at, reach = self._parts[name], self._radii.get(name, 0.0) + _BESIDE
        restless = (
            other
            for other, (pose, since) in self._resting.items()
            if self._now - since < MUST_REST and pose.distance_to(at) < reach + self._radii[other]
        )
        return min(restless, key=lambda other: other != name, default=None)

    @property
    def was_met_at_start(self) -> bool:
        """Whether every goal was in place in the first measurement, which leaves nothing to do."""
        if self._was_met_at_start is None and self._first:
            standings = task.judge(self._scene, self._first)
            self._was_met_at_start = bool(standings) and all(s.verdict.met for s in standings)
        return bool(self._was_met_at_start)

    @property
    def why_not(self) -> str:
        """Why the task has not succeeded. It is empty once it has, or if the scene has no goals."""
        if self._scene.goals and not self._parts:
            return "the poses of the robot and of every part have not been heard"
        if self.was_met_at_start:
            return "every goal was already met at the start"
        # A misplaced part is reported before a part that is still settling.
        standings = (*self.placements, *self.standings)
        return next((each.verdict.words for each in standings if not each.verdict.met), "")

    @property
    def is_settling(self) -> bool:
        """Whether the verdict may still turn to success with no further motion of the robot."""
        if not self.why_not or self.was_met_at_start:
            return False
        held = self.held.difference(*(grasp.in_doubt for grasp in self.grasps.values()))
        moving = {n for n, (_, since) in self._resting.items() if self._now - since < MUST_REST}
        return bool(moving - held) and not any(each.part in held for each in self.placements)
