"""The building blocks for scripts.

A script is a generator that yields, once in each cycle, the fields of a packet, or None to stay
silent. It knows no socket and no clock, so it runs alike over UDP and in lock step with a simulator.
"""

import math
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import TypeVar

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.geometry.arrival import ARRIVED, Tolerance, shortfall
from aim_teleop_ros.geometry.pose import blended, shifted, turn_between
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import LOST_AFTER, Session
from aim_teleop_ros.link.terms import Anchoring, Cause, Driver, Progress, State
from aim_teleop_ros.senders.hand import Travel
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.interlock import Interlock
from aim_teleop_ros.senders.pair import Pair
from aim_teleop_ros.senders.scripting.other_hands import OtherHands
from aim_teleop_ros.senders.torso import NO_TORSO

T = TypeVar("T")
Steps = Iterator[Message | None]
StepsTo = Generator[Message | None, None, T]  # steps that end with a result

PATIENCE = 20.0  # s that a script waits for anything, with room for a slow simulator
_STILL = 0.0002  # m between two answers


class ScriptFailure(TeleopError):
    """The robot did not do what a script needs or expects."""


def named(name: str, steps: Steps) -> Steps:
    """Run `steps`, and put `name` before the message of any `ScriptFailure`."""
    try:
        yield from steps
    except ScriptFailure as error:
        raise ScriptFailure(f"{name}: {error}") from None


class ScriptContext:
    """Gives a script control of a sender's `hands`, or of new ones. Poses are in the world.

    A script starts from the robot's own poses, in `free`, unlinked, with the clutch released. Its runner
    sets `now` before each cycle, and polls the session.
    """

    def __init__(
        self,
        session: Session,
        now: float,
        say: Callable[[str], object] = print,
        hands: Hands | None = None,
    ) -> None:
        self.session, self.now, self.say = session, now, say
        self.hands = hands or Hands()
        self.hands.observe(session)
        self.hands.set_linked(False)
        for arm_id, hand in self.hands.items():
            hand.pose, hand.mode = self.commanded(arm_id), Mode.FREE
        self.fields: Message = {"clutch": 0, "anchor": Anchoring.ABSOLUTE}
        self.fields["inputs"] = {"driver": Driver.SCRIPT}
        self.interlock = Interlock(session, LOST_AFTER)
        self._standing = {arm_id: self._error(arm_id) for arm_id in self.hands}

    def guarded(self, steps: Steps) -> Steps:
        """Run `steps` until the interlock ends them. Every script needs this or a `TeleopClient`."""
        self.interlock.begin(self.now)
        try:
            while not (why := self.interlock.why_end(self.now)):
                try:
                    fields = next(steps)
                except StopIteration:
                    return
                if fields is not None:
                    self.interlock.sent(fields, self.now)
                yield fields
        finally:
            self.interlock.end()
        raise ScriptFailure(f"the script was ended: {why}. It does not go on by itself")

    @property
    def state(self) -> str:
        return self.session.answer.state

    def commanded(self, arm_id: str) -> Pose:
        return self.session.frame_from_world.inverse() @ self.session.tools[arm_id]

    def measured(self, arm_id: str) -> Pose:
        return self.session.frame_from_world.inverse() @ self.session.measured[arm_id]

    def _error(self, arm_id: str) -> tuple[vector.Vector, vector.Vector]:
        commanded, measured = self.commanded(arm_id), self.measured(arm_id)
        return vector.subtract(commanded.p, measured.p), turn_between(measured, commanded)

    def less_standing_error(self, arm_id: str, measured: Pose, goal: Pose) -> Pose:
        """Return `measured` without the tool's initial steady-state error, if that is nearer `goal`."""
        net = shifted(measured, *self._standing[arm_id])
        return min(measured, net, key=lambda at: at.distance_to(goal) + 0.1 * at.angle_to(goal))

    def shortfall(self, arm_id: str, goal: Pose, tolerance: Tolerance) -> str:
        """Return in words how far the measured tool is from `goal`, or an empty string if it has arrived."""
        tool = self.less_standing_error(arm_id, self.measured(arm_id), goal)
        return shortfall(tool, goal, tolerance)

    def failure(self, arm_id: str, goal: Pose, tolerance: Tolerance) -> ScriptFailure:
        """Return the error for a tool that has not reached `goal`, with the likely cause."""
        why = self.session.arm(arm_id).why.partition("; ")[0]
        if not why and self.state != State.TRACKING:
            why = f"the receiver's state is {self.state}"
        if not why and self.shortfall(arm_id, self.commanded(arm_id), ARRIVED):
            why = "the arm is away from its command; is it blocked, or does it not take commands?"
        short = self.shortfall(arm_id, goal, tolerance)
        why = why or "the arm can get no nearer; change the goal, or raise its tolerance"
        return ScriptFailure(f"arm {arm_id} is {short or 'some way'} from its goal: {why}")

    def confirm(
        self,
        arm_id: str,
        tolerance: Tolerance = ARRIVED,
        goal: Callable[[], Pose] | None = None,
        silent: bool = False,
    ) -> Steps:
        """Wait for the measured tool to reach `goal`, or its command. Raises `ScriptFailure` after 5 s."""
        wanted = goal or (lambda: self.commanded(arm_id))
        wait = self.until(lambda: not self.shortfall(arm_id, wanted(), tolerance), 5.0, silent)
        if not (yield from wait):
            raise self.failure(arm_id, wanted(), tolerance)

    def packet(self, **fields: object) -> Message:
        """Return this cycle's packet. Any `arms` among `fields` are in the session's frame."""
        hands = {} if "arms" in fields else self.hands.fields(self.session, every_grip=False)
        return self.fields | hands | ({"linked": 1} if self.hands.pair else {}) | fields

    def shares(self, seconds: float) -> Iterator[float]:
        """Yield the elapsed fraction of `seconds` in each cycle, pausing while the robot's state is late."""
        gone, last, ran = 0.0, self.now, self.now
        while gone < seconds:
            if not self.waits_for_robot():
                gone, ran = gone + min(0.1, self.now - last), self.now
            elif self.now - ran > PATIENCE:
                said = self.session.answer.message or "its joint states have stopped"
                raise ScriptFailure(
                    f"the robot's state has been missing for {PATIENCE:.0f} s: {said}"
                )
            last = self.now
            yield min(1.0, gone / seconds)

    def waits_for_robot(self) -> bool:
        late = any(Cause.LATE_STATE in arm.clamped for arm in self.session.answer.arms)
        return late or self.state == State.ROBOT_STALE

    def hold(self, seconds: float, **fields: object) -> Steps:
        for _ in self.shares(seconds):
            yield self.packet(**fields)

    def move(self, goals: Mapping[str, Pose], seconds: float) -> Steps:
        """Move the hands to `goals` in straight lines over `seconds`, with a smooth start and end.

        While the hands are linked, the one goal is the pose of the `Pair`, whichever arm it is given for.
        """
        starts = {arm_id: self.hands.steered(arm_id).pose for arm_id in goals}
        for share in self.shares(seconds):
            eased = (1.0 - math.cos(math.pi * share)) / 2.0
            for arm_id, goal in goals.items():
                self.hands.steered(arm_id).pose = blended(starts[arm_id], goal, eased)
            if self.hands.pair:
                self.hands.pair.carry_hands()
            yield self.packet()

    def move_at(self, arm_id: str, goal: Pose, linear: float = 0.25, angular: float = 1.0) -> Steps:
        """Move as `move` does, at mean speeds of `linear` m/s and `angular` rad/s."""
        hand = self.hands.steered(arm_id).pose
        seconds = max(hand.distance_to(goal) / linear, hand.angle_to(goal) / angular, 0.1)
        yield from self.move({arm_id: goal}, seconds)

    def move_torso(self, seconds: float, lift: float = 0.0, turn: float = 0.0) -> Steps:
        """Raise and turn the torso for `seconds`, at those shares of its top speeds. The tools stay still."""
        if self.session.answer.torso is None:
            raise ScriptFailure(NO_TORSO)
        yield from self.hold(seconds, torso_lift=lift, torso_turn=turn)

    def link(self) -> StepsTo[Pair]:
        """Link the hands once they rest, and return the pair. They then move as one rigid body."""
        yield from self._set_linked(True)
        assert self.hands.pair
        return self.hands.pair

    def unlink(self) -> StepsTo[None]:
        yield from self._set_linked(False)

    def _set_linked(self, linked: bool) -> Steps:
        if linked == bool(self.hands.pair):
            return
        if len(self.hands) < 2:
            raise ScriptFailure("linking needs two arms, and this robot has one")
        yield from self._come_to_rest()
        for arm_id, hand in self.hands.items():
            hand.pose = self.commanded(arm_id)
        self.hands.set_linked(linked)
        yield from self.hold(0.15)

    def travel(
        self, arm_id: str, goal: Pose, tolerance: Tolerance = ARRIVED, **fields: object
    ) -> Steps:
        """Move to `goal` along a path that the receiver plans. The arm ends in `free`.

        `goal` is the pose of this arm's tool, even while linked; the other tool then comes along.
        Raises `ScriptFailure` if there is no path and the tool is not within `tolerance` of the goal.
        """
        hand, travel = self.hands[arm_id], Travel(goal)
        travels = self.hands.travels(arm_id, travel)
        for each, own in travels.items():
            self.hands[each].travel, self.hands[each].mode = own, Mode.FREE
        others = OtherHands([each for name, each in self.hands.items() if name not in travels])
        while travel.progress != Progress.ARRIVED:
            before = hand.tool
            for _ in self.shares(PATIENCE):
                self.hands.observe(self.session)
                travel.hear(hand.reported_goal, hand.reported)
                may_find_way = others.make_room(self.now)
                is_stuck = travel.progress == Progress.NO_PATH and not may_find_way
                if is_stuck or Cause.BLOCKED in hand.clamped:
                    if self.shortfall(arm_id, goal, tolerance):
                        why = hand.why_clamped.partition("; ")[0]
                        raise ScriptFailure(f"there is no path for arm {arm_id}: {why}")
                    travel.progress = Progress.ARRIVED
                if travel.progress == Progress.ARRIVED:
                    break
                hand.pose, hand.progress = hand.tool, travel.progress
                yield self.packet(**fields)
            else:
                if hand.tool.distance_to(before) < _STILL and hand.tool.angle_to(before) < 0.01:
                    why = hand.why_clamped or f"the receiver's state is {self.state}"
                    raise ScriptFailure(f"arm {arm_id} has not moved for {PATIENCE:.0f} s: {why}")
        for moved in (self.hands[each] for each in travels):
            moved.travel, moved.pose, moved.progress = None, moved.tool, ""
        if self.hands.pair:
            self.hands.pair.start_from_tools()

    def until(
        self, condition: Callable[[], object], seconds: float = PATIENCE, silent: bool = False
    ) -> StepsTo[bool]:
        """Hold the arms until `condition` is true. Return False if `seconds` pass first."""
        for _ in self.shares(seconds):
            if condition():
                return True
            yield None if silent else self.packet()
        return bool(condition())

    def engage(self) -> Steps:
        """Release the clutch and engage it, which takes the arms from any released owner."""
        self.fields["clutch"] = 0
        yield from self.hold(0.15)
        self.fields["clutch"] = 1
        yield from self.hold(0.1)
        yield from self.note_standing_error()

    def note_standing_error(self) -> Steps:
        """Wait for the tools to rest, and record their steady-state error, such as sag."""
        yield from self._come_to_rest()
        self._standing = {arm_id: self._error(arm_id) for arm_id in self.hands}

    def _come_to_rest(self) -> Steps:
        before, heard = [self.measured(arm_id) for arm_id in self.hands], self.session.answered_at
        for _ in self.shares(2.0):
            if self.session.answered_at > heard + 0.05:
                tools = [self.measured(arm_id) for arm_id in self.hands]
                heard = self.session.answered_at
                if all(a.distance_to(b) < _STILL for a, b in zip(tools, before, strict=True)):
                    break
                before = tools
            yield self.packet()

    def find(self, frame: str) -> StepsTo[Pose]:
        """Return the current pose of `frame` in the world, as the receiver resolves it through tf."""
        asked = self.now
        while (pose := self.session.world_from(frame, since=asked)) is None:
            if self.now - asked > PATIENCE / 4:
                raise ScriptFailure(f"the receiver cannot find the frame {frame}; is it on tf?")
            self.session.ask(self.now, frame)
            yield self.packet()
        return pose
