"""Supervising an operator's planned motions, until each hand follows its tool again.

The protocol's only brake is the clutch, so a motion is cancelled by releasing the clutch for a moment.
That arm is then left out of the packets until it rests, since the tool would already have passed any
pose sent sooner. The other arm continues meanwhile.
"""

import math
from collections.abc import Callable

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.arrival import shortfall
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import Cause, Progress, State
from aim_teleop_ros.senders.hand import Travel
from aim_teleop_ros.senders.hands import Hands, arm_name

_TICKED = 0.1  # s after a packet is accepted, by when answers show what it did
_RELEASE = 0.03  # s for which the clutch is released; again, if the arm is seen to go on
SILENCE = 0.45  # s; just under the receiver's usual timeout, after which it would start afresh
_BRAKING = 0.8  # s at most to wait for a tool to rest
SECOND_TRY = 1.6  # s in which the receiver may find a way, once the other arm has made room


class Travelling:
    """Call `step` in each cycle in which the clutch is held, and then `sent` with that packet."""

    def __init__(self, session: Session, hands: Hands, say: Callable[[str], object]) -> None:
        self._session, self._hands, self._say = session, hands, say
        self._released_until = self._stepped = -math.inf
        self._must_release = False
        self._under_way: dict[str, float] = {}  # when each arm was last planning or moving
        self._left: dict[str, str] = {}  # the words for the mode that each arm has given up

    def releases(self, now: float) -> bool:
        """Return whether this cycle's packet must have the clutch released."""
        return now < self._released_until

    def leave_mode(self, arm: str) -> None:
        """Put the arm in `free`, since returning to `insert` could pull the tool onto a pin."""
        hand = self._hands[arm]
        if hand.mode != Mode.FREE:
            self._left[arm] = f"{hand.mode.title()} is off: the {self._name(arm)} is in Free"
            self._say(self._left[arm])
        elif not hand.is_away:
            self._left.pop(arm, None)
        hand.mode = Mode.FREE

    def start(self, arm: str, travel: Travel) -> None:
        self._hands.steered(arm).halt()
        for each, own in self._hands.travels(arm, travel).items():
            hand = self._hands[each]
            hand.travel, hand.is_braking, hand.progress = own, False, Progress.PLANNING

    def cut_short(self, arm: str) -> None:
        for each in self._hands.moving_with(arm):
            if (hand := self._hands[each]).travel:
                self._must_release = True
                hand.travel, hand.is_braking, hand.progress = None, True, ""

    def _fail(self, arm: str, progress: str) -> None:
        self.cut_short(arm)
        for each in self._hands.moving_with(arm):
            self._hands[each].progress, self._hands[each].has_failed = progress, True

    def brake(self) -> None:
        """Release the clutch for a moment."""
        self._must_release = True

    def step(self, now: float) -> None:
        held_up, self._stepped = now - self._stepped > SILENCE, now
        if self._hands.pair and any(hand.is_away for hand in self._hands.values()):
            self._hands.start_from_tools()
        words = []
        for arm, hand in self._hands.items():
            if hand.is_away:
                self._session.hurry(now)
                hand.start_from_tool()
            if hand.travel and (said := self._follow(arm, hand.travel, now, held_up)):
                words += [said, *filter(None, [self._left.get(arm)])]
        if words:
            self._say(". ".join(dict.fromkeys(words)))
        self._brake(now)

    def sent(self, fields: Message, now: float) -> None:
        for hand in self._hands.values() if fields["clutch"] and fields["arms"] else ():
            if hand.travel:
                hand.travel.sent = min(hand.travel.sent, now)

    def _follow(self, arm: str, travel: Travel, now: float, held_up: bool) -> str:
        """Update one arm's motion. Return a message for the operator if it has ended."""
        hand, session, name = self._hands[arm], self._session, self._name(arm)
        if travel.sent == math.inf:
            return ""
        timed_out = travel.is_accepted and session.state(now) == State.TIMED_OUT
        is_silent = now - max(travel.sent, session.answered_at) > SILENCE
        if held_up or timed_out or is_silent:
            self._fail(arm, "")
            return f"The {name} was stopped on its way: the link fell silent"
        travel.hear(hand.reported_goal, hand.reported)
        if travel.progress == Progress.ARRIVED:
            hand.travel, hand.progress = None, Progress.ARRIVED
            self._hands.moved_at = now
            # The receiver lets the point of a downward goal give way.
            point = Pose(travel.goal.p, hand.tool.wxyz)
            if not travel.is_direction and (short := shortfall(hand.tool, point)):
                hand.progress, hand.has_failed = Progress.NO_PATH, True
                return f"The {name} points down, but cannot do so within {short} of there"
            return f"The {name} has arrived"
        if Cause.BLOCKED not in hand.clamped:
            if travel.progress != Progress.NO_PATH:
                hand.progress, self._under_way[arm] = travel.progress, now
                return ""
            others = self._under_way.keys() - self._hands.moving_with(arm)
            if any(now - self._under_way[each] < SECOND_TRY for each in others):
                hand.progress = Progress.PLANNING
                return ""
        self._fail(arm, Progress.NO_PATH)  # Otherwise it would set off once the way was clear.
        return f"No path for the {name}: {hand.why_clamped}"

    def _brake(self, now: float) -> None:
        session, hands = self._session, self._hands
        braking = [hand for hand in hands.values() if hand.is_braking]
        seen = hands.known - self._released_until - _TICKED  # s of answers that show the release
        goes_on = seen > 0.0 and session.answer.owner and any(hand.reported for hand in braking)
        is_silent = bool(braking) and now - session.answered_at > SILENCE
        if self._must_release or goes_on or is_silent:
            self._must_release = False
            # After an interruption the epoch is old, so this cannot pass for a person's engage.
            self._released_until = now + _RELEASE
            return
        for hand in braking:
            if seen > 0.0 and (hand.at_rest or seen > _BRAKING):
                hand.is_braking, hands.moved_at = False, now

    def _name(self, arm: str) -> str:
        return "linked pair" if self._hands.pair else arm_name(arm, len(self._hands)).lower()
