"""Telling a new operator what to do next to meet a scene's goals, gripping parts from above.

The guide uses only the present state and remembers nothing, so it recovers from any mistake.
"""

import math
from collections.abc import Sequence

from aim_teleop_ros.console.guiding.agenda import Agenda
from aim_teleop_ros.console.guiding.gripper import UPRIGHT, GripperState
from aim_teleop_ros.console.guiding.jointed import take_hold, work_joint
from aim_teleop_ros.console.guiding.meshing import out_of_step
from aim_teleop_ros.console.guiding.moving import HALF_HAND, Moving
from aim_teleop_ros.console.guiding.picking import AT_HEIGHT, DEEP, LOCKS_WITHIN, SHALLOW, Pick
from aim_teleop_ros.console.guiding.placing import Placing, way_to_place
from aim_teleop_ros.console.guiding.steps import Step, dead_end, out_of_reach
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.task import Standing

_FALLEN = math.radians(30)
_EITHER_ARM = 0.12  # m by which the active arm's home may be the further from a part


class Guide:
    """Finds the next step from one snapshot of the scene.

    `surfaces` has the parts at their present poses, and `standings` judges the goals by those poses
    alone. `hands` are the arms that have grippers, with the active one first.
    """

    def __init__(
        self,
        scene: Scene,
        surfaces: Surfaces,
        standings: Sequence[Standing],
        hands: Sequence[GripperState],
    ) -> None:
        self._scene, self._surfaces, self._hands = scene, surfaces, hands
        self._agenda = Agenda(scene, surfaces, standings)
        self._moving = Moving(surfaces, hands, {each.name for each in scene.obstacles})
        self._loose = {part.name for part in scene.parts if part.is_loose}

    def next(self) -> tuple[int | None, Step]:
        """Return the index of the goal that is being worked on, and the step."""
        agenda, standings = self._agenda, self._agenda.standings
        if hand := next((each for each in self._hands if each.held), None):
            choose = self._moving.choose(hand, f"which holds {hand.held}")
            if hand.held in self._scene.joints:
                index, step = work_joint(agenda, hand)
                return index, choose or step
            placing = Placing(agenda, self._moving, hand)
            return placing.index, choose or placing.step()
        if all(each.verdict.met for each in standings):
            return None, Step("Every goal is met")
        if not (due := agenda.due()):
            index = next(i for i, each in enumerate(standings) if not each.verdict.met)
            return index, Step("The goals wait for each other; check them in the scene file")

        def is_under_tool(index: int) -> bool:
            at = self._surfaces.poses[standings[index].part].p
            return math.dist(at[:2], self._hands[0].tool.p[:2]) < 2 * LOCKS_WITHIN

        # A goal that cannot be met is left until the others are.
        due.sort(key=lambda index: not is_under_tool(index))
        steps = (self._work_on(index) for index in due)
        possible = (each for each in steps if not each[1].is_dead_end)
        return next(possible, None) or self._work_on(due[0])

    def _work_on(self, index: int) -> tuple[int, Step]:
        agenda, standing = self._agenda, self._agenda.standings[index]
        if standing.part in self._scene.joints:
            return index, take_hold(agenda, index)
        is_aside = vector.norm(standing.verdict.across) > 2 * HALF_HAND
        if is_aside and (name := out_of_step(agenda, index)):
            index = [each.part for each in agenda.standings].index(name)
            return index, self._fetch(index).with_reason(f"{name} is out of step")
        return index, self._fetch(index)

    def _fetch(self, index: int) -> Step:
        standing, surfaces = self._agenda.standings[index], self._surfaces
        name = standing.part
        if surfaces.has_fallen_off(name):
            return Step(f"{name} has fallen off the table. Take a fresh scene", "fresh")
        if standing.verdict.tilt > _FALLEN:
            return Step(f"{name} has fallen over. Stand it up, or take a fresh scene", "fresh")
        covered = [name]
        while (cover := surfaces.cover(covered[-1])) and cover not in covered:
            if cover not in self._loose:
                lower = covered[-1]
                return dead_end(f"{lower} is under {cover}, so it cannot be gripped from above")
            covered.append(cover)
        if (topmost := covered[-1]) != name:
            return self._grip(topmost, None).with_reason(f"{topmost} is on top of {name}")
        return self._grip(name, index)

    def _grip(self, name: str, index: int | None) -> Step:
        """Choose an arm, and grip the part. If `index` is None, the part is only to be put aside."""
        surfaces, moving, active = self._surfaces, self._moving, self._hands[0]
        if name not in self._loose:
            return dead_end(f"{name} is fixed, so it cannot be moved")
        at, (low, top) = surfaces.poses[name].p, surfaces.span(name)
        depth, has_axis = min(DEEP, 0.6 * (top - low)), False
        if index is not None:
            depth = self._grip_depth(index)
            has_axis = any(each.frame == name for each in self._scene.fixtures)
            has_axis &= self._agenda.standings[index].verdict.tilt < UPRIGHT
        hands = [*self._hands]
        hands.sort(key=lambda hand: math.dist(hand.home, at) - _EITHER_ARM * (hand is active))
        picks = [Pick(surfaces, hand, name, depth, has_axis) for hand in hands]
        if not (picks := [each for each in picks if each.fits]):
            hint = ". If it has two handles, grip one with each hand" * (len(hands) > 1)
            return dead_end(f"{name} is too wide to be gripped from above{hint}")

        def way(pick: Pick) -> Vector:
            return vector.ZERO if index is None else way_to_place(self._agenda, index, pick.hand)

        takers = (each for each in picks if each.can_reach())
        both = (each for each in picks if each.can_reach() and each.can_reach(way(each)))
        if (pick := next(both, None) or next(takers, None)) is None:
            return out_of_reach(name)
        if not any(each.can_reach(way(each)) for each in picks):
            return out_of_reach(f"The place for {name}")
        why = f"which is nearer to {name}" if pick is picks[0] else f"which can reach for {name}"
        return (
            moving.make_room(pick.hand, at, vector.add(at, way(pick)))
            or moving.choose(pick.hand, why)
            or pick.step(moving)
        )

    def _grip_depth(self, index: int) -> float:
        """Return how far below its top to grip the part. One that sits among mates needs a shallow grip."""
        standing, surfaces = self._agenda.standings[index], self._surfaces
        low, top = surfaces.span(standing.part)
        among = max((surfaces.span(m)[1] for m in self._agenda.mates(index)), default=-math.inf)
        is_sunk = among > top + standing.verdict.along[2] - DEEP
        if is_sunk and standing.verdict.tilt > UPRIGHT:  # By its top edge, it would tip out.
            return max(SHALLOW, min(0.65 * (top - low), top - among - AT_HEIGHT))
        return min(SHALLOW if is_sunk else DEEP, 0.6 * (top - low))
