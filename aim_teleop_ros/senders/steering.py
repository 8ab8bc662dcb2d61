"""Applying the operator's motion requests to the hands, and building the packet fields."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import HAND_MODES, Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import Anchoring, Progress
from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.clutch import PULSE, Clutch
from aim_teleop_ros.senders.hand import Travel
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.scripting.visiting import home_of
from aim_teleop_ros.senders.torso import NO_TORSO, TorsoSpeeds
from aim_teleop_ros.senders.tracking import Trackers
from aim_teleop_ros.senders.travelling import Travelling

_SETTLING = 0.8  # s at most to wait for the tools to come to rest
_MAX_WAITING = 8
_HELD = 0.25  # s; a request repeated this soon comes from a button that is still held
_SAME = (0.001, 0.01)  # m and rad between two goals


def _pointing_down(tool: Pose) -> Pose:
    tilt = quaternion.between(tool.z_axis, (0.0, 0.0, -1.0))
    return Pose(tool.p, quaternion.multiply(tilt, tool.wxyz))


def _is_same(motion: requests.Motion, other: requests.Motion) -> bool:
    if isinstance(motion, requests.GoTo) and isinstance(other, requests.GoTo):
        a, b = motion.pose, other.pose
        return a.distance_to(b) < _SAME[0] and a.angle_to(b) < _SAME[1]
    return motion == other


class Steering:
    """Moves the hands. Its owner sets `now` in each cycle, and passes only requests that may act."""

    def __init__(
        self, session: Session, clutch: Clutch, anchor: Anchoring, say: Callable[[str], object]
    ) -> None:
        self._session, self._clutch, self._anchor, self._say = session, clutch, anchor, say
        self.hands = Hands()
        self.arm = "L"  # the id of the active arm
        self.precision = False
        self.now = self.precise_until = self._reset_until = -math.inf
        self.waiting: deque[Iterator[Message]] = deque()  # tasks that wait for the tools to rest
        self._travelling = Travelling(session, self.hands, say)
        self._planned: dict[str, tuple[requests.Motion, float]] = {}  # request and time, by arm
        self._trackers = Trackers(self.hands)
        self._due: dict[str, object] = {}  # a token for each arm whose motion is among `waiting`
        self._torso = TorsoSpeeds(session)
        # This follows `hands.pair` once the tools rest, since it fixes their relative pose.
        self._sends_linked = False

    @property
    def is_precise(self) -> bool:
        return self.precision or self.now < self.precise_until

    @property
    def tracked(self) -> tuple[str, ...]:
        """The arms that a tracked hand may move now."""
        if self.waiting:
            return ()
        return tuple(arm for arm, hand in self.hands.items() if not hand.is_away)

    def let_go(self) -> None:
        self.waiting.clear()
        self._due.clear()
        self._planned.clear()
        self._trackers.clear()
        self._torso.stop()
        self.hands.let_go(self.now)

    def take_back(self) -> None:
        """Note that a script has ended, which may have linked or unlinked the hands."""
        self._sends_linked = bool(self.hands.pair)

    def move(self, request: requests.Motion) -> None:
        arm = request.arm or self.arm
        if (hand := self.hands.get(arm)) is None:
            return
        if why := self._why_not(arm, request):
            self._say(why)
            return
        gripped = (arm,) if request.arm else self.hands.moving_with(arm)
        match request:
            case requests.Nudge(by, turn, duration):
                self._take_over(arm)
                self.hands.steered(arm).nudge(by, turn, self.is_precise, duration)
            case requests.Push(by, turn):
                self._take_over(arm)
                self.hands.steered(arm).push(by, turn)
            case requests.Track():
                self._track(arm, request)
            case requests.Hold():
                self._take_over(arm)
                self._track(arm, requests.Track(None))
            case requests.Mirror(joints, grip) if arm in self.tracked:
                hand.joints, self.hands.moved_at = joints, self.now
                if grip is not None:
                    hand.set_grip(grip)
            case requests.MoveTorso():
                self._torso.ask(request)
            case requests.Grip(opening):
                for each in gripped:
                    self.hands[each].set_grip(opening)
            case requests.GripBy(change):
                for each in gripped:
                    self.hands[each].set_grip(self.hands[each].grip + change)
            case requests.GoHome(both=True):
                for each in [each for each in self.hands if not self.hands[each].joints]:
                    self._send_on(each, requests.GoHome(both=True))
            case requests.GoHome() | requests.GoTo() | requests.PointDown():
                self._send_on(arm, request)

    def _why_not(self, arm: str, request: requests.Motion) -> str:
        """Return why `request` cannot act, or an empty string if it can."""
        if isinstance(request, requests.MoveTorso):
            is_lacking = (request.lift or request.turn) and not self._session.answer.torso
            return NO_TORSO if is_lacking else ""
        if isinstance(request, requests.Mirror):
            return "Unlink the hands to follow a leader's joints" if self.hands.pair else ""
        if self.hands[arm].joints:
            return "The leader arm controls this arm; move the leader"
        if self.hands.pair and isinstance(request, requests.GoHome | requests.PointDown):
            return "Unlink the hands first: Home and Down would pull on what they hold"
        return ""

    def link(self, on: bool) -> None:
        """Link or unlink the hands. The arms brake first, and the hands start again from the tools."""
        if on == bool(self.hands.pair):
            return
        if len(self.hands) < 2:
            self._say("Linking needs two arms" if self.hands else "The robot is not ready yet")
        elif any(hand.joints for hand in self.hands.values()):
            self._say("A leader's joints control an arm, so the hands cannot be linked")
        else:
            for arm in self.hands:
                self._take_over(arm)
            self.hands.set_linked(on)
            if self._clutch.is_held:
                self.waiting.clear()
                self.waiting.append(self.settle(clutch=0))
            self._say("The hands are linked, and move as one" if on else "The hands are unlinked")

    def anchor_on_engage(self) -> None:
        """Anchor on each engage, because a tracked hand is not clamped to the tool."""
        self._anchor = Anchoring.ON_ENGAGE

    def _track(self, arm: str, request: requests.Track) -> None:
        if request.pose is not None and arm in self.tracked:
            self._trackers.follow(arm, request.pose, request, self.is_precise, self.now)
        elif self._trackers.forget(arm) and request.pose is None:
            self._travelling.brake()  # The tool may be far behind the hand, or held at a limit.

    def select(self, arm: str | None) -> None:
        self.arm = arm or next((each for each in self.hands if each != self.arm), self.arm)

    def set_mode(self, mode: Mode | None, arm: str | None) -> None:
        if (hand := self.hands.get(arm := arm or self.arm)) is None:
            return
        if self.hands.pair:
            self._say("Linked hands move in Free; unlink them to change the mode")
            return

        def change() -> None:
            hand.mode = mode or HAND_MODES[(HAND_MODES.index(hand.mode) + 1) % len(HAND_MODES)]

        self._take_over(arm)
        if self._clutch.is_held:
            self._once_settled(change)
        else:
            change()

    def reset(self) -> None:
        for arm in self.hands:
            self._take_over(arm)
        self.hands.halt()
        self._reset_until = self.hands.moved_at = self.now + PULSE
        if len(self.waiting) < _MAX_WAITING:
            # With no pose sent, the arms hold wherever the reset finds them.
            self.waiting.append(self.settle(arms=[]))
        self._say("Reset: the target is where the tool is")

    def _take_over(self, arm: str) -> None:
        """Cancel the arm's planned motion, whether it is running or waiting to start."""
        self._travelling.cut_short(arm)
        for each in self.hands.moving_with(arm):
            self._due.pop(each, None)
            self._planned.pop(each, None)
            self.hands[each].progress, self.hands[each].has_failed = "", False

    def _is_new(self, arm: str, motion: requests.Motion) -> bool:
        """Record a request for a planned motion, and return whether it should start.

        A held key does not restart its motion. Only a GoTo or a Home of both arms interrupts another.
        """
        is_busy = self.hands[arm].progress in (Progress.PLANNING, Progress.MOVING)
        last, asked = self._planned.get(arm, (None, -math.inf))
        if last and _is_same(motion, last) and (is_busy or self.now - asked < _HELD):
            self._planned[arm] = last, self.now
            return False
        if is_busy and not (isinstance(motion, requests.GoTo) or motion == requests.GoHome(True)):
            return False
        self._planned[arm] = motion, self.now
        return True

    def _send_on(self, arm: str, motion: requests.Motion) -> None:
        hand = self.hands[arm]
        goal = motion.pose if isinstance(motion, requests.GoTo) else None
        if isinstance(motion, requests.GoHome):
            goal = home_of(self._session, arm)
        if len(self.waiting) >= _MAX_WAITING or not self._is_new(arm, motion):
            return
        token = self._due[arm] = object()
        self.hands.steered(arm).halt()
        for each in self.hands.moving_with(arm):
            self.hands[each].progress, self.hands[each].has_failed = Progress.PLANNING, False

        def start() -> None:
            if self._due.get(arm) is not token:
                return
            self._travelling.leave_mode(arm)
            self._travelling.start(arm, Travel(goal or _pointing_down(hand.tool), goal is None))

        # The planner starts from wherever the arm is, so there is no need to wait for rest.
        if goal and not self.waiting:
            start()
        else:
            self._travelling.cut_short(arm)
            hand.progress = Progress.PLANNING
            self._once_settled(start)

    def _once_settled(self, act: Callable[[], None]) -> None:
        def task() -> Iterator[Message]:
            yield from self.settle()
            act()

        if len(self.waiting) < _MAX_WAITING:
            self.waiting.append(task())

    def settle(self, **fields: object) -> Iterator[Message]:
        """Wait for the tools to rest, and restart the hands from them. A moving tool's report is stale."""
        for _ in range(3 if fields else 0):  # The receiver must see what comes before an edge.
            yield self.packet(**fields)
        while not self.hands.are_up_to_date:
            yield self.packet(**fields)
        began = self.now
        while not self.hands.have_settled and self.now - began < _SETTLING:
            yield self.packet(**fields)
        self.hands.start_from_tools()
        self._sends_linked = bool(self.hands.pair)

    def packet(self, **fields: object) -> Message:
        return {
            "clutch": int(self._clutch.is_held and not self._travelling.releases(self.now)),
            "precision": int(self.is_precise),
            "reset": int(self.now < self._reset_until),
            "anchor": self._anchor,
            **self.hands.fields(self._session),
            **({"linked": 1} if self._sends_linked else {}),
            **fields,
        }

    def advance(self, dt: float) -> Message:
        """Return the fields of this cycle's packet, `dt` seconds after the previous one."""
        if self._clutch.is_held:
            self._travelling.step(self.now)
        fields = self._next_fields(dt)
        torso = self._torso.take_fields(self.now, dt, self.is_precise)
        fields |= torso if fields["clutch"] else {}
        self._travelling.sent(fields, self.now)
        return fields

    def _next_fields(self, dt: float) -> Message:
        while self.waiting:
            if fields := next(self.waiting[0], None):
                return fields
            self.waiting.popleft()
            if not self.waiting:  # A mode's first packet is its origin, so it must not move.
                return self.packet()
        is_clamped = self._anchor == Anchoring.ABSOLUTE
        if not self._clutch.is_held:
            self.hands.halt()
            self.hands.start_from_tools()
            if self.hands.have_settled or not self.hands.pair:
                self._sends_linked = bool(self.hands.pair)
        else:
            self.hands.advance(self.now, dt, self.is_precise, is_clamped)
        return self.packet()
