"""Playing a demonstration's carries on a new layout, in lock step."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.cutting import OPENS, Carry, Segment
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


def attempt(cell: Cell, carries: Sequence[Carry], seed: int) -> Attempt:
    """Play `carries` on the layout of `seed`.

    When a segment fails, the whole episode is played again with that segment adapted in another way,
    so that a kept episode holds no failed try. The reason given is that of the try that got furthest.
    """
    choices, failures = Counter[int](), list[tuple[int, str]]()
    while len(failures) < MOST_TRIES:
        playback = _Playback(simulated.lock_step(cell, seed), carries, choices)
        if not (why_not := playback.play()):
            return Attempt(seed, "", playback.heard)
        failures.append((playback.progress, why_not))
        choices[playback.segment] += 1
        if choices[playback.segment] >= playback.ways.get(playback.segment, 0):
            break
    return Attempt(seed, max(failures, key=lambda each: each[0])[1], [])


class _Playback:
    """One try. Segments are numbered from 0: each carry's pick, and then its placement.

    Args:
        run: A new one, with the layout.
        carries: The demonstration's.
        choices: Which of its ways each segment takes.
    """

    def __init__(self, run: LockStep, carries: Sequence[Carry], choices: Counter[int]) -> None:
        self._run, self._context, self._carries, self._choices = run, run.context, carries, choices
        self._symmetries = {goal.part: goal.symmetry for goal in run.world.scene.goals}
        # Corrections add pauses that a policy would learn, so only meshing parts get them.
        self._has_mates = any(goal.mates for goal in run.world.scene.goals)
        self._doing = "starting"
        self.heard = simulated.listen_to(run)
        self.progress = 0  # the number of segments that were finished
        self.segment = 0  # the one that is being played, or that a failure is put down to
        self.ways: dict[int, int] = {}  # how many each segment has

    def play(self) -> str:
        """Return at which part and step it failed, and why; or nothing if it succeeded."""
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
        placements = [2 * n + 1 for n, each in enumerate(self._carries) if each.part == part]
        self.segment = placements[-1] if placements else self.segment
        return f"after placing {self._carries[self.segment // 2].part}: {why_not}"

    def _steps(self) -> Steps:
        """One arm works at a time, and then goes home if the other is next."""
        context, robot = self._context, self._run.world.robot
        yield from context.engage()
        for carry, following in itertools.zip_longest(self._carries, self._carries[1:]):
            yield from self._carry(carry)
            if following and following.arm != carry.arm:
                self._doing = f"going home after {carry.part}"
                yield from context.travel(carry.arm, robot.home_pose(carry.arm))
        yield from context.hold(_RECORDED_REST)

    def _carry(self, carry: Carry) -> Steps:
        world, name = self._run.world, carry.part
        part = world.parts()[name]
        way = self._choose(self._pick_frames(carry, part))
        # With a symmetric part, this is the frame that plays the role of the demonstration's.
        part_from_model = part.inverse() @ way.frame @ carry.pick.world_from_anchor
        self._context.hands[carry.arm].set_grip(carry.pick.points[0].grip)
        self._doing = f"reaching for {name}"
        yield from self._travel(carry, carry.pick, way)
        self._doing = f"picking up {name}"
        yield from self._follow(carry, carry.pick, way)
        self._check_held(carry, "the fingers did not get hold of it")

        self.progress += 1
        way = self._choose(self._place_frames(carry))

        def regripped() -> Pose:
            tool = world.robot.urdf.pose_of(world.robot.arms[carry.arm].tool, world.positions())
            return carry.tool_from_part @ (world.parts()[name] @ part_from_model).inverse() @ tool

        self._doing = f"carrying {name}"
        yield from self._travel(carry, carry.place, way, correction := regripped())
        self._check_held(carry, "it slipped out of the fingers")
        self._doing = f"placing {name}"
        if self._has_mates:  # A gear rolls in the fingers on the way, enough to be out of step.
            start = way.frame @ carry.place.points[0].tool @ (correction := regripped())
            yield from self._context.move_at(carry.arm, start, linear=0.1)
        yield from self._follow(carry, carry.place, way, correction)
        if carry.meets_goal and not (
            yield from self._context.until(lambda: not self._misplaced(name), _SETTLING)
        ):
            raise ScriptFailure(self._misplaced(name))
        self.progress += 1

    def _misplaced(self, part: str) -> str:
        """Return why the part is in the place of none of its goals, or nothing if it is in one."""
        verdicts = [each.verdict for each in self._run.judge.placements if each.part == part]
        return "" if any(each.met for each in verdicts) else verdicts[0].words

    def _check_held(self, carry: Carry, otherwise: str) -> None:
        if carry.part not in self._run.judge.grasps[carry.arm].held:
            raise ScriptFailure(otherwise)

    def _choose(self, frames: list[Pose]) -> _Way:
        self.segment = self.progress
        distinct = [
            f for n, f in enumerate(frames) if all(f.angle_to(e) > 0.02 for e in frames[:n])
        ]
        ways = [_Way(frame, stand_off) for stand_off in _STAND_OFFS for frame in distinct]
        self.ways[self.segment] = len(ways)
        return ways[self._choices[self.segment] % len(ways)]

    def _pick_frames(self, carry: Carry, part: Pose) -> list[Pose]:
        """The grasp turns with the part, or is the nearest one that the part's symmetry allows."""
        then, symmetry = carry.pick.world_from_anchor, self._symmetries.get(carry.part, Symmetry())
        exact = part @ then.inverse()
        nearest = then @ symmetry.nearest(then.inverse() @ part) @ then.inverse()
        is_wide = exact.angle_to(IDENTITY) > _WIDE_TURN or not symmetry.order
        return [nearest, exact] if is_wide else [exact, nearest]

    def _place_frames(self, carry: Carry) -> list[Pose]:
        """The placement turns with its anchor, or only goes to the same point of it."""
        anchor = self._run.world.parts().get(carry.place.anchor, IDENTITY)
        exact, point = anchor @ carry.place.world_from_anchor.inverse(), carry.released_at.p
        unturned = Pose(vector.subtract(exact.apply(point), point))
        return [unturned, exact] if exact.angle_to(IDENTITY) > _WIDE_TURN else [exact, unturned]

    def _travel(
        self, carry: Carry, segment: Segment, way: _Way, regripped: Pose = IDENTITY
    ) -> Steps:
        """The planner keeps further from parts than a person does, so it may have to stand off."""
        start = way.frame @ segment.points[0].tool @ regripped
        back = vector.scale(start.z_axis, -1.0) if segment is carry.pick else vector.Z
        yield from self._context.travel(
            carry.arm, shifted(start, vector.scale(back, way.stand_off))
        )
        if way.stand_off:
            yield from self._context.move_at(carry.arm, start, linear=0.1)

    def _follow(
        self, carry: Carry, segment: Segment, way: _Way, regripped: Pose = IDENTITY
    ) -> Steps:
        """`regripped` makes up for a part that lies differently in the fingers than it did."""
        context, points = self._context, segment.points
        hand, may_catch = context.hands[carry.arm], self._has_mates and segment is carry.place
        for share in context.shares(len(points) / RATE):
            frame, between = divmod(share * (len(points) - 1), 1.0)
            point, following = points[int(frame)], points[min(int(frame) + 1, len(points) - 1)]
            if may_catch and following.grip > points[0].grip + OPENS:
                may_catch = False
                yield from self._work_in(carry, way.frame.apply(carry.released_at.p))
            hand.pose = way.frame @ blended(point.tool, following.tool, between) @ regripped
            hand.mode = following.mode
            hand.set_grip(following.grip)
            yield context.packet()

    def _work_in(self, carry: Carry, place: Vector) -> Steps:
        """Twist an inserted part either way, if it has caught short of where it is to be let go."""
        context, hand = self._context, self._context.hands[carry.arm]
        start, axis = hand.pose, hand.pose.z_axis

        def short() -> float:
            return vector.dot(vector.subtract(place, self._run.world.parts()[carry.part].p), axis)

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
        yield from context.move({carry.arm: shifted(start, push)}, 0.2)
