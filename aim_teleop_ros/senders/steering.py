"""Where the operator's requests take the hands, and the fields of the packets that say so."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import MODES, Anchoring, Mode
from aim_teleop_ros.link.wire import Message
from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.clutch import PULSE, Clutch
from aim_teleop_ros.senders.hand import Hand
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.scripting.scripts import home_of

_SETTLING = 0.8  # s at most to wait for the tools to come to rest
_MAX_WAITING = 8
STOPPED_SHORT = "The arm cannot get there in a straight line; lead it by hand"


def _pointing_down(tool: Pose) -> Pose:
    tilt = quaternion.between(tool.z_axis, (0.0, 0.0, -1.0))
    return Pose(tool.p, quaternion.multiply(tilt, tool.wxyz))


class Steering:
    """Whoever runs it sets `now` in each cycle, and passes on only requests that may act."""

    def __init__(
        self, session: Session, clutch: Clutch, anchor: Anchoring, say: Callable[[str], object]
    ) -> None:
        self._session, self._clutch, self._anchor, self._say = session, clutch, anchor, say
        self.hands = Hands()
        self.arm = "L"  # the active one
        self.precision = False
        self.now = self.precise_until = self._reset_until = -math.inf
        self.waiting: deque[Iterator[Message]] = deque()  # for rest; the first makes the packets
        self._to_glide: set[Hand] = set()  # once the tools are at rest

    @property
    def is_precise(self) -> bool:
        return self.precision or self.now < self.precise_until

    @property
    def takes_tracking(self) -> bool:
        return not (self.waiting or self.hands.gliding)

    def let_go(self) -> None:
        self.waiting.clear()
        self._to_glide.clear()
        self.hands.let_go()

    def move(self, request: requests.Motion) -> None:
        arm = request.arm or self.arm
        if (hand := self.hands.get(arm)) is None:
            return
        match request:
            case requests.Nudge(by, turn):
                hand.nudge(by, turn, self.is_precise)
            case requests.Push(by, turn):
                hand.push(by, turn)
            case requests.Carry(by, turn) if self.takes_tracking:
                hand.carry(by, turn)
                self.hands.stirred = self.now
            case requests.Grip(opening):
                hand.set_grip(opening)
            case requests.GripBy(change):
                hand.set_grip(hand.grip + change)
            case requests.PointDown():
                self._glide(hand, _pointing_down)
            case requests.GoHome() if home := home_of(self._session, arm):
                self._glide(hand, lambda _: home)
            case requests.GoHome():
                self._say("The receiver names no home pose")

    def select(self, arm: str | None) -> None:
        self.arm = arm or next((each for each in self.hands if each != self.arm), self.arm)

    def set_mode(self, mode: Mode | None, arm: str | None) -> None:
        if (hand := self.hands.get(arm or self.arm)) is None:
            return

        def change() -> None:
            if hand.gliding:
                hand.halt()
            hand.mode = mode or MODES[(MODES.index(hand.mode) + 1) % len(MODES)]

        if self._clutch.is_held:
            self._once_settled(change)
        else:
            change()

    def reset(self) -> None:
        self.hands.halt()
        self._reset_until = self.hands.stirred = self.now + PULSE
        if len(self.waiting) < _MAX_WAITING:
            # With no pose sent, the arms hold wherever the reset finds them.
            self.waiting.append(self.settle(arms=[]))
        self._say("Reset: the target is where the tool is")

    def _glide(self, hand: Hand, goal: Callable[[Pose], Pose]) -> None:
        def start() -> None:
            self._to_glide.discard(hand)
            hand.mode, hand.goal, hand.gliding = Mode.FREE, goal(hand.tool), True
            self.hands.stirred = self.now

        if not (hand.gliding or hand in self._to_glide):
            self._to_glide.add(hand)
            self._once_settled(start)

    def _once_settled(self, act: Callable[[], None]) -> None:
        def task() -> Iterator[Message]:
            yield from self.settle()
            act()

        if len(self.waiting) < _MAX_WAITING:
            self.waiting.append(task())
        else:
            self._to_glide.clear()

    def settle(self, **fields: object) -> Iterator[Message]:
        """Wait for the tools to rest and start from there: an answer is always a little old."""
        for _ in range(3 if fields else 0):  # The receiver must see what comes before an edge.
            yield self.packet(**fields)
        while not self.hands.are_up_to_date:
            yield self.packet(**fields)
        began = self.now
        while not self.hands.have_settled and self.now - began < _SETTLING:
            yield self.packet(**fields)
        self.hands.take_up_tools()

    def packet(self, **fields: object) -> Message:
        return {
            "clutch": int(self._clutch.is_held),
            "precision": int(self.is_precise),
            "reset": int(self.now < self._reset_until),
            "anchor": Anchoring.ABSOLUTE if self.hands.gliding else self._anchor,
            "arms": self.hands.entries(self._session.frame_from_world),
            **fields,
        }

    def advance(self, dt: float) -> Message:
        """This cycle's packet, `dt` seconds after the last."""
        while self.waiting:
            if fields := next(self.waiting[0], None):
                return fields
            self.waiting.popleft()
        leashed = self._anchor == Anchoring.ABSOLUTE
        if not self._clutch.is_held:
            self.hands.halt()
            self.hands.take_up_tools()
        elif not self.hands.advance(self.now, dt, self.is_precise, leashed):
            self._say(STOPPED_SHORT)
        return self.packet()
