"""The task's progress for the page: the goals, what each gripper holds, and the next step."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.guiding.gripper import GripperState, clearance_reach
from aim_teleop_ros.console.guiding.guide import Guide
from aim_teleop_ros.console.guiding.reach import Reach
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.console.guiding.two_handed import two_handed
from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.geometry.arrival import mm
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.terms import Cause, TorsoMode, TorsoState
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.grasp import Grasp
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.success import Judge
from aim_teleop_ros.senders.hands import arm_name

_PERIOD = 0.1  # s between two looks
_FIRM = 0.4  # of its stroke, by which a gripper with a firm grip is short of its command
_SHORT, _STILL = 0.0015, 0.0001  # m from a tool's target, and between two looks
_TURNED = 0.03  # rad
_OVER = 0.0005  # m sideways, within which a part counts as over its place
_SHUT = 0.05  # A gripper that is asked to close this far squeezes as hard as it can.


def _to_do(goal: Goal, part: str) -> str:
    return goal.name or f"{part} to be {goal.summary}"


def _why(standing: task.Standing, is_in_place: bool) -> str:
    """Say why the goal is not met. Advice to move the part is left out, since the step gives it."""
    verdict, advice = standing.verdict, standing.advice
    must_turn = (verdict.tilt or verdict.spin) and not any(abs(x) > _OVER for x in verdict.across)
    return f"{verdict.words}; {advice}" if advice and (is_in_place or must_turn) else verdict.words


class Progress:
    def __init__(self, cell: Cell, robot: Robot, convention: Convention) -> None:
        self._cell, self._robot, self._convention = cell, robot, convention
        self.tools = {arm_id: arm.tool for arm_id, arm in robot.arms.items()}
        self._surfaces = Surfaces(cell.scene)
        self._fingers = {arm: fingers_of(robot, arm) for arm in robot.arms}
        self._homes = {arm: robot.home_pose(arm).p for arm in robot.arms}
        self._clearances = {arm: clearance_reach(robot, arm) for arm in robot.arms}
        self._reaches = {arm: Reach(robot, arm) for arm in robot.arms}
        self._untracked = {arm: Grasp(robot, arm, ()) for arm in robot.arms}
        self._torso_could_help = False
        self._heard_task: Any = None
        self._last: dict[str, Pose] = {}  # each tool, at the last look
        self._blocked: dict[str, Pose] = {}  # where a tool stood while its target was lower
        self._judge, self._looked = Judge(robot, cell.scene), -math.inf
        self.task: dict[str, Any] | None = None  # for the page; None if the scene has no goals
        self.arms: dict[str, dict[str, Any]] = {}  # each arm's held part and height, for the page

    def look(
        self,
        poses: Mapping[str, Pose],
        arms: Sequence[Any],
        modes: Mapping[str, str],
        is_linked: bool,
        now: float,
    ) -> None:
        """Update `task` and `arms` when due. `arms` are the status's entries, the active one first."""
        if now - self._looked < _PERIOD:
            return
        self._looked, scene = now, self._cell.scene
        parts = SceneState({name: poses[name] for name in scene.part_names if name in poses})
        self._surfaces.place(parts)
        if (status := self._cell.status) and status.torso_mode:
            self._follow_torso(status.torso_mode, status.torso_state)
        self._follow_order()
        asked = {arm.id: arm.grip for arm in arms}
        self._judge.observe(now, self._cell.joints, parts, asked)
        hands = [hand for arm in arms if (hand := self._hand(arm, modes[arm.id], poses))]
        self.arms = {arm.id: self._height(poses[self.tools[arm.id]].p, "") for arm in arms}
        self.arms |= {hand.id: self._height(hand.tips, hand.held) for hand in hands}
        if not parts:
            self._show_untracked_holds(asked, now)
        if scene.goals:
            self.task = self._task(parts, hands, is_linked)

    def _show_untracked_holds(self, asked: Mapping[str, float], now: float) -> None:
        """Say that a gripper holds something if its fingers have stalled, since no part is tracked."""
        for arm_id, grip in asked.items():
            self._untracked[arm_id].update(now, self._robot.home | self._cell.joints, {}, grip)
            if self._untracked[arm_id].is_stalled:
                self.arms[arm_id]["held"] = "something"

    def _follow_order(self) -> None:
        """Take resets and finished steps from the stack's judge, which also watches while no page is open."""
        heard, last, self._heard_task = self._cell.task, self._heard_task, self._cell.task
        if heard is not last and len(heard.goals) == len(self._cell.scene.goals):
            if last is None or heard.resets != last.resets:
                self._judge.restart()
            self._judge.order.adopt([goal.met for goal in heard.goals])

    def _follow_torso(self, mode: str, state: str) -> None:
        """Tell each reach test whether the torso helps, or else where it has come to rest."""
        obeys = state != TorsoState.NOT_FOLLOWING
        self._torso_could_help = obeys and mode == TorsoMode.HOLD
        for reach in self._reaches.values():
            reach.torso_helps = obeys and mode == TorsoMode.AUTO
            if state != TorsoState.MOVING:
                reach.hold_torso(self._cell.joints)

    def _with_torso(self, guide: Guide, step: Step) -> Step:
        """Return `step`, with the advice to let the torso help if that brings a goal within reach."""
        if not (step.is_out_of_reach and self._torso_could_help):
            return step
        for reach in self._reaches.values():
            reach.torso_helps = True  # until the next look
        if guide.next()[1].is_dead_end:
            return step
        return Step(f"{step.words}. Set the torso to Auto", "auto")

    def _hand(self, arm: Any, mode: str, poses: Mapping[str, Pose]) -> GripperState | None:
        robot, joints = self._robot, self._robot.home | self._cell.joints
        fingers, gripper = self._fingers[arm.id], robot.arms[arm.id].gripper
        if fingers is None or gripper is None:
            return None
        wrist = robot.urdf.joints[robot.arms[arm.id].joints[-1]]
        up = math.copysign(1.0, quaternion.rotate(poses[wrist.child].wxyz, wrist.axis)[2])
        least, most = sorted(up * (end - joints[wrist.name]) for end in (wrist.lower, wrist.upper))
        opening = gripper.grip(joints[gripper.joints[0]])
        return GripperState(
            id=arm.id,
            name=arm_name(arm.id, len(robot.arms)).lower(),
            tool=poses[self.tools[arm.id]],
            home=self._homes[arm.id],
            mode=mode,
            fingers=fingers,
            opening=opening,
            held=next(iter(self._judge.grasps[arm.id].held), ""),
            wrist=(least, most),
            presses=Cause.CONTACT in arm.clamped,
            can_reach=self._reaches[arm.id],
            is_blocked=self._is_blocked(arm),
            least_height=self._clearances[arm.id] - fingers.tips,
            is_firm=arm.grip < max(_SHUT, opening - _FIRM),
        )

    def _is_blocked(self, arm: Any) -> bool:
        """Return whether the tool has stood still above its target, and has not moved away since."""
        tool, target = from_pose_message(arm.measured), from_pose_message(arm.target)
        last, self._last[arm.id] = self._last.get(arm.id, target), tool
        if arm.following and tool.p[2] > target.p[2] + _SHORT and tool.distance_to(last) < _STILL:
            self._blocked[arm.id] = tool
        at = self._blocked.get(arm.id)
        if at and (tool.distance_to(at) > _SHORT or tool.angle_to(at) > _TURNED):
            del self._blocked[arm.id]
        return arm.id in self._blocked

    def _height(self, tips: Sequence[float], held: str) -> dict[str, Any]:
        x, y, z = tips
        z = min(z, self._surfaces.span(held)[0]) if held else z
        below = self._surfaces.below((x, y, z), held)
        if below is None:
            return {"held": held, "height": "", "plumb": None}
        plumb = [round(each, 4) for each in (x, y, z - below.gap, below.gap)]
        return {"held": held, "height": f"{mm(below.gap)} over {below.name}", "plumb": plumb}

    def _task(
        self, parts: SceneState, hands: list[GripperState], is_linked: bool
    ) -> dict[str, Any]:
        scene = self._cell.scene
        if unseen := [name for name in scene.part_names if name not in parts]:
            goals = [{"name": _to_do(g, g.part), "state": "later", "why": ""} for g in scene.goals]
            step = Step(f"Waiting for {unseen[0]} to appear on tf")
            return {"goals": goals, "score": "", "part": "", **self._shown(step, None)}
        placements, standings = self._judge.placements, self._judge.standings
        index = next((i for i, each in enumerate(placements) if not each.verdict.met), None)
        step = Step("Every goal is met" if index is None else placements[index].advice)
        if hands and placements:
            guide = Guide(scene, self._surfaces, placements, hands)
            index, step = two_handed(placements, hands, is_linked) or guide.next()
            step = self._with_torso(guide, step)
        if index is None and not self._judge.held and not all(s.verdict.met for s in standings):
            step = Step("Wait for the parts to come to rest")
        goals = [
            {
                "name": name if verdict.met else _to_do(scene.goals[i], part),
                "state": "next" if i == index else "met" if verdict.met else "later",
                "why": _why(standings[i], placements[i].verdict.met),
            }
            for i, (name, part, verdict, _) in enumerate(standings)
        ]
        aim = step.leads_to(hands[0].tool) if hands else None
        part = "" if index is None else standings[index].part
        score = task.score(scene, parts)
        return {"goals": goals, "score": score, "part": part, **self._shown(step, aim)}

    def _shown(self, step: Step, aim: Sequence[float] | None) -> dict[str, Any]:
        return {
            "step": step.words,
            "control": step.control,
            "moves": step.moves(self._convention),
            "aim": aim and [round(each, 3) for each in aim],
        }
