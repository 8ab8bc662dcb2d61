"""Playing all of a demonstration's segments on one layout, with both arms at once where that is safe."""

import itertools
import math
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.multiplying.adapting import Adaptation, adaptations
from aim_teleop_ros.episodes.multiplying.arm_player import ArmPlayer
from aim_teleop_ros.episodes.multiplying.perturbing import Perturber
from aim_teleop_ros.episodes.multiplying.segments import Segment
from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps
from aim_teleop_ros.sim.mujoco.world import Diverged

_ELBOW_ROOM = 0.22  # m between two tools that work independently
_SIDE_BY_SIDE = 0.12  # m by which the left one must then be to the left of the right
_LOOK_EVERY = 4  # cycles, while an arm waits for its turn
_STUCK = 30.0  # s in which neither arm gets any further


class _Phase(Enum):
    """Where an arm is with its next segment."""

    WAITING = auto()  # for its turn; it may be making room
    APPROACHING = auto()
    PLAYING = auto()


@dataclass
class Choices:
    """How one try plays the segments. A try that fails changes these for the next."""

    ways: Counter[int] = field(default_factory=Counter)  # the adaptation of each leading segment
    plain: set[int] = field(default_factory=set)  # the segments with no grasp offset or disturbance
    takes_turns: bool = False  # whether the arms keep the demonstration's order in everything


class Playback:
    """One try, on a new `run`. `seed` decides its grasp offsets and disturbances."""

    def __init__(
        self, run: LockStep, segments: Sequence[Segment], choices: Choices, seed: int, pace: float
    ) -> None:
        self._run, self._segments, self._choices = run, segments, choices
        self._players = {arm: ArmPlayer(run, arm, pace) for arm in run.world.robot.arms}
        self._homes = {arm: run.world.robot.home_pose(arm) for arm in self._players}
        self._left = {a: [n for n, s in enumerate(segments) if s.arm == a] for a in self._players}
        self._ways: dict[int, Adaptation] = {}  # by leading segment, once one arm has set out
        self._claims = {arm: list[Vector]() for arm in self._players}  # where each works
        self._phases = dict.fromkeys(self._players, _Phase.WAITING)
        self._held_up: set[str] = set()  # the arms that wait in a segment for the other arm
        self._doing = dict.fromkeys(self._players, "starting")
        self.perturber = Perturber(run, seed, choices.plain)
        self.heard: list[simulated.Heard] = []
        self.progress = 0  # the number of segments that were finished
        self.blamed = 0  # the segment that a failure is blamed on
        self.was_crowded = False  # whether the arms were working independently when it failed
        self.way_counts: dict[int, int] = {}  # the number of adaptations of each leading segment

    def take_over(self, done: Container[int], heard: list[simulated.Heard]) -> bool:
        """Prepare to go on from a run under way, and return whether any segment is left to play.

        Args:
            done: The segments that are not to be played.
            heard: The run's messages, which are being listened to already.
        """
        self.heard, context = heard, self._run.context
        for arm, player in self._players.items():
            context.hands[arm].pose, context.hands[arm].joints = context.commanded(arm), ()
            self._left[arm] = left = [n for n in self._left[arm] if n not in done]
            if left:
                player.take_over(self._segments[left[0]])
        return any(self._left.values())

    def play(self) -> str:
        """Return the part and the step at which the try failed and why, or an empty string on success."""
        run = self._run
        if run.judge.was_met_at_start:
            return run.judge.why_not
        try:
            run.run(self._steps())
            self.heard = self.heard.copy()  # The wait for the verdict is not part of the episode.
            run.run(run.settle())
        except (ScriptFailure, Diverged) as error:
            return f"{self._doing[self._segments[self.blamed].arm]}: {error}"
        if not (why_not := run.judge.why_not):
            return ""
        standings = (*run.judge.placements, *run.judge.standings)
        part = next(each.part for each in standings if not each.verdict.met)
        own = [n for n, each in enumerate(self._segments) if each.part == part]
        self.blamed, self.was_crowded = own[-1] if own else len(self._segments) - 1, False
        blamed = self._segments[self.blamed]
        return f"after {blamed.kind.value[1]} {blamed.part}: {why_not}"

    def _steps(self) -> Steps:
        context = self._run.context
        yield context.packet()
        context.fields["clutch"] = 1
        self.heard = self.heard or simulated.listen_to(self._run, skips_rest=True)
        scripts = {arm: self._arm_steps(arm) for arm in self._players}
        for arm, player in self._players.items():
            player.clock = self._next_frame(arm)
        state, changed_at = dict[str, float](), context.now
        while any(self._left.values()):
            self.perturber.disturb(self.heard)
            wanted = {arm: player.wanted() for arm, player in self._players.items()}
            for arm, player in self._players.items():
                player.limit = min([wanted[arm], *self._limits(arm, wanted)])
            if state != wanted:
                state, changed_at = wanted, context.now
            elif context.now - changed_at > _STUCK:
                self._blame(min(wanted, key=wanted.__getitem__))
                raise ScriptFailure(f"nothing more was done for {_STUCK:.0f} s")
            self._held_up = {a for a, p in self._players.items() if p.limit <= p.clock < wanted[a]}
            for arm, player in self._players.items():
                try:
                    player.check_hold()
                    packet = next(scripts[arm])
                except ScriptFailure:
                    self._blame(arm)
                    raise
            yield packet or context.packet()
        # The tools trail their targets, and must not be recorded as stopping short.
        yield from context.hold(0.1)

    def _blame(self, arm: str) -> None:
        own = [n for n, each in enumerate(self._segments) if each.arm == arm]
        self.blamed = next(iter(self._left[arm]), own[-1])
        other = self._other(arm)
        is_partner = (
            self._has_set_out(other) and self._leader(other) == self._segments[self.blamed].leader
        )
        self.was_crowded = bool(other and self._claims[other]) and not is_partner

    def _has_set_out(self, arm: str) -> bool:
        return bool(arm) and self._phases[arm] is not _Phase.WAITING

    def _next_frame(self, arm: str) -> float:
        return self._segments[self._left[arm][0]].first if self._left[arm] else math.inf

    def _related(self, index: int) -> list[Segment]:
        """Return the other arm's unfinished segments with which segment `index` must keep its timing."""
        segment = self._segments[index]
        theirs = (n for arm, left in self._left.items() if arm != segment.arm for n in left)
        return [
            self._segments[n] for n in theirs if self._choices.takes_turns or n in segment.related
        ]

    def _limits(self, arm: str, wanted: dict[str, float]) -> list[float]:
        related = self._related(self._left[arm][0]) if self._has_set_out(arm) else ()
        return [max(each.first, wanted[each.arm]) for each in related]

    def _arm_steps(self, arm: str) -> Steps:
        player, left = self._players[arm], self._left[arm]
        while left:
            segment = self._segments[index := left[0]]
            yield from self._wait_for_turn(arm)
            way = self._ways[segment.leader] = self._way(index)
            self._phases[arm], self._claims[arm] = _Phase.APPROACHING, self._places(index)
            self._doing[arm] = f"{segment.kind.value[0]} {segment.part}"
            disturbed = partial(self.perturber.disturbed, segment, index)
            yield from player.approach(
                segment, way, self.perturber.grasp(segment, index), disturbed
            )
            self._doing[arm] = f"{segment.kind.value[1]} {segment.part}"
            self._phases[arm] = _Phase.PLAYING
            yield from player.follow(segment, way)
            self._phases[arm] = _Phase.WAITING
            del left[0]
            self._claims[arm] = [self._run.context.hands[arm].pose.p]
            player.clock = self._next_frame(arm)
            self.progress += 1
        yield from self._wait_for_turn(arm)

    def _way(self, index: int) -> Adaptation:
        leader, world = self._segments[index].leader, self._run.world
        if leader in self._ways:
            return self._ways[leader]
        ways = adaptations(self._segments[leader], world.scene, world.parts())
        self.way_counts[leader] = len(ways)
        return ways[self._choices.ways[leader] % len(ways)]

    def _wait_for_turn(self, arm: str) -> Steps:
        """Wait until the arm may set out for its next segment. It makes room if it is in the way."""
        while not self._may_set_out(arm):
            if self._is_in_the_way(arm):
                self._doing[arm], self._claims[arm] = "making room", []
                yield from self._run.context.travel(arm, self._aside(arm))
            else:
                yield from itertools.repeat(None, _LOOK_EVERY)

    def _aside(self, arm: str) -> Pose:
        """Return the arm's home, or if that would tilt a part that it carries, a pose on its own side."""
        if not (self._left[arm] and self._segments[self._left[arm][0]].carried):
            return self._homes[arm]
        return shifted(
            self._run.context.hands[arm].pose, vector.scale(self._outward(arm), _SIDE_BY_SIDE)
        )

    def _other(self, arm: str) -> str:
        return next((each for each in self._players if each != arm), "")

    def _outward(self, arm: str) -> Vector:
        return vector.unit(vector.subtract(self._homes[arm].p, self._homes[self._other(arm)].p))

    def _is_due(self, arm: str) -> bool:
        """Return whether the other arm has done all that came before this arm's next segment."""
        if not self._left[arm]:
            return False
        first = self._segments[index := self._left[arm][0]].first
        for each in self._related(index):
            is_next = each is self._segments[self._left[each.arm][0]]
            is_playing = is_next and self._phases[each.arm] is _Phase.PLAYING
            if each.touches < first and not (is_playing and self._players[each.arm].clock >= first):
                return False
        return True

    def _may_set_out(self, arm: str) -> bool:
        if not self._is_due(arm):
            return False
        left, other = self._left[arm], self._other(arm)
        if not other or other in self._held_up:
            return True
        if self._has_set_out(other) and self._leader(other) == self._leader(arm):
            return True
        places = self._places(left[0])
        if self._are_crowded(arm, places, self._claims[other]):
            return False
        if not (self._has_set_out(other) or (self._is_due(other) and self._left[other] < left)):
            return True
        if len(left) < 2 or not self._segments[left[1]].carried:
            return True
        # An arm that picked a part up too early would have to wait with it, in the other's way.
        earlier = {n: self._places(n) for n in self._left[other] if n < left[1]}
        theirs = [point for points in earlier.values() for point in points]
        would_wait = not self._segments[left[1]].related.isdisjoint(earlier)
        would_wait |= self._are_crowded(arm, self._places(left[1]), theirs)
        return not (would_wait and self._are_crowded(arm, places, theirs))

    def _leader(self, arm: str) -> int:
        return self._segments[self._left[arm][0]].leader

    def _places(self, index: int) -> list[Vector]:
        """Return some of the points through which the tool will pass in segment `index`."""
        frames, way = self._segments[index].frames, self._way(index)
        return [
            way.at(f).apply(f.tool.p) for f in (frames[0], frames[len(frames) // 2], frames[-1])
        ]

    def _is_in_the_way(self, arm: str) -> bool:
        theirs = self._left.get(other := self._other(arm))
        if not (theirs and self._claims[arm]) or self._phases[other] is _Phase.PLAYING:
            return False
        is_cautious = self._choices.takes_turns and self._aside(arm) is self._homes[arm]
        return is_cautious or self._are_crowded(arm, self._claims[arm], self._places(theirs[0]))

    def _are_crowded(self, arm: str, ours: list[Vector], theirs: list[Vector]) -> bool:
        """Return whether the tool of `arm` and the other would be too near at any such points, or cross."""
        outward = self._outward(arm)
        gaps = (vector.subtract(a, b) for a, b in itertools.product(ours, theirs))
        return any(
            vector.norm(g) < _ELBOW_ROOM or vector.dot(g, outward) < _SIDE_BY_SIDE for g in gaps
        )
