"""Replaying a demonstration's pick-and-place segments on a new layout, in lock step."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.cutting import OPENS, PickAndPlace, Segment
from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, vector
from aim_teleop_ros.geometry.pose import blended, shifted
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.symmetry import Symmetry
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps
from aim_teleop_ros.sim.mujoco.world import Diverged

MOST_TRIES = 8  # for one layout
_WIDE_TURN = math.radians(45)  # beyond which the hand first tries not to turn with a part
_STAND_OFFS = (0.0, 0.03, 0.06)  # m behind a segment's start, to which the arm travels
_SETTLING = 1.5  # s in which a part that has been let go must drop into its place
_CAUGHT = 0.0015  # m short of the demonstration's depth, at which an inserted part has caught
_HOME = 0.0001  # m short of that depth, at which the twisting ends
_TWIST, _TWISTS, _TWISTING = math.radians(6), 4, 4.0  # the widest twist, their number, and seconds
_RECORDED_REST = 0.3  # s at the end of an episode


class Attempt(NamedTuple):
    seed: int
    why_not: str  # empty if it succeeded
    heard: list[simulated.Heard]  # the episode's messages, if it succeeded


class _Way(NamedTuple):
    """One way to adapt a segment to a layout."""

    frame: Pose  # takes the demonstration's tool poses to the new ones
    stand_off: float


def attempt(
    cell: Cell, transfers: Sequence[PickAndPlace], seed: int, moves_torso: bool = False
) -> Attempt:
    """Play `transfers` on the layout of `seed`, with the torso in auto if `moves_torso`.

    When a segment fails, the whole episode is played again with that segment adapted in another way,
    so that a kept episode holds no failed try. The reason given is that of the try that got furthest.
    """
    choices, failures = Counter[int](), list[tuple[int, str]]()
    while len(failures) < MOST_TRIES:
        playback = _Playback(simulated.lock_step(cell, seed, moves_torso), transfers, choices)
        if not (why_not := playback.play()):
            return Attempt(seed, "", playback.heard)
        failures.append((playback.progress, why_not))
        choices[playback.segment] += 1
        if choices[playback.segment] >= playback.ways.get(playback.segment, 0):
            break
    return Attempt(seed, max(failures, key=lambda each: each[0])[1], [])


class _Playback:
    """One attempt on a new `run`. Segments are numbered from 0: each pick, and then its placement.

    `choices` gives the index of the adaptation that each segment uses.
    """

    def __init__(
        self, run: LockStep, transfers: Sequence[PickAndPlace], choices: Counter[int]
    ) -> None:
        self._run, self._context = run, run.context
        self._transfers, self._choices = transfers, choices
        self._symmetries = {goal.part: goal.symmetry for goal in run.world.scene.goals}
        # Corrections add pauses that a policy would learn, so only meshing parts get them.
        self._has_mates = any(goal.mates for goal in run.world.scene.goals)
        self._doing = "starting"
        self.heard = simulated.listen_to(run)
        self.progress = 0  # the number of segments that were finished
        self.segment = 0  # the segment that is being played, or that a failure is blamed on
        self.ways: dict[int, int] = {}  # the number of adaptations that each segment has

    def play(self) -> str:
        """Return the part and the step at which the attempt failed and why, or an empty string on success."""
        run = self._run
        if run.judge.was_met_at_start:
            return run.judge.why_not
        try:
            run.run(self._steps())
            self.heard = self.heard.copy()  # The wait for the verdict is not part of the episode.
            run.run(run.settle())
        except (ScriptFailure, Diverged) as error:
            return f"{self._doing}: {error}"
        if not (why_not := run.judge.why_not):
            return ""
        standings = (*run.judge.placements, *run.judge.standings)
        part = next(each.part for each in standings if not each.verdict.met)
        placements = [2 * n + 1 for n, each in enumerate(self._transfers) if each.part == part]
        self.segment = placements[-1] if placements else self.segment
        return f"after placing {self._transfers[self.segment // 2].part}: {why_not}"

    def _steps(self) -> Steps:
        """Run the segments. One arm works at a time, and goes home when the other is next."""
        context, robot = self._context, self._run.world.robot
        yield from context.engage()
        for transfer, following in itertools.zip_longest(self._transfers, self._transfers[1:]):
            yield from self._transfer(transfer)
            if following and following.arm != transfer.arm:
                self._doing = f"going home after {transfer.part}"
                yield from context.travel(transfer.arm, robot.home_pose(transfer.arm))
        yield from context.hold(_RECORDED_REST)

    def _transfer(self, transfer: PickAndPlace) -> Steps:
        world, name = self._run.world, transfer.part
        part = world.parts()[name]
        way = self._choose(self._pick_frames(transfer, part))
        # With a symmetric part, this is the frame that plays the role of the demonstration's.
        part_from_model = part.inverse() @ way.frame @ transfer.pick.world_from_anchor
        self._context.hands[transfer.arm].set_grip(transfer.pick.points[0].grip)
        self._doing = f"reaching for {name}"
        yield from self._travel(transfer, transfer.pick, way)
        self._doing = f"picking up {name}"
        yield from self._follow(transfer, transfer.pick, way)
        self._check_held(transfer, "the fingers did not get hold of it")

        self.progress += 1
        way = self._choose(self._place_frames(transfer))

        def regripped() -> Pose:
            tool = world.robot.urdf.pose_of(world.robot.arms[transfer.arm].tool, world.positions())
            model = world.parts()[name] @ part_from_model
            return transfer.tool_from_part @ model.inverse() @ tool

        self._doing = f"carrying {name}"
        yield from self._travel(transfer, transfer.place, way, correction := regripped())
        self._check_held(transfer, "it slipped out of the fingers")
        self._doing = f"placing {name}"
        if self._has_mates:  # A gear rolls in the fingers on the way, enough to be out of step.
            start = way.frame @ transfer.place.points[0].tool @ (correction := regripped())
            yield from self._context.move_at(transfer.arm, start, linear=0.1)
        yield from self._follow(transfer, transfer.place, way, correction)
        settling = self._context.until(lambda: not self._misplaced(name), _SETTLING)
        if transfer.meets_goal and not (yield from settling):
            raise ScriptFailure(self._misplaced(name))
        self.progress += 1

    def _misplaced(self, part: str) -> str:
        """Return why `part` meets none of its goals, or an empty string if it meets one."""
        verdicts = [each.verdict for each in self._run.judge.placements if each.part == part]
        return "" if any(each.met for each in verdicts) else verdicts[0].words

    def _check_held(self, transfer: PickAndPlace, otherwise: str) -> None:
        if transfer.part not in self._run.judge.grasps[transfer.arm].held:
            raise ScriptFailure(otherwise)

    def _choose(self, frames: list[Pose]) -> _Way:
        self.segment = self.progress
        unique = [f for n, f in enumerate(frames) if all(f.angle_to(e) > 0.02 for e in frames[:n])]
        ways = [_Way(frame, stand_off) for stand_off in _STAND_OFFS for frame in unique]
        self.ways[self.segment] = len(ways)
        return ways[self._choices[self.segment] % len(ways)]

    def _pick_frames(self, transfer: PickAndPlace, part: Pose) -> list[Pose]:
        """Return the grasp transforms to try: turned with the part, or the nearest that symmetry allows."""
        then = transfer.pick.world_from_anchor
        symmetry = self._symmetries.get(transfer.part, Symmetry())
        exact = part @ then.inverse()
        nearest = then @ symmetry.nearest(then.inverse() @ part) @ then.inverse()
        is_wide = exact.angle_to(IDENTITY) > _WIDE_TURN or not symmetry.order
        return [nearest, exact] if is_wide else [exact, nearest]

    def _place_frames(self, transfer: PickAndPlace) -> list[Pose]:
        """Return the placement transforms to try: turned with the destination, or only translated."""
        anchor = self._run.world.parts().get(transfer.place.anchor, IDENTITY)
        exact, point = anchor @ transfer.place.world_from_anchor.inverse(), transfer.released_at.p
        unturned = Pose(vector.subtract(exact.apply(point), point))
        return [unturned, exact] if exact.angle_to(IDENTITY) > _WIDE_TURN else [exact, unturned]

    def _travel(
        self, transfer: PickAndPlace, segment: Segment, way: _Way, regripped: Pose = IDENTITY
    ) -> Steps:
        """Move to the start of `segment`, standing off if the planner needs more clearance."""
        start = way.frame @ segment.points[0].tool @ regripped
        back = vector.scale(start.z_axis, -1.0) if segment is transfer.pick else vector.Z
        behind = shifted(start, vector.scale(back, way.stand_off))
        yield from self._context.travel(transfer.arm, behind)
        if way.stand_off:
            yield from self._context.move_at(transfer.arm, start, linear=0.1)

    def _follow(
        self, transfer: PickAndPlace, segment: Segment, way: _Way, regripped: Pose = IDENTITY
    ) -> Steps:
        """Play `segment`. `regripped` corrects for a part that sits differently in the fingers."""
        context, points = self._context, segment.points
        hand, may_catch = context.hands[transfer.arm], self._has_mates and segment is transfer.place
        for share in context.shares(len(points) / RATE):
            frame, between = divmod(share * (len(points) - 1), 1.0)
            point, following = points[int(frame)], points[min(int(frame) + 1, len(points) - 1)]
            if may_catch and following.grip > points[0].grip + OPENS:
                may_catch = False
                yield from self._work_in(transfer, way.frame.apply(transfer.released_at.p))
            hand.pose = way.frame @ blended(point.tool, following.tool, between) @ regripped
            hand.mode = following.mode
            hand.set_grip(following.grip)
            yield context.packet()

    def _work_in(self, transfer: PickAndPlace, place: Vector) -> Steps:
        """Twist an inserted part back and forth if it has jammed short of its release position."""
        context, hand = self._context, self._context.hands[transfer.arm]
        start, axis = hand.pose, hand.pose.z_axis

        def short() -> float:
            part = self._run.world.parts()[transfer.part]
            return vector.dot(vector.subtract(place, part.p), axis)

        if RULES[hand.mode].tilts or (yield from context.until(lambda: short() < _CAUGHT, 0.5)):
            return
        hand.mode = Mode.INSERT
        yield from context.hold(0.05)
        push = vector.scale(axis, short() + _CAUGHT)
        for share in context.shares(_TWISTING):
            if short() < _HOME:
                break
            angle = _TWIST * share * math.sin(math.tau * _TWISTS * share)
            hand.pose = shifted(start, push, vector.scale(axis, angle))
            yield context.packet()
        yield from context.move({transfer.arm: shifted(start, push)}, 0.2)
