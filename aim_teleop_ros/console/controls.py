"""The requests that a page can make of the console's one sender."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from aim_teleop_ros.console.turns import PageControls
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.link.modes import HAND_MODES, Mode
from aim_teleop_ros.link.terms import State, TorsoMode
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.devices.keyboard import Key, Keyboard, torso_request
from aim_teleop_ros.senders.torso import NO_TORSO

DEADMAN = 0.5  # s without a word from the page that drives, after which the clutch is released
_TORSO_LASTS = (
    0.25  # s for which the torso moves, unless the page says again that its keys are held
)

# It asks a node for a parameter's value, and later calls its second argument with the reason if that failed.
SetParameter = Callable[[str, Callable[[str], object]], object]
_Step = Annotated[float, Meta(ge=-4.0, le=4.0)]
_Arm = Literal["L", "R"]


class _Request(Struct, tag=str.lower, frozen=True):
    """A message from a page. Its `type` is the name of its class, in lower case."""


class Alive(_Request, frozen=True):
    """A heartbeat. The clutch is released if the driving page stops sending these."""


class Clutch(_Request, frozen=True):
    held: bool


class Leave(_Request, frozen=True):
    """The page has lost the focus."""


class Press(_Request, frozen=True):
    key: Annotated[str, Meta(max_length=16)]
    shift: bool = False


class Drag(_Request, frozen=True):
    by: tuple[_Step, _Step, _Step]  # m, along the world's axes
    turn: tuple[_Step, _Step, _Step]  # a rotation vector


class Torso(_Request, frozen=True):
    """The torso's keys or buttons that are held. The page repeats this, and sends none to stop."""

    keys: frozenset[Annotated[str, Meta(max_length=16)]]


class Assist(_Request, frozen=True):
    """Choose whether the torso helps the arms by itself."""

    mode: TorsoMode


class Select(_Request, frozen=True):
    arm: _Arm
    mode: Mode | None = None


class Clear(_Request, frozen=True):
    """Clear the emergency stop. The page has already asked the operator to confirm."""

    stop: str | None = None  # the `stop_name` of the one that it asked about


class Describe(_Request, frozen=True):
    """Change the task's text for the episodes that are kept from now on."""

    task: str


class Fresh(_Request, frozen=True):
    """Reset the scene: the robot goes home, and the parts return to their start."""


_AnyRequest = (
    Alive | Clutch | Leave | Press | Drag | Torso | Assist | Select | Clear | Fresh | Describe
)
_decode = msgspec.json.Decoder(_AnyRequest).decode


class Controls(PageControls):
    """Applies the requests of the console's pages."""

    def __init__(
        self,
        sender: Sender,
        set_torso_mode: SetParameter,
        convention: Convention = "ros",
        set_task: SetParameter | None = None,
    ) -> None:
        super().__init__(sender)
        self._set_torso_mode, self._set_task = set_torso_mode, set_task
        self._keyboard, self._own_stops = Keyboard(sender, convention), 0

    @property
    def stop_name(self) -> str:
        """A token that changes at every interruption, so that a page drops its stale dialog or drag."""
        return f"{self._sender.session.answer.epoch}-{self._own_stops}"

    def shown_to(self, page: object, report: dict[str, Any]) -> dict[str, Any]:
        return super().shown_to(page, report) | {"stop": self.stop_name}

    def hear(self, page: object, text: str | bytes, now: float) -> None:
        try:
            request = _decode(text)
        except (ValueError, RecursionError):
            return
        sender = self._sender
        if isinstance(request, Press) and request.key == "escape":
            self._own_stops += 1
            sender.estop()
        if not self._take_turn(page, now, asks=not isinstance(request, Alive | Leave)):
            return
        match request:
            case Clutch(held=True):
                sender.submit(requests.Engage())
            case Clutch(held=False):
                sender.submit(requests.LetGo())
            case Leave():
                self.release("Released: the page lost the focus")
            case Press(key, shift) if key not in ("space", "escape", "c", "y"):
                for each in self._keyboard.requests_of(Key(key, shift)):
                    sender.submit(each)
            case Drag(by, turn):
                sender.submit(requests.Push(by, turn))
            case Torso(keys):
                sender.submit(torso_request(keys, _TORSO_LASTS))
            case Assist(mode):
                self._assist(mode)
            case Select(arm, mode) if arm in sender.arms and mode in (None, *HAND_MODES):
                sender.submit(requests.SelectArm(arm))
                if mode:
                    sender.mode(mode, arm)
            case Clear(stop) if stop in (None, self.stop_name):
                sender.clear_estop()
            case Describe(task) if self._set_task:
                self._set_task(
                    task,
                    lambda why: sender.submit(requests.Notify(f"The task was not changed: {why}")),
                )
            case Fresh():
                self.release("")
                for side in sender.arms:
                    sender.mode(Mode.FREE, side)
                self._sender.session.fresh_scene(now)

    def _assist(self, mode: TorsoMode) -> None:
        sender = self._sender

        def refuse(why: str) -> None:
            sender.submit(requests.Notify(f"The torso's mode was not changed: {why}"))

        if not sender.view.ready:
            refuse("the robot is not ready yet")
        elif not sender.torso:
            sender.submit(requests.Notify(NO_TORSO))
        elif sender.state == State.TRACKING and not sender.session.answer.owner:
            refuse("another sender is driving")
        else:
            self._set_torso_mode(mode, refuse)

    def step(self, now: float) -> None:
        self._check_silence(now, DEADMAN)
        self._sender.cycle(now)
