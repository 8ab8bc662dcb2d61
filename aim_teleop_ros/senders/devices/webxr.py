"""The mapping from a WebXR headset's hands and buttons to requests. Its page sends each `Frame`."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.link.terms import EpisodeAction, State
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.long_press import LongPress
from aim_teleop_ros.senders.devices.pad import LINKS_AFTER, shaped
from aim_teleop_ros.senders.hands import SIDES

CLEARS_AFTER = 2.0  # s for which the mode's button is held
_Number = Annotated[float, Meta(ge=-1000.0, le=1000.0)]
_STICK_DEAD_ZONE = 0.3  # Clicking a stick pushes it aside a little.
_FRAME_LASTS = 0.1  # s for which a frame's request moves the torso, if no other frame follows
_Share = Annotated[float, Meta(ge=-1.0, le=1.0)]
_Button = Literal[
    "stop", "mode", "precision", "link", "home", "home_L", "home_R",
    "start", "keep", "discard", "undo",
]  # fmt: skip


class TrackedHand(Struct, frozen=True):
    p: tuple[_Number, _Number, _Number]  # along the world's axes
    q: tuple[_Number, _Number, _Number, _Number]  # with w first
    clutch: bool
    grip: Annotated[float, Meta(ge=0.0, le=1.0)]

    def __post_init__(self) -> None:
        if not 0.5 <= math.hypot(*self.q) <= 2.0:
            raise ValueError("q is not a unit quaternion")


class Frame(Struct, frozen=True):
    t: Annotated[float, Meta(ge=0.0, le=1e9)]  # s, on the page's clock
    hands: dict[Literal["L", "R"], TrackedHand] = {}  # those that are tracked
    buttons: frozenset[_Button] = frozenset()  # those that are down
    broken: Annotated[str, Meta(max_length=80)] = ""  # why tracking broke since the last frame
    torso: tuple[_Share, _Share] = (0.0, 0.0)  # a stick's deflection forward and to the left

    @property
    def asks(self) -> bool:
        return bool(self.buttons) or any(hand.clutch for hand in self.hands.values())

    def only_stopping(self, why: str) -> "Frame":
        return Frame(self.t, {}, self.buttons & {"stop"}, why or "another page drives")


class WebXr:
    """The input state of one page. A clutch or a button counts only after it was seen released."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self.held: set[str] = set()  # the arms whose clutch is engaged
        self._open: set[str] = set()  # the hands that were tracked and let go, in the last frame
        self._buttons: frozenset[str] | None = None  # down in the last frame; None after a break
        self._clearing_since = math.inf
        self._precision = LongPress(LINKS_AFTER)
        self._stick_is_ready = False  # whether it has been centred since the clutch was engaged
        self._stick_is_for_torso = False  # from when it moves the torso until it is centred

    def requests_of(self, frame: Frame, now: float) -> Iterator[requests.Request]:
        """Yield the requests in `frame`. The caller must apply each before it takes the next."""
        if "stop" in frame.buttons and "stop" not in (self._buttons or ()):
            yield requests.Stop()
        hands: dict[str, TrackedHand] = {} if frame.broken else dict(frame.hands.items())
        yield from self._work_clutches(hands, frame.broken)
        before, self._buttons = self._buttons, None if frame.broken else frame.buttons
        down = self._buttons or frozenset()
        yield from self._work_torso(*frame.torso)
        yield from self._work_precision(before, now)
        yield from self._work_buttons(down, frozenset() if before is None else down - before, now)
        for arm in sorted(self.held):
            hand = hands[arm]
            pose = Pose(hand.p, quaternion.normalized(hand.q))
            yield requests.Track(pose, hand.grip, arm=arm)

    def _work_clutches(
        self, hands: dict[str, TrackedHand], broken: str
    ) -> Iterator[requests.Request]:
        view = self._sender.view
        closed = {arm for arm, hand in hands.items() if hand.clutch}
        fresh = (closed & self._open) - (hands.keys() - view.hands.keys() if view.hands else set())
        before, self._open = self.held if view.clutch else set(), hands.keys() - closed
        self.held = before & closed
        if before and not self.held:
            lost = [f"the {SIDES[a].lower()} hand is not tracked" for a in before - hands.keys()]
            why = broken or " and ".join(sorted(lost))
            yield requests.Release(why and f"Released: {why}. Let go, and squeeze again")
        else:
            yield from (requests.Hold(arm=arm) for arm in sorted(before - self.held))
        for arm in sorted(fresh):
            yield requests.SelectArm(arm)
            yield requests.Engage()
            if self._sender.clutch:
                self.held.add(arm)

    def _work_torso(self, forward: float, left: float) -> Iterator[requests.Request]:
        lift, turn = (shaped(each, 0.0, _STICK_DEAD_ZONE)[0] for each in (forward, left))
        is_centred = not (lift or turn)
        self._stick_is_ready = bool(self.held) and (self._stick_is_ready or is_centred)
        self._stick_is_for_torso = not is_centred and (self._stick_is_for_torso or bool(self.held))
        if self._stick_is_ready:
            yield requests.MoveTorso(lift, turn, _FRAME_LASTS)

    def _work_precision(
        self, before: frozenset[str] | None, now: float
    ) -> Iterator[requests.Request]:
        """Switch precision on a tap of its button, and link or unlink the hands on a long press."""
        if before is None or self._buttons is None:
            self._precision.cancel()
        elif "precision" in self._buttons - before:
            self._precision.press(now)
        elif "precision" in self._buttons:
            if self._precision.has_lasted(now):
                yield requests.Link()
        elif self._precision.let_go():
            yield requests.Precision(not self._sender.precision)

    def _work_buttons(
        self, down: frozenset[str], pressed: frozenset[str], now: float
    ) -> Iterator[requests.Request]:
        view = self._sender.view
        if view.state != State.ESTOPPED or down != {"mode"}:
            self._clearing_since = math.inf
        elif pressed:
            self._clearing_since = now
        elif now - self._clearing_since >= CLEARS_AFTER:
            self._clearing_since = math.inf
            yield requests.ClearStop()
        if "mode" in pressed and view.state != State.ESTOPPED:
            held_arm = view.arm if view.arm in self.held else min(self.held, default=None)
            yield requests.SetMode(arm=held_arm)
        if "link" in pressed:
            yield requests.Link()
        if not (self.held or self._stick_is_for_torso):  # A thumb that slips must not end the work.
            yield from (requests.Episode(each) for each in EpisodeAction if each in pressed)
        for arm in view.hands:
            if pressed & {"home", f"home_{arm}"} and (arm in self.held or not self.held):
                yield requests.GoHome(arm=arm)  # With no clutch, this only shows a hint.
