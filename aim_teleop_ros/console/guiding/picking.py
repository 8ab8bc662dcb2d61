"""The steps that grip a part from above."""

import math

import numpy as np

from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.moving import LIFT_TO, OPEN, Moving, in_mode, level
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.geometry import Vector, quaternion, vector
from aim_teleop_ros.link.modes import Mode

LOCKS_WITHIN = 0.012  # m from an axis, which is well within what `insert` captures
CENTRED, DEAD_ON = 0.0025, 0.001  # m
DEEP, SHALLOW = 0.014, 0.008  # m of a part's top that the fingers take
AT_HEIGHT = 0.002  # m
_SPARE = 0.003  # m between the open fingers and a part, both sides together
_ROUND = 1.1  # the most that a round part's greatest width is of its least
_LINED_UP = math.radians(3)
_DIRECTIONS = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0.0, math.pi, 12)])


def _heading(way: Vector) -> float:
    return math.atan2(way[1], way[0])


class Pick:
    """One gripper's grasp of the part `name`, `depth` metres below its top.

    `has_axis` says whether the mode `insert` can lock to the part.
    """

    def __init__(
        self, surfaces: Surfaces, hand: GripperState, name: str, depth: float, has_axis: bool
    ) -> None:
        self._surfaces, self.hand, self._name = surfaces, hand, name
        self._has_axis = has_axis and not hand.fingers.is_one_sided
        low, top = surfaces.span(name)
        height = min(max(top - depth, low + hand.least_height), top - AT_HEIGHT)
        outline = surfaces.corners(name, over=height)[:, :2]
        x, y = ((outline.min(axis=0) + outline.max(axis=0)) / 2).tolist()
        self.tips: Vector = x, y, height  # where the middle of the fingertips is to be
        self._turn, self._width = self._across(outline)

    @property
    def fits(self) -> bool:
        """Whether the open fingers span the part, and have some of it between them."""
        fingers = self.hand.fingers
        heading = _heading(quaternion.rotate(self.hand.tool.wxyz, fingers.closing)) + self._turn
        half = self._width / 2 * np.array([math.cos(heading), math.sin(heading)])
        gaps, tops = self._surfaces.gaps(self._name, np.linspace(-half, half, 9) + self.tips[:2])
        return self._width <= fingers.span and bool((gaps[:, tops > self.tips[2]] < CENTRED).any())

    def can_reach(self, moved_by: Vector = vector.ZERO) -> bool:
        """Return whether the arm can reach the part after the part has moved by `moved_by`."""
        tool = vector.add(self.tips, (0.0, 0.0, self.hand.fingers.tips))
        return self.hand.can_reach(vector.add(tool, moved_by))

    def step(self, moving: Moving) -> Step:
        hand, name, has_axis, height = self.hand, self._name, self._has_axis, self.tips[2]
        if not hand.points_down:
            return moving.lift(hand) or Step("Hold Down, to point the tool down", "v")
        aside = (self._width / 2 + _SPARE + CENTRED) * hand.fingers.is_one_sided
        middle = hand.tool.apply(vector.scale(hand.fingers.closing, aside))
        way, drop = level(vector.subtract(self.tips, middle)), hand.tips[2] - height
        low, top = self._surfaces.span(name)
        is_around = drop < AT_HEIGHT and vector.norm(way) < LOCKS_WITHIN
        is_narrow = hand.opening * hand.fingers.span < 0.5 * self._width
        if is_narrow if is_around else not hand.is_open:
            return OPEN
        if not is_around and vector.norm(way) > (LOCKS_WITHIN if has_axis else CENTRED):
            return moving.go(hand, f"Move the tool over {name}", way)
        if abs(self._turn) > _LINED_UP:
            words = f"Turn the tool, so that the fingers close on the ends of {name}"
            return moving.lift(hand) or Step(words, turn=self._turn)
        if drop < -3 * AT_HEIGHT and height > low + DEEP:
            return Step(f"Raise the tool, to grip {name} higher up", by=(0.0, 0.0, -drop))
        if is_around and hand.is_firm:
            return Step(f"The fingers have stopped on something beside {name}. Try another turn")
        if is_around:
            return Step(f"Hold Close, until the fingers have {name}", "x")
        if hand.is_blocked and not has_axis:
            return Step(f"Something stops the hand over {name}. Raise it, and try another turn")
        above = hand.tips[2] - top
        locks = has_axis and (hand.mode == Mode.INSERT or vector.norm(way) > DEAD_ON)
        if locks and above > 2 * LIFT_TO and hand.mode == Mode.FREE:  # Insert is slow.
            return Step(f"Lower the tool toward {name}", by=(0.0, 0.0, LIFT_TO / 2 - above))
        mode = Mode.INSERT if locks else Mode.FREE
        why = f"which centres the tool on {name}" if locks else "to go down"
        words = f"Lower the fingers around {name}"
        return in_mode(hand, mode, why) or Step(words, by=(0.0, 0.0, -drop))

    def _across(self, outline: np.ndarray) -> tuple[float, float]:
        """Return the turn that aligns the fingers with the part's widest side that fits, and that width."""
        hand, pose = self.hand, self._surfaces.poses[self._name]
        widths = np.ptp(outline @ _DIRECTIONS.T, axis=0)
        axes = (quaternion.rotate(pose.wxyz, each) for each in (vector.X, vector.Y, vector.Z))
        sides = [(float(np.ptp(outline @ a[:2])), _heading(a)) for a in axes if abs(a[2]) < 0.7]
        if widths.max() < _ROUND * widths.min():
            return 0.0, float(widths.max())
        fitting = [side for side in sides if side[0] + _SPARE < hand.fingers.span] or [min(sides)]
        widest = max(fitting)[0]
        closing = _heading(quaternion.rotate(hand.tool.wxyz, hand.fingers.closing))
        turns = [
            math.remainder(heading - closing, math.pi) + half_turns * math.pi
            for width, heading in fitting
            if _ROUND * width > widest
            for half_turns in (-1, 0, 1)
        ]
        return min(turns, key=lambda turn: (not hand.can_turn(turn), abs(turn))), widest
