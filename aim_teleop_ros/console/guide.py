"""What a newcomer should do next to meet a scene's goals, for parts that are gripped from above.

It goes by how things stand and remembers nothing, so it takes up after any mishap.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.console import meshing
from aim_teleop_ros.console.steps import Step
from aim_teleop_ros.console.surfaces import Surfaces
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.link.terms import Mode
from aim_teleop_ros.scene.fingers import Fingers
from aim_teleop_ros.scene.goals import Goal, OnAxis
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.task import Standing

_UPRIGHT, _LEANS, _FALLEN = (math.radians(each) for each in (3, 6, 30))
_LOCKS_WITHIN = 0.012  # m from an axis, which is well within what `insert` captures
_CENTRED, _DEAD_ON = 0.0025, 0.001  # m
_DEEP, _SHALLOW = 0.014, 0.008  # m of a part's top that the fingers take
_AT_HEIGHT = 0.002  # m
_SPARE = 0.003  # m between the open fingers and a part, both sides together
_CLEAR, _LIFT_TO = 0.008, 0.03  # m over what is in the way: the least, and what is asked for
_HALF_HAND = 0.06  # m
_ELBOW_ROOM = 0.22  # m between two tools, seen from above
_EITHER_ARM = 0.12  # m by which the active arm's home may be the further from a part
_ROUND = 1.1  # the most that a round part's greatest width is of its least
_LINED_UP = math.radians(3)
_WRIST_SPARE = math.radians(25)  # for the turn that the wrist takes up as the arm swings
_DIRECTIONS = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0.0, math.pi, 12)])

_WIDE = 0.97  # of a gripper's opening
_OPEN = Step("Hold Open, until the fingers are wide apart", "z")


class Hand(NamedTuple):
    """How an arm stands."""

    id: str
    name: str  # such as "left arm"
    tool: Pose
    home: Vector
    mode: str
    fingers: Fingers
    opening: float  # measured, from 0 to 1
    held: str  # a part's name, or empty
    wrist: tuple[
        float, float
    ]  # rad, the least and most by which it can turn the tool anticlockwise
    presses: bool
    is_firm: bool = True  # It squeezes what it holds as hard as it can.

    @property
    def tips(self) -> Vector:
        return self.tool.apply((0.0, 0.0, self.fingers.tips))

    @property
    def points_down(self) -> bool:
        return -self.tool.z_axis[2] > math.cos(_UPRIGHT)

    @property
    def is_open(self) -> bool:
        return self.opening > _WIDE

    def can_turn(self, angle: float) -> bool:
        return self.wrist[0] + _WRIST_SPARE < angle < self.wrist[1] - _WRIST_SPARE


def _level(way: Vector) -> Vector:
    return way[0], way[1], 0.0


def _in_mode(hand: Hand, mode: Mode, why: str) -> Step | None:
    return None if hand.mode == mode else Step(f"Choose {mode.title()}, {why}", mode.value)


def _heading(way: Vector) -> float:
    return math.atan2(way[1], way[0])


class Guide:
    """For one moment. `standings` are those of the scene's goals, and `hands` has the active first."""

    def __init__(
        self, scene: Scene, surfaces: Surfaces, standings: Sequence[Standing], hands: Sequence[Hand]
    ) -> None:
        self._scene, self._surfaces, self._standings, self._hands = (
            scene,
            surfaces,
            standings,
            hands,
        )
        self._cast = {goal.part: s.part for goal, s in zip(scene.goals, standings, strict=True)}
        self._met = [i for i, each in enumerate(standings) if each.verdict.met]
        self._seated = {standings[i].part for i in self._met}

    def next(self) -> tuple[int | None, Step]:
        """The index of the goal that is being worked on, and the step."""
        active, goals, standings = self._hands[0], self._scene.goals, self._standings
        for hand in self._hands:
            for index, standing in enumerate(standings):
                if standing.part == hand.held:
                    why = f"which holds {hand.held}"
                    return index, self._choose(hand, why) or self._carry(
                        hand, goals[index], standing
                    )
        due = [i for i, s in enumerate(standings) if not (s.verdict.met or self._awaited(goals[i]))]
        if not due:
            return None, Step("Every goal is met")

        def is_under_tool(index: int) -> bool:
            at = self._surfaces.poses[standings[index].part].p
            return math.dist(at[:2], active.tool.p[:2]) < 2 * _LOCKS_WITHIN

        index = next(filter(is_under_tool, due), due[0])
        is_aside = vector.norm(standings[index].verdict.across) > 2 * _HALF_HAND
        if is_aside and (name := self._astray(goals[index])):
            index = [each.part for each in standings].index(name)
            step = self._fetch(goals[index], standings[index])
            return index, step._replace(words=f"{step.words} ({name} is out of step)")
        return index, self._fetch(goals[index], standings[index])

    def _mates(self, goal: Goal) -> list[str]:
        return [self._cast.get(each, each) for each in goal.mates.parts] if goal.mates else []

    def _is_meshed(self, name: str) -> bool:
        return any(name in self._mates(self._scene.goals[i]) for i in self._met)

    def _astray(self, goal: Goal, leeway: float = 1.0) -> str | None:
        name = meshing.astray(self._scene, goal, self._surfaces.poses, self._mates(goal), leeway)
        return None if name is None or self._is_meshed(name) else name

    def _foot(self, standing: Standing) -> float:
        """The height of the higher edge of its underside, which may rest on a mate's teeth."""
        rise = 2 * self._surfaces.half_width(standing.part) * math.sin(standing.verdict.tilt)
        return self._surfaces.span(standing.part)[0] + rise

    def _is_engaged(self, goal: Goal, standing: Standing) -> bool:
        tops = [self._surfaces.span(each)[1] for each in self._mates(goal)]
        is_over = vector.norm(standing.verdict.across) < _LOCKS_WITHIN
        return bool(tops) and is_over and self._foot(standing) < min(tops) - _AT_HEIGHT

    def _why_not_seat(self, hand: Hand, goal: Goal, standing: Standing) -> str:
        if awaited := self._awaited(goal):
            return f"first seat {', '.join(awaited)}"
        if standing.verdict.tilt > _LEANS and hand.points_down:
            return "it leans in the fingers"
        if not goal.mates or self._is_engaged(goal, standing):
            return ""
        if name := self._astray(goal, leeway=2.0):
            return f"{name} is out of step"
        return "it is gripped too low to go in" * (hand.tips[2] - self._foot(standing) < _SHALLOW)

    def _awaited(self, goal: Goal) -> list[str]:
        return [each for each in self._mates(goal) if each not in self._seated]

    def _choose(self, hand: Hand, why: str) -> Step | None:
        return None if hand is self._hands[0] else Step(f"Choose the {hand.name}, {why}", hand.id)

    def _lift(self, hand: Hand, way: Vector) -> Step | None:
        """If the fingers, or what they hold, would strike a part on that way, or lose it."""
        if hand.held and not hand.is_firm:
            return Step(f"Hold Close, until the grip on {hand.held} is firm", "x")
        surfaces, low, half_width = self._surfaces, hand.tips[2], _HALF_HAND
        if hand.held:
            low = min(low, surfaces.span(hand.held)[0])
            half_width = max(half_width, surfaces.half_width(hand.held))
        end, carried = vector.add(hand.tool.p, way), {each.held for each in self._hands}
        top = surfaces.highest(hand.tool.p, end, half_width, carried)
        if below := surfaces.below((*hand.tool.p[:2], low), hand.held):
            top = max(top, low - below.gap)
        if low > top + _CLEAR:
            return None
        if not (hand.held or hand.is_open):
            return _OPEN
        step = Step(f"Lift {hand.held or 'the tool'} clear", by=(0.0, 0.0, top + _LIFT_TO - low))
        return _in_mode(hand, Mode.FREE, "to move on") or step

    def _go(self, hand: Hand, words: str, way: Vector) -> Step:
        return (
            self._lift(hand, way)
            or _in_mode(hand, Mode.FREE, "to move sideways")
            or Step(words, by=way)
        )

    def _make_room(self, hand: Hand, *places: Vector) -> Step | None:
        for other in self._hands:
            is_near = any(math.dist(other.tool.p[:2], at[:2]) < _ELBOW_ROOM for at in places)
            if other is not hand and is_near and math.dist(other.tool.p, other.home) > _HALF_HAND:
                return (
                    self._choose(other, "which is in the way")
                    or self._lift(other, vector.ZERO)
                    or Step(f"Hold Home, to take the {other.name} out of the way", "h")
                )
        return None

    def _fetch(self, goal: Goal, standing: Standing) -> Step:
        name, verdict, active = standing.part, standing.verdict, self._hands[0]
        pose = self._surfaces.poses[name]
        if self._surfaces.has_fallen_off(name):
            return Step(f"{name} has fallen off the table. Take a fresh scene", "fresh")
        if verdict.tilt > _FALLEN:
            return Step(f"{name} has fallen over. Stand it up, or take a fresh scene", "fresh")
        hand = min(
            self._hands, key=lambda h: math.dist(h.home, pose.p) - _EITHER_ARM * (h is active)
        )
        return (
            self._make_room(hand, pose.p, vector.add(pose.p, verdict.across))
            or self._choose(hand, f"which is nearer to {name}")
            or self._pick(hand, goal, standing)
        )

    def _grip_height(self, goal: Goal, standing: Standing) -> float:
        """Of the fingertips. A part that is to sit down among its mates is taken by its very top."""
        low, top = self._surfaces.span(standing.part)
        among = max((self._surfaces.span(m)[1] for m in self._mates(goal)), default=-math.inf)
        is_sunk = among > top + standing.verdict.along[2] - _DEEP
        if is_sunk and standing.verdict.tilt > _UPRIGHT:  # By its top edge, it would tip out.
            return min(top - _SHALLOW, max(top - 0.65 * (top - low), among + _AT_HEIGHT))
        return top - min(_SHALLOW if is_sunk else _DEEP, 0.6 * (top - low))

    def _pick(self, hand: Hand, goal: Goal, standing: Standing) -> Step:
        name, height = standing.part, self._grip_height(goal, standing)
        outline = self._surfaces.corners(name, over=height)[:, :2]
        x, y = ((outline.min(axis=0) + outline.max(axis=0)) / 2).tolist()
        has_axis = any(each.frame == name for each in self._scene.fixtures)
        has_axis &= standing.verdict.tilt < _UPRIGHT and not hand.fingers.is_one_sided
        if not hand.points_down:
            return self._lift(hand, vector.ZERO) or Step("Hold Down, to point the tool down", "v")
        turn, width = self._across(hand, name, outline)
        if width > hand.fingers.span:
            return Step(f"{name} is too wide to be gripped from above")
        aside = (width / 2 + _SPARE + _CENTRED) * hand.fingers.is_one_sided
        middle = hand.tool.apply(vector.scale(hand.fingers.closing, aside))
        way, drop = _level(vector.subtract((x, y, 0.0), middle)), hand.tips[2] - height
        is_around = drop < _AT_HEIGHT and vector.norm(way) < _LOCKS_WITHIN
        if hand.opening * hand.fingers.span < 0.5 * width if is_around else not hand.is_open:
            return _OPEN
        if not is_around and vector.norm(way) > (_LOCKS_WITHIN if has_axis else _CENTRED):
            return self._go(hand, f"Move the tool over {name}", way)
        if abs(turn) > _LINED_UP:
            words = f"Turn the tool, so that the fingers close on the ends of {name}"
            return self._lift(hand, vector.ZERO) or Step(words, turn=turn)
        if drop < -3 * _AT_HEIGHT and height > self._surfaces.span(name)[0] + _DEEP:
            return Step(f"Raise the tool, to grip {name} higher up", by=(0.0, 0.0, -drop))
        if is_around:
            return Step(f"Hold Close, until the fingers have {name}", "x")
        above = hand.tips[2] - self._surfaces.span(name)[1]
        locks = has_axis and (hand.mode == Mode.INSERT or vector.norm(way) > _DEAD_ON)
        if locks and above > 2 * _LIFT_TO and hand.mode == Mode.FREE:  # Insert is slow.
            return Step(f"Lower the tool toward {name}", by=(0.0, 0.0, _LIFT_TO / 2 - above))
        mode = Mode.INSERT if locks else Mode.FREE
        why = f"which centres the tool on {name}" if locks else "to go down"
        words = f"Lower the fingers around {name}"
        return _in_mode(hand, mode, why) or Step(words, by=(0.0, 0.0, -drop))

    def _across(self, hand: Hand, name: str, outline: np.ndarray) -> tuple[float, float]:
        """The turn that squares the fingers to the part's widest way that fits, and that width."""
        widths = np.ptp(outline @ _DIRECTIONS.T, axis=0)
        axes = (
            quaternion.rotate(self._surfaces.poses[name].wxyz, each)
            for each in (vector.X, vector.Y, vector.Z)
        )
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

    def _carry(self, hand: Hand, goal: Goal, standing: Standing) -> Step:
        name, verdict, surfaces = standing.part, standing.verdict, self._surfaces
        if verdict.met:
            is_meshed = goal.mates or self._is_meshed(name)
            turn = None if is_meshed else self._turn(hand, goal, standing)
            return turn or Step(f"Hold Open, to let go of {name}", "z")
        if why := self._why_not_seat(hand, goal, standing):
            return self._put_aside(hand, why)
        if verdict.tilt > _UPRIGHT and not hand.points_down:
            return self._lift(hand, vector.ZERO) or Step(f"Hold Down, to set {name} upright", "v")
        axes = goal.condition.fixtures if isinstance(goal.condition, OnAxis) else ()
        if any(abs(vector.unit(each.direction)[2]) < math.cos(_LEANS) for each in axes):
            return Step(f"{name}: {standing.advice}")
        # Insert would put the tool on the axis, and with it a part that is held off centre beside it.
        locks = bool(axes) and math.dist(surfaces.poses[name].p[:2], hand.tool.p[:2]) < _CENTRED
        words, off = (
            f"Carry {name} over {verdict.place or 'its place'}",
            vector.norm(verdict.across),
        )
        if off > _LOCKS_WITHIN:
            return self._go(hand, words, verdict.across)
        if off and not locks:
            return _in_mode(hand, Mode.FREE, "to move sideways") or Step(words, by=verdict.across)
        why = f"which centres {name} on {verdict.place} and presses gently"
        mode = _in_mode(hand, Mode.INSERT, why) if locks else _in_mode(hand, Mode.FREE, "to go on")
        turn = None if self._is_engaged(goal, standing) else self._turn(hand, goal, standing)
        return turn or mode or self._seat(hand, goal, standing)

    def _put_aside(self, hand: Hand, why: str) -> Step:
        """On the table, where it is, or else where a part began and there is now room."""
        name, surfaces = hand.held, self._surfaces
        at, room = surfaces.poses[name].p, max(_HALF_HAND, surfaces.half_width(name))
        places = [part.pose.p for part in self._scene.parts if part.mass]
        places.sort(key=lambda each: math.dist(each, hand.home) + math.dist(each, at))
        free = (p for p in (at, *places) if surfaces.highest(p, p, room, {name}) == -math.inf)
        place = next(free, None)
        if place is None:
            return Step(f"Set {name} down where there is room, and let go: {why}")
        if place is not at:
            return self._go(hand, f"Carry {name} aside: {why}", _level(vector.subtract(place, at)))
        below = surfaces.below((*at[:2], surfaces.span(name)[0]), name)
        if below and below.gap > 2 * _AT_HEIGHT:
            return Step(f"Set {name} down: {why}", by=(0.0, 0.0, _AT_HEIGHT - below.gap))
        return Step(f"Hold Open, to let go of {name}: {why}", "z")

    def _seat(self, hand: Hand, goal: Goal, standing: Standing) -> Step:
        name, verdict, surfaces = standing.part, standing.verdict, self._surfaces
        tops = [surfaces.span(each)[1] for each in self._mates(goal)]
        is_engaged = self._is_engaged(goal, standing)
        drop, room = -verdict.along[2], hand.tips[2] - max(tops, default=-math.inf)
        if is_engaged and room < min(drop, 2.5 * _AT_HEIGHT):
            return Step(f"Hold Open: no finger fits further, and {name} will drop into place", "z")
        # What is left is to the edge of the goal's range, so it aims a little past that.
        drop = min(drop + math.copysign(0.001, drop), room - _AT_HEIGHT)
        words = f"{'Lower' if drop > 0.0 else 'Raise'} {name}"
        may_touch = self._foot(standing) < max(tops, default=math.inf) + 2 * _AT_HEIGHT
        if hand.presses and may_touch and drop > 0.0:
            words = f"{name} is blocked. Turn it a little either way as you lower it"
        return Step(words, by=(0.0, 0.0, -drop))

    def _turn(self, hand: Hand, goal: Goal, standing: Standing) -> Step | None:
        poses = self._surfaces.poses
        turn = meshing.turn(self._scene, goal, poses, standing, self._mates(goal), hand.can_turn)
        return Step(f"Turn {standing.part}, as seen from above", turn=turn) if turn else None
