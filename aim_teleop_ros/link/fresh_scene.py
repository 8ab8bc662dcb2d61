"""A sender's request for a fresh scene, or about an episode, at both ends: each acts once.

A request names the `t` and the `epoch` of the ee_state that its sender had when it was made. So
the receiver knows a repeat, a replay and a late arrival by its own clock.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, NamedTuple

import msgspec

from aim_teleop_ros.link.fields import Message, Refusal
from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.terms import EpisodeAction

LIFE = 3.0  # s after its `t`, within which a request may act
MAX_SEED = (1 << 32) - 1
_REPEAT = 0.2  # s
_PATIENCE = LIFE + 1.0  # s with no word of a request
_STAMP_ERROR = 0.05  # s by which a datagram may seem to arrive before the answer that it quotes


class Subject(NamedTuple):
    """A kind of request: its key on the wire, and the words for how one stands."""

    key: str
    asking: str
    done: str
    failed: str
    unanswered: str
    not_served: str


FRESH_SCENE = Subject(
    "fresh_scene",
    "Asking for a fresh scene",
    "Fresh scene: ",
    "No fresh scene: ",
    "No answer came, so the scene may not be fresh; look, and ask again",
    "nothing here can reset the scene; use the simulator's own reset",
)
EPISODE = Subject(
    "episode",
    "",
    "",
    "Episode: ",
    "No answer came about the episode; look, and ask again",
    "none are being kept; launch with episodes:=FOLDER",
)


class Outcome(StrEnum):
    WORKING = "working"
    DONE = "done"
    FAILED = "failed"


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    t: float
    epoch: str
    seed: Annotated[int, msgspec.Meta(ge=0, le=MAX_SEED)] | None = None
    action: EpisodeAction | None = None


@dataclass(slots=True)
class Reset:
    """What became of one request. Whoever carries it out calls `finish` or `fail`, from any thread."""

    seed: int | None = None  # None for the layout that the scene has
    is_still_allowed: Callable[[], bool] = lambda: True
    told: tuple[Outcome, str] | None = None
    action: EpisodeAction | None = None

    def finish(self, words: str) -> None:
        self.told = Outcome.DONE, words

    def fail(self, why: str) -> None:
        self.told = Outcome.FAILED, why


class SceneResets:
    """The receiver's end. `start` is handed each reset that is to be made, and must not block."""

    def __init__(self, subject: Subject = FRESH_SCENE) -> None:
        self.subject = subject
        self.start: Callable[[Reset], object] = lambda reset: reset.fail(subject.not_served)
        self._resets = Recent(Reset)
        self._last, self._last_at = Reset(), -math.inf

    def answer(
        self,
        fields: object,
        sender: str,
        epoch: str,
        now: float,
        why_not: Callable[[], str] = lambda: "",
        accept: Callable[[], Callable[[], bool]] = lambda: lambda: True,
    ) -> Message:
        """Judge a request when it first comes, and tell each repeat how it stands.

        `accept` is called once for a request that is to be carried out. It returns that reset's
        `is_still_allowed`.
        """
        try:
            request = msgspec.convert(fields, Request)
            if self.subject is EPISODE and request.action is None:
                raise msgspec.ValidationError
        except msgspec.ValidationError:
            more = "an action" if self.subject is EPISODE else f"any seed from 0 to {MAX_SEED}"
            problem = f"{self.subject.key} is not valid; expected the t and epoch of an ee_state"
            raise Refusal("bad_field", f"{problem}, and {more}") from None
        reset = self._resets[f"{request.t} {sender}"]
        if reset.told is None:
            if why := why_not() or self._why_stale(request, epoch, now):
                reset.fail(why)
            else:
                reset.seed, reset.is_still_allowed = request.seed, accept()
                reset.told, reset.action = (Outcome.WORKING, ""), request.action
                self._last, self._last_at = reset, max(now, request.t)
                self.start(reset)
        outcome, words = reset.told or (Outcome.WORKING, "")
        return {"t": request.t, "outcome": outcome, "message": words[:200]}

    def _why_stale(self, request: Request, epoch: str, now: float) -> str:
        if not -_STAMP_ERROR <= now - request.t <= LIFE:
            return "the request came too late; ask again"
        if request.t <= self._last_at or self._last.told == (Outcome.WORKING, ""):
            return "another request for one came first"
        # A request about an episode may well follow the scene reset that ended the last one.
        parts = 1 if self.subject is EPISODE else 2
        if request.epoch.split("-")[:parts] != epoch.split("-")[:parts]:
            return "there was a stop, a reset or a restart meanwhile; ask again"
        return ""


class SceneRequest:
    """The sender's end. `notice` is how the latest request stands, in words."""

    def __init__(self, send: Callable[[Message], object], subject: Subject) -> None:
        self._send, self._subject = send, subject
        self._request: Request | None = None
        self._next: EpisodeAction | None = None
        self.made_at = self._sent = self._heard = -math.inf
        self.notice, self.noticed_at = "", -math.inf

    @property
    def is_pending(self) -> bool:
        return self._request is not None

    def make(
        self,
        answer: Message,
        now: float,
        seed: int | None = None,
        action: EpisodeAction | None = None,
    ) -> None:
        """`answer` is the latest ee_state."""
        self._request, self._next = Request(answer["t"], answer["epoch"], seed, action), None
        self.made_at, self._sent, self._heard = now, -math.inf, now
        self.notice, self.noticed_at = self._subject.asking, now
        self.repeat(now)

    def follow_with(self, action: EpisodeAction) -> None:
        """A keep or a discard lasts until the scene is fresh, and by then the user may have gone on."""
        if self._request and action != self._request.action:
            self._next = action

    def next_action(self, answered_at: float) -> EpisodeAction | None:
        """That one, once the request before it is done and there is a newer ee_state to quote."""
        is_due = not self.is_pending and 0 < answered_at - self.noticed_at < LIFE
        return self._next if is_due else None

    def repeat(self, now: float) -> None:
        if self._request is None:
            return
        if now - self._heard > _PATIENCE:
            self._next = None
            self._end(self._subject.unanswered, now)
        elif now - self._sent >= _REPEAT:
            self._sent = now
            self._send({self._subject.key: msgspec.to_builtins(self._request)})

    def hear(self, told: Message, now: float) -> None:
        if self._request is None or told["t"] != self._request.t:
            return
        self._heard = self.noticed_at = now
        if told["outcome"] == Outcome.DONE:
            self._end(self._subject.done + str(told["message"]), now)
        elif told["outcome"] == Outcome.FAILED:
            self.fail(told["message"], now)

    def fail(self, why: str, now: float) -> None:
        self._next = None
        self._end(f"{self._subject.failed}{why}", now)

    def _end(self, notice: str, now: float) -> None:
        self._request, self.notice, self.noticed_at = None, notice, now
