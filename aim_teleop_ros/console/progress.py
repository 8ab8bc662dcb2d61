"""How the task stands: the checklist, what each gripper holds and how high, and the next step."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.guide import Guide, Hand
from aim_teleop_ros.console.steps import Step
from aim_teleop_ros.console.surfaces import Surfaces
from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.goals import Goal, mm
from aim_teleop_ros.senders.hands import arm_name

_PERIOD = 0.12  # s between two looks
_MOVED = (5e-5, 5e-4)  # m and rad, by which a part must move to be judged again
_SQUEEZED = 0.05  # of its opening, by which a gripper that holds something is short of its command
_FIRM = 0.4  # the same, for one that will not let it slip
_STALLED = 0.01  # of its opening, the most by which it then moves between two looks
_IN_HAND = 0.015  # m from the fingertips to a part that they may hold
_SLACK = 0.003  # m, the most by which they are then wider apart than it


def _to_do(goal: Goal, part: str) -> str:
    return goal.name or f"{part} to be {goal.summary}"


def _why(standing: task.Standing, is_held: bool) -> str:
    """How far to move it is left to the step, which knows what is in the way."""
    words, advice = standing.verdict.words, standing.advice
    if standing.verdict.met:
        return words + ", but still held" * is_held
    return words if advice.startswith("move it") else f"{words}; {advice}"


class Progress:
    def __init__(self, cell: Cell, robot: Robot, convention: Convention) -> None:
        self._cell, self._robot, self._convention = cell, robot, convention
        self.arm_ids = tuple(robot.arms)
        self._surfaces = Surfaces(cell.scene)
        self._fingers = {arm: fingers_of(robot, arm) for arm in robot.arms}
        self._homes = {arm: robot.home_pose(arm).p for arm in robot.arms}
        self._openings: dict[str, float] = {}
        self._judged: dict[str, Pose] = {}
        self._standings: list[task.Standing] = []
        self._score, self._looked = "", -math.inf
        self.task: dict[str, Any] | None = None  # for the page; None if the scene has no goals
        self.arms: dict[str, dict[str, Any]] = {}  # the same, by id

    def look(
        self, poses: Mapping[str, Pose], arms: Sequence[Any], modes: Mapping[str, str], now: float
    ) -> None:
        """`arms` are the status's, with the active one first."""
        if now - self._looked < _PERIOD:
            return
        self._looked, scene = now, self._cell.scene
        parts = {name: poses[name] for name in scene.part_names if name in poses}
        self._surfaces.place(parts)
        hands = [hand for arm in arms if (hand := self._hand(arm, modes[arm.id], poses))]
        self.arms = {arm.id: self._height(poses[self._tool(arm.id)].p, "") for arm in arms}
        self.arms |= {hand.id: self._height(hand.tips, hand.held) for hand in hands}
        if scene.goals:
            self.task = self._task(parts, hands)

    def _tool(self, arm_id: str) -> str:
        return self._robot.arms[arm_id].tool

    def _hand(self, arm: Any, mode: str, poses: Mapping[str, Pose]) -> Hand | None:
        robot, joints = self._robot, self._robot.home | self._cell.joints
        fingers, gripper = self._fingers[arm.id], robot.arms[arm.id].gripper
        if fingers is None or gripper is None:
            return None
        wrist = robot.urdf.joints[robot.arms[arm.id].joints[-1]]
        up = math.copysign(1.0, quaternion.rotate(poses[wrist.child].wxyz, wrist.axis)[2])
        least, most = sorted(up * (end - joints[wrist.name]) for end in (wrist.lower, wrist.upper))
        opening = gripper.grip(joints[gripper.joints[0]])
        hand = Hand(
            id=arm.id,
            name=arm_name(arm.id, len(robot.arms)).lower(),
            tool=poses[self._tool(arm.id)],
            home=self._homes[arm.id],
            mode=mode,
            fingers=fingers,
            opening=opening,
            held="",
            wrist=(least, most),
            presses=Cause.CONTACT in arm.clamped,
            is_firm=arm.grip < max(_SQUEEZED, opening - _FIRM),
        )
        before, self._openings[arm.id] = self._openings.get(arm.id, opening), opening
        is_stalled = opening > arm.grip + _SQUEEZED and abs(opening - before) < _STALLED
        return hand._replace(held=self._between_fingers(hand)) if is_stalled else hand

    def _between_fingers(self, hand: Hand) -> str:
        seen = self._surfaces.poses
        loose = (part.name for part in self._cell.scene.parts if part.mass and part.name in seen)
        gap, name = min(
            ((self._surfaces.distance(name, hand.tips), name) for name in loose), default=(1.0, "")
        )
        if gap >= _IN_HAND:
            return ""
        # Fingers also seem to have stalled when their joint states are late.
        slack = hand.opening * hand.fingers.span - 2 * self._surfaces.half_width(name)
        return name if slack < _SLACK else ""

    def _height(self, tips: Sequence[float], held: str) -> dict[str, Any]:
        x, y, z = tips
        z = min(z, self._surfaces.span(held)[0]) if held else z
        below = self._surfaces.below((x, y, z), held)
        return {
            "held": held,
            "height": f"{mm(below.gap)} over {below.name}" if below else "",
            "plumb": [round(each, 4) for each in (x, y, z - below.gap, below.gap)]
            if below
            else None,
        }

    def _has_moved(self, parts: Mapping[str, Pose]) -> bool:
        return parts.keys() != self._judged.keys() or any(
            pose.distance_to(parts[name]) > _MOVED[0] or pose.angle_to(parts[name]) > _MOVED[1]
            for name, pose in self._judged.items()
        )

    def _task(self, parts: dict[str, Pose], hands: list[Hand]) -> dict[str, Any]:
        scene = self._cell.scene
        if unseen := [name for name in scene.part_names if name not in parts]:
            goals = [{"name": _to_do(g, g.part), "state": "later", "why": ""} for g in scene.goals]
            step = Step(f"Waiting for {unseen[0]} to appear on tf")
            return {"goals": goals, "score": "", "part": "", **self._shown(step, None)}
        if self._has_moved(parts):
            self._judged, self._standings = parts, task.judge(scene, parts)
            self._score = task.score(scene, parts)
        standings = self._standings
        if hands:
            index, step = Guide(scene, self._surfaces, standings, hands).next()
        else:
            index = next((i for i, each in enumerate(standings) if not each.verdict.met), None)
            step = Step("Every goal is met" if index is None else standings[index].advice)
        held = {hand.held for hand in hands}
        goals = [
            {
                "name": name if verdict.met else _to_do(scene.goals[i], part),
                "state": "next" if i == index else "met" if verdict.met else "later",
                "why": _why(standings[i], part in held),
            }
            for i, (name, part, verdict, _) in enumerate(standings)
        ]
        aim = step.leads_to(hands[0].tool) if hands else None
        part = "" if index is None else standings[index].part
        return {"goals": goals, "score": self._score, "part": part, **self._shown(step, aim)}

    def _shown(self, step: Step, aim: Sequence[float] | None) -> dict[str, Any]:
        return {
            "step": step.words,
            "control": step.control,
            "moves": step.moves(self._convention),
            "aim": aim and [round(each, 3) for each in aim],
        }
