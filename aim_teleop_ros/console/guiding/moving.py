"""The steps that move a gripper across the scene without a collision."""

import math
from collections.abc import Sequence

from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.link.modes import Mode

HALF_HAND = 0.06  # m
LIFT_TO = 0.03  # m over what is in the way
OPEN = Step("Hold Open, until the fingers are wide apart", "z")
_CLEAR = 0.008  # m over what is in the way, which is the least that will do
_OBSTACLE_CLEARANCE = 0.01  # m more, which control keeps from an obstacle
_ELBOW_ROOM = 0.22  # m between two tools, seen from above
_DETOURS = (0.08, 0.12, 0.16, 0.2, 0.25, 0.3)  # m to the side of a way


def level(way: Vector) -> Vector:
    return way[0], way[1], 0.0


def in_mode(hand: GripperState, mode: Mode, why: str) -> Step | None:
    return None if hand.mode == mode else Step(f"Choose {mode.title()}, {why}", mode.value)


class Moving:
    """Plans clear moves. A method returns None if no step is needed. The first of `hands` is active."""

    def __init__(
        self, surfaces: Surfaces, hands: Sequence[GripperState], obstacles: set[str]
    ) -> None:
        self._surfaces, self.hands, self._obstacles = surfaces, hands, obstacles

    def choose(self, hand: GripperState, why: str) -> Step | None:
        return None if hand is self.hands[0] else Step(f"Choose the {hand.name}, {why}", hand.id)

    def _rise(self, hand: GripperState, start: Vector, end: Vector) -> tuple[float, str]:
        """Return how far the hand must rise to pass from `start` to `end`, and over what."""
        surfaces, low, half_width = self._surfaces, hand.tips[2], HALF_HAND
        if hand.held:
            low = min(low, surfaces.span(hand.held)[0])
            half_width = max(half_width, surfaces.half_width(hand.held))
        top, name = surfaces.highest(start, end, half_width, [each.held for each in self.hands])
        top += _OBSTACLE_CLEARANCE * (name in self._obstacles)
        if below := surfaces.below((*start[:2], low), hand.held):
            top = max(top, low - below.gap)
        return (0.0 if low > top + _CLEAR else top + LIFT_TO - low), name

    def lift(self, hand: GripperState, way: Vector = vector.ZERO) -> Step | None:
        """Return a step that raises the gripper, if it or its part would hit something along `way`."""
        if hand.held and not hand.is_firm:
            return Step(f"Hold Close, until the grip on {hand.held} is firm", "x")
        if not (rise := self._rise(hand, hand.tool.p, vector.add(hand.tool.p, way))[0]):
            return None
        if not (hand.held or hand.is_open):
            return OPEN
        step = Step(f"Lift {hand.held or 'the tool'} clear", by=(0.0, 0.0, rise))
        return in_mode(hand, Mode.FREE, "to move on") or step

    def go(self, hand: GripperState, words: str, way: Vector) -> Step:
        """Return the next step of the horizontal move `way`, going over obstacles or around tall ones."""
        start, end = hand.tool.p, vector.add(hand.tool.p, way)
        rise, name = self._rise(hand, start, end)
        is_beside = name in (self._rise(hand, each, each)[1] for each in (start, end))
        if name and rise and not is_beside and not self._can_rise(hand, start, end, rise):
            if (via := self._around(hand, start, end, rise)) is None:
                problem = f"{name} is in the way, and the arm can pass neither over nor around it"
                return Step(problem)
            words, way = f"{words}, going around {name}", vector.subtract(via, start)
        move = in_mode(hand, Mode.FREE, "to move sideways") or Step(words, by=way)
        return self.lift(hand, way) or move

    def _can_rise(self, hand: GripperState, start: Vector, end: Vector, rise: float) -> bool:
        least = (0.0, 0.0, rise - LIFT_TO + _CLEAR)
        return all(hand.can_reach(vector.add(each, least)) for each in (start, end))

    def _around(self, hand: GripperState, start: Vector, end: Vector, rise: float) -> Vector | None:
        """Return a reachable via point through which the gripper need not rise as far, or None."""
        side = vector.unit(vector.cross(vector.Z, vector.subtract(end, start)))
        vias = (
            vector.add(vector.lerp(start, end, share), vector.scale(side, sign * offset))
            for offset in _DETOURS
            for share in (0.5, 0.0, 1.0)
            for sign in (1.0, -1.0)
        )
        for via in vias:
            highest = max(self._rise(hand, start, via)[0], self._rise(hand, via, end)[0])
            if highest < rise - _CLEAR and hand.can_reach(via):
                return via
        return None

    def make_room(self, hand: GripperState, *places: Vector) -> Step | None:
        """Return a step that moves another arm away, if one is near any of the `places`."""
        for other in self.hands:
            is_near = any(math.dist(other.tool.p[:2], at[:2]) < _ELBOW_ROOM for at in places)
            if other is not hand and is_near and math.dist(other.tool.p, other.home) > HALF_HAND:
                home = Step(f"Hold Home, to take the {other.name} out of the way", "h")
                return self.choose(other, "which is in the way") or self.lift(other) or home
        return None
