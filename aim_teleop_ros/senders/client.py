"""Turning a user's requests into packets. The client has no socket or clock; a `Sender` runs it."""

import math
from typing import NamedTuple

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import Anchoring, EpisodeAction, Interruption, Refused, State
from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.clutch import PULSE, Clutch, Phase
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps
from aim_teleop_ros.senders.scripting.scripts import NoScript, Script, no_script
from aim_teleop_ros.senders.steering import Steering

_LINGER = 0.3  # s for which a `quiet` client goes on sending its release
NOTICE_LASTS = 6.0  # s
_CLEARING = 2.0  # s for which it tries to clear a stop
_SCRIPT_ENDED = "The script was ended"


class ClientView(NamedTuple):
    """The client's state for devices and displays, as of its last cycle or request."""

    now: float
    state: str  # the receiver's; empty if it does not answer
    ready: bool
    clutch: bool
    runs_script: bool
    scripted: bool  # `runs_script`, or the loop's own script was requested
    is_stopping: bool  # A stop has been asked for that the receiver has not yet confirmed.
    precision: bool  # the state of the precision switch
    is_precise: bool  # `precision`, or a temporary precision such as Shift
    linked: bool
    tracked: tuple[str, ...]  # the arms that a tracked hand may move now
    arm: str  # the id of the active arm
    hands: Hands
    notice: str  # the latest message for the operator


class TeleopClient:
    """Routes requests to the clutch, the steering and the script, and sends the packets.

    If `script` is None, the script switch only flips `inputs.scripted`, for a simulator loop that has
    its own script. A `quiet` client sends nothing while unused, which leaves the arms to other senders.
    """

    def __init__(
        self,
        session: Session,
        script: Script | None = no_script,
        anchor: Anchoring = Anchoring.ABSOLUTE,
        quiet: bool = False,
    ) -> None:
        self.session, self._script, self._quiet = session, script, quiet
        self._clutch = Clutch(session)
        self._steering = Steering(session, self._clutch, anchor, self._say)
        self._hands = self._steering.hands
        self._now = self._used = self._notice_ends = -math.inf
        self._notice = ""
        self.move_hint = "Engage the clutch to move"  # shown when motion is requested without it
        self._asks_for_loops_script = False
        self._last_answer = session.answer
        self._task: Steps | None = None  # a script or a clear, which then makes every packet
        self._modes_after_script: dict[str, Mode] = {}
        self._relinks = False  # whether a script has unlinked the hands, but has not yet driven

    @property
    def view(self) -> ClientView:
        clutch, steering = self._clutch, self._steering
        return ClientView(
            now=self._now,
            state=self.session.state(self._now),
            ready=self._ready,
            clutch=clutch.is_held,
            runs_script=clutch.phase is Phase.SCRIPT,
            scripted=clutch.phase is Phase.SCRIPT or self._asks_for_loops_script,
            is_stopping=clutch.phase is Phase.STOPPING,
            precision=steering.precision,
            is_precise=steering.is_precise,
            linked=bool(self._hands.pair),
            tracked=steering.tracked if clutch.phase is Phase.ENGAGED else (),
            arm=steering.arm,
            hands=self._hands,
            notice=self._notice if self._now < self._notice_ends else "",
        )

    @property
    def _ready(self) -> bool:
        return bool(self._hands and self.session.tools) and self.session.is_connected(self._now)

    def _say(self, text: str) -> None:
        self._notice, self._notice_ends = text, self._now + NOTICE_LASTS

    def submit(self, request: requests.Request) -> None:
        phase, steering = self._clutch.phase, self._steering
        if isinstance(request, requests.Track):
            steering.anchor_on_engage()
        match request:
            case requests.Engage():
                self._engage()
            case requests.Release(why):
                self._release(why)
            case requests.LetGo() if phase is Phase.SCRIPT:
                self._clutch.is_held = False
            case requests.LetGo() if phase is Phase.ENGAGED:
                self._release()
            case requests.Stop():
                self._clutch.stop(self._now)
                self._release("")
            case requests.ClearStop() if self.view.state == State.ESTOPPED:
                self._clutch.unstop()
                self._release("")
                self._task = self._clear_stop(self.session.answer.epoch)
            case requests.SwitchScript():
                self._switch_script()
            case requests.Reset():
                if phase is Phase.SCRIPT:
                    self._release()
                steering.reset()
            case requests.Episode(action):
                if action in (EpisodeAction.KEEP, EpisodeAction.DISCARD):
                    self._release("")
                self.session.episode(action, self._now)
            case requests.Precision(on):
                steering.precision = on
            case requests.PrecisionFor(seconds):
                steering.precise_until = self._now + seconds
            case requests.SelectArm(arm):
                steering.select(arm)
            case requests.SetMode(mode, arm) if phase is not Phase.SCRIPT:
                steering.set_mode(mode, arm)
            case requests.Link(on) if phase is not Phase.SCRIPT:
                steering.link(not self._hands.pair if on is None else on)
            case requests.Notify(text):
                self._say(text)
            case requests.Motion() if phase is Phase.ENGAGED:
                steering.move(request)
            case requests.Track() | requests.Mirror() | requests.MoveTorso(0.0, 0.0):
                pass  # They come all the time, and ask for nothing.
            case requests.Motion() if phase is not Phase.SCRIPT and not self.view.notice:
                self._say(self.move_hint)

    def _may_start(self) -> bool:
        if why := self._clutch.why_not_start(self._now, self._ready):
            self._say(why)
        return not why

    def _engage(self) -> None:
        if self._may_start() and self._clutch.phase is not Phase.ENGAGED:
            self._start(Phase.ENGAGED)
            self._steering.waiting.append(self._steering.settle(clutch=0))

    def _start(self, phase: Phase) -> None:
        self._say("")
        self._drop_tasks()
        self._clutch.start(phase, self._now)

    def _release(self, why: str | None = None) -> None:
        if why is not None or self._clutch.phase is Phase.SCRIPT:
            self._say(_SCRIPT_ENDED if why is None else why)
        self._drop_tasks()
        self._clutch.release()

    def _drop_tasks(self) -> None:
        if self._relinks:
            self._hands.set_linked(True)
        if self._task:
            self._steering.take_back()
        self._task, self._relinks = None, False
        self._steering.let_go()
        for arm, hand in self._hands.items():
            hand.mode = self._modes_after_script.pop(arm, hand.mode)

    def _clear_stop(self, epoch: str) -> Steps:
        """Send packets that clear the stop. They name the `epoch`, so they cannot clear a later stop."""
        began = self._now
        while self.view.state == State.ESTOPPED and self._now - began < _CLEARING:
            edge = int((self._now - began) / PULSE) % 2
            yield self._steering.packet(clear_estop=edge, **({"epoch": epoch} if epoch else {}))
        still = self.view.state == State.ESTOPPED
        self._say("Still stopped: another sender asserts it" if still else "The stop is cleared")

    def _switch_script(self) -> None:
        if self._script is None:
            self._release("")
            self._asks_for_loops_script = not self._asks_for_loops_script
        elif self._clutch.phase is Phase.SCRIPT:
            self._hand_back(_SCRIPT_ENDED)
        elif self._may_start():
            self._start(Phase.SCRIPT)
            self._task = self._run(self._script)

    def _hand_back(self, why: str) -> None:
        was_held = self._clutch.is_held
        self._release()
        if was_held:
            self._engage()
        self._say(why)

    def _run(self, script: Script) -> Steps:
        yield from self._steering.settle(clutch=0)
        self._modes_after_script = {arm: hand.mode for arm, hand in self._hands.items()}
        self._relinks = bool(self._hands.pair)
        context = ScriptContext(self.session, self._now, self._say, self._hands)
        for fields in script(context):
            if fields and fields.get("clutch"):
                self._hands.moved_at, self._relinks = self._now, False
                # Otherwise, taking over in `insert` could pull the tool onto a pin.
                self._modes_after_script = dict.fromkeys(self._hands, Mode.FREE)
            yield fields
            context.now = self._now
        self._release("The script has finished")

    def step(self, now: float) -> None:
        """Run one cycle, which sends at most one packet. Poll the session first."""
        clutch, steering = self._clutch, self._steering
        gap, self._now, steering.now = now - self._now, now, now
        if self._hands.observe(self.session):
            self._release()
            steering.arm = min(self._hands)
        if why := clutch.why_end(now):
            self._release(f"Released: {why}")
        last, answer = self._last_answer, self.session.answer
        self._last_answer, is_interrupted = answer, answer.epoch != last.epoch
        if answer.resets != last.resets or (
            is_interrupted and answer.interruption == Interruption.RESET
        ):
            steering.link(False)  # What the hands held is back at its start.
        # The loop ends its script at any interruption, so the switch must show that.
        is_stopped = self.session.state(now) == State.ESTOPPED
        self._asks_for_loops_script &= not (is_interrupted or is_stopped)
        if clutch.phase is Phase.STOPPING:
            clutch.repeat_stop(now)
        elif self._ready:
            if clutch.is_held or self._task or steering.waiting:
                self._used = now
            fields = self._next_fields(min(gap, 0.2))
            if fields is not None and (now - self._used <= _LINGER or self._may_idle()):
                # A simulator's loop must not take a script that runs here for a call on its own.
                own = {"scripted": True, "own_script": True} if clutch.phase is Phase.SCRIPT else {}
                inputs = own or {"scripted": self._asks_for_loops_script}
                self.session.send({**fields, "inputs": fields.get("inputs", {}) | inputs}, now)
                clutch.sent(fields, now)

    def _may_idle(self) -> bool:
        """Return whether to send packets while released, which is pointless if another sender drives."""
        refused = self.session.refusal == Refused.NOT_OWNER
        is_free = self.session.state(self._now) in (State.IDLE, State.TIMED_OUT)
        return not (self._quiet or (refused and not is_free))

    def _next_fields(self, dt: float) -> Message | None:
        if self._task:
            try:
                return next(self._task)
            except StopIteration:
                self._task = None
            except NoScript as error:
                self._hand_back(str(error))
            except TeleopError as error:
                self._release(f"The script failed: {error}")
                self._notice_ends = math.inf  # The operator may have been looking away.
        return self._steering.advance(dt)
