"""The steps that take a held part to its place, or put it aside."""

import math

from aim_teleop_ros.console.guiding import meshing
from aim_teleop_ros.console.guiding.agenda import Agenda
from aim_teleop_ros.console.guiding.gripper import UPRIGHT, GripperState
from aim_teleop_ros.console.guiding.moving import HALF_HAND, Moving, in_mode, level
from aim_teleop_ros.console.guiding.picking import (
    AT_HEIGHT,
    CENTRED,
    DEAD_ON,
    LOCKS_WITHIN,
    SHALLOW,
)
from aim_teleop_ros.console.guiding.spots import free_spot
from aim_teleop_ros.console.guiding.steps import Step
from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.scene.goals import At, OnAxis
from aim_teleop_ros.scene.model import TABLE
from aim_teleop_ros.scene.supports import Inside, RestsOn

_LEANS = math.radians(6)
_OVER = 0.004  # m from its place, within which a part may be lowered


def way_to_place(agenda: Agenda, index: int, hand: GripperState) -> Vector:
    """Return the translation that takes the goal's part to the middle of its target region."""
    condition, surfaces = agenda.scene.goals[index].condition, agenda.surfaces
    _, name, verdict, _ = agenda.standings[index]
    body = agenda.bodies(index)[0]
    if isinstance(condition, At):
        frame = agenda.scene.frames(surfaces.poses)[body]
        return vector.subtract(frame.apply(condition.point), surfaces.poses[name].p)
    if isinstance(condition, Inside | RestsOn):
        is_inside = isinstance(condition, Inside)
        if spot := free_spot(surfaces, name, body, [hand], hand.home, is_inside):
            return vector.subtract(spot, surfaces.underside(name))
    return vector.add(verdict.across, verdict.along)


class Placing:
    """Finds the next step for the part that `hand` holds."""

    def __init__(self, agenda: Agenda, moving: Moving, hand: GripperState) -> None:
        self._agenda, self._surfaces, self._moving = agenda, agenda.surfaces, moving
        self._hand, self._name = hand, hand.held
        self.index = agenda.goal_of(hand.held)
        self._let_go = Step(f"Hold Open, to let go of {hand.held}", "z")

    def step(self) -> Step:
        agenda, hand, name, index = self._agenda, self._hand, self._name, self.index
        if index is None:
            return self._put_aside("it has no goal")
        goal, standing = agenda.scene.goals[index], agenda.standings[index]
        is_seating = isinstance(goal.condition, OnAxis)
        if standing.verdict.met and is_seating:
            is_meshed = goal.mates or agenda.is_meshed(name)
            return (None if is_meshed else self._turn(index)) or self._let_go
        if why := self._why_not_yet(index):
            return self._put_aside(why)
        if standing.verdict.tilt > UPRIGHT and not hand.points_down:
            return self._moving.lift(hand) or Step(f"Hold Down, to set {name} upright", "v")
        way = way_to_place(agenda, index, hand)
        if vector.norm(level(way)) > HALF_HAND:
            end = vector.add(hand.tool.p, way)
            if not hand.can_reach(end):
                return self._pass_on(end)
        return self._seat(index) if is_seating else self._place(index, way)

    def _why_not_yet(self, index: int) -> str:
        agenda, hand, standing = self._agenda, self._hand, self._agenda.standings[index]
        has_mates = bool(agenda.mates(index))
        if awaited := ", ".join(agenda.awaited(index)):
            return f"first seat {awaited}" if has_mates else f"first put {awaited} in place"
        if standing.verdict.tilt > _LEANS and hand.points_down:
            return "it leans in the fingers"
        if not has_mates or self._is_engaged(index):
            return ""
        if name := meshing.out_of_step(agenda, index, leeway=2.0):
            return f"{name} is out of step"
        return "it is gripped too low to go in" * (hand.tips[2] - self._foot(index) < SHALLOW)

    def _pass_on(self, end: Vector) -> Step:
        """Put the part down where another arm, which can reach its destination, can pick it up."""
        other = next((each for each in self._moving.hands if each.can_reach(end)), None)
        if other is None or TABLE not in self._surfaces.poses:
            return self._put_aside("its place is out of reach")
        # The place is as far forward as the goal's, and half way between the arms.
        middle = vector.lerp(self._hand.home, other.home, 0.5)
        sideways = vector.unit(vector.subtract(other.home, self._hand.home))
        x, y, z = vector.add(middle, vector.across(vector.subtract(end, middle), sideways))
        near = round(x, 1), round(y, 2), z  # Rounded, it stays the same as the part is carried.
        spot = free_spot(self._surfaces, self._name, TABLE, [self._hand, other], near)
        return self._put_aside(f"only the {other.name} can reach its place", spot)

    def _put_aside(self, why: str, place: Vector | None = None) -> Step:
        """Put the part down at `place`, or where it is, or wherever else there is room."""
        hand, name, surfaces = self._hand, self._name, self._surfaces
        at, room = surfaces.underside(name), max(HALF_HAND, surfaces.half_width(name))
        starts = [part.pose.p for part in self._agenda.scene.parts if part.is_loose]
        starts.sort(key=lambda each: math.dist(each, hand.home) + math.dist(each, at))
        free = (p for p in (at, *starts) if not surfaces.highest(p, p, room, [name])[1])
        place = place or next(free, None)
        if place is None and TABLE in surfaces.poses:
            place = free_spot(surfaces, name, TABLE, [hand], hand.home)
        if place is None:
            return Step(f"Set {name} down where there is room, and let go: {why}")
        if vector.norm(way := level(vector.subtract(place, at))) > LOCKS_WITHIN:
            words = f"Carry {name} aside: {why}"
            return self._moving.make_room(hand, place) or self._moving.go(hand, words, way)
        below = surfaces.below(at, name)
        if below and below.gap > 2 * AT_HEIGHT:
            return Step(f"Set {name} down: {why}", by=(0.0, 0.0, AT_HEIGHT - below.gap))
        return self._let_go._replace(words=f"{self._let_go.words}: {why}")

    def _move_over(self, index: int, way: Vector) -> Step:
        hand, place = self._hand, self._agenda.standings[index].verdict.place
        words = f"Carry {self._name} over {place or 'its place'}"
        if vector.norm(way) > LOCKS_WITHIN:
            return self._moving.go(hand, words, way)
        return in_mode(hand, Mode.FREE, "to move sideways") or Step(words, by=way)

    def _place(self, index: int, way: Vector) -> Step:
        """Put the part at a point, on a support or into a container."""
        hand, name, surfaces = self._hand, self._name, self._surfaces
        verdict = self._agenda.standings[index].verdict
        condition = self._agenda.scene.goals[index].condition
        drop = -way[2] - DEAD_ON
        if verdict.met:  # The part goes no lower than leaves the fingers room to open.
            swing = hand.fingers.span * (1.0 if hand.fingers.is_one_sided else 0.6)
            beside, _ = surfaces.highest(hand.tool.p, hand.tool.p, swing, [name])
            drop = min(drop, hand.tips[2] - beside - AT_HEIGHT)
            if drop < AT_HEIGHT or hand.is_blocked:
                return self._let_go
        within = min(_OVER, condition.within / 2) if isinstance(condition, At) else _OVER
        if vector.norm(level(way)) > max(within, DEAD_ON):
            return self._move_over(index, level(way))
        if not verdict.met:
            drop = max(-way[2], -verdict.along[2], key=abs)
        words = f"{'Lower' if drop > 0.0 else 'Raise'} {name}"
        step = Step(words, by=(0.0, 0.0, -drop))
        if hand.is_blocked and drop > 0.0:
            step = Step(f"Something stops {name} on its way down. Raise it, and try another turn")
        elif not step.can_be_done:
            step = Step(f"{verdict.words}; {self._agenda.standings[index].advice}")
        return self._turn(index) or in_mode(hand, Mode.FREE, "to go on") or step

    def _seat(self, index: int) -> Step:
        """Put the part onto an axis."""
        hand, name, standing = self._hand, self._name, self._agenda.standings[index]
        condition, verdict = self._agenda.scene.goals[index].condition, standing.verdict
        assert isinstance(condition, OnAxis)
        if any(abs(vector.unit(f.direction)[2]) < math.cos(_LEANS) for f in condition.fixtures):
            return Step(f"{name}: {standing.advice}")
        # Insert centres the tool on the axis, so a part that is held off centre would miss it.
        locks = math.dist(self._surfaces.poses[name].p[:2], hand.tool.p[:2]) < CENTRED
        if vector.norm(verdict.across) > (LOCKS_WITHIN if locks else 0.0):
            return self._move_over(index, verdict.across)
        why = f"which centres {name} on {verdict.place} and presses gently"
        mode = in_mode(hand, Mode.INSERT, why) if locks else in_mode(hand, Mode.FREE, "to go on")
        turn = None if self._is_engaged(index) else self._turn(index)
        return turn or mode or self._lower(index)

    def _lower(self, index: int) -> Step:
        hand, name, tops = self._hand, self._name, self._mates_tops(index)
        drop = -self._agenda.standings[index].verdict.along[2]
        room = hand.tips[2] - max(tops, default=-math.inf)
        if self._is_engaged(index) and room < min(drop, 2.5 * AT_HEIGHT):
            return Step(f"Hold Open: no finger fits further, and {name} will drop into place", "z")
        # `drop` only reaches the edge of the goal's range, so the step aims a little further.
        drop = min(drop + math.copysign(0.001, drop), room - AT_HEIGHT)
        words = f"{'Lower' if drop > 0.0 else 'Raise'} {name}"
        may_touch = self._foot(index) < max(tops, default=math.inf) + 2 * AT_HEIGHT
        if hand.presses and may_touch and drop > 0.0:
            words = f"{name} is blocked. Turn it a little either way as you lower it"
        return Step(words, by=(0.0, 0.0, -drop))

    def _mates_tops(self, index: int) -> list[float]:
        return [self._surfaces.span(each)[1] for each in self._agenda.mates(index)]

    def _foot(self, index: int) -> float:
        """Return the height of the higher edge of the underside, which may rest on a mate's teeth."""
        tilt = self._agenda.standings[index].verdict.tilt
        rise = 2 * self._surfaces.half_width(self._name) * math.sin(tilt)
        return self._surfaces.span(self._name)[0] + rise

    def _is_engaged(self, index: int) -> bool:
        tops = self._mates_tops(index)
        is_over = vector.norm(self._agenda.standings[index].verdict.across) < LOCKS_WITHIN
        return bool(tops) and is_over and self._foot(index) < min(tops) - AT_HEIGHT

    def _turn(self, index: int) -> Step | None:
        turn = meshing.turn(self._agenda, index, self._hand.can_turn)
        return Step(f"Turn {self._name}, as seen from above", turn=turn) if turn else None
