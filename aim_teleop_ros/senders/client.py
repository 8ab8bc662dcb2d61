"""What every input device works: the clutch, the hands, the stop, and the switch to a script.

It has no socket and no clock. Whoever runs it keeps the session's answers fresh, and calls `step`.
"""

import math
from collections import deque
from collections.abc import Callable

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, Vector, quaternion
from aim_teleop_ros.link import wire
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import MODES, Anchoring, Mode, State
from aim_teleop_ros.senders.hand import Hand
from aim_teleop_ros.senders.hands import Hands
from aim_teleop_ros.senders.interlock import Interlock
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps
from aim_teleop_ros.senders.scripting.scripts import NoScript, Script, home_of, no_script

PULSE = 0.1  # s for which a reset or a stop is repeated, since one datagram can be lost
STALL = 1.0  # s between two steps, after which the operator must engage again
_LINGER = 0.3  # s for which a `quiet` client goes on sending its release
_SETTLING = 0.8  # s at most to wait for the tools to come to rest
_NOTICE = 6.0  # s
_MAX_TASKS = 8
STOPPED_SHORT = "The arm cannot get there in a straight line; lead it by hand"


class TeleopClient:
    """With no `script`, the switch only flips `inputs.scripted`, for a loop that has its own.

    A `quiet` client sends nothing while it is not in use, and so leaves the arms to others.
    """

    def __init__(
        self,
        session: Session,
        script: Script | None = no_script,
        anchor: str = Anchoring.ABSOLUTE,
        quiet: bool = False,
    ) -> None:
        self.session, self._script, self._anchor, self._quiet = session, script, anchor, quiet
        self.hands = Hands()
        self.arm = "L"  # the active one
        self.clutch = self.precision = self.scripted = False
        self.now = self._used = self._said = -math.inf
        self._precise_until = self._reset_until = -math.inf
        self._stopped_at: float | None = None  # of a stop that is not yet confirmed
        self._interlock = Interlock(session, STALL)
        self._tasks: deque[Steps] = deque()  # The first has the packets to itself.
        self._to_glide: set[Hand] = set()  # once the tools are at rest
        self._context: ScriptContext | None = None
        self._notice = ""

    @property
    def ready(self) -> bool:
        return bool(self.hands and self.session.tools) and self.session.is_connected(self.now)

    @property
    def state(self) -> str:
        """The receiver's; empty if it does not answer."""
        answer = self.session.answer
        return str(answer["state"]) if answer and self.session.is_connected(self.now) else ""

    @property
    def runs_script(self) -> bool:
        return self.scripted and self._script is not None

    @property
    def is_stopping(self) -> bool:
        """Whether a stop has been asked for that the receiver has not yet confirmed."""
        return self._stopped_at is not None

    @property
    def is_precise(self) -> bool:
        return self.precision or self.now < self._precise_until

    @property
    def notice(self) -> str:
        """What has lately been said to the operator."""
        return self._notice if self.now - self._said < _NOTICE else ""

    def say(self, text: str) -> None:
        self._notice, self._said = text, self.now

    def engage(self) -> None:
        """It also takes over from a script."""
        if not self._may_start() or (self.clutch and not self.runs_script):
            return
        self.release("")
        self.clutch = True
        self._interlock.begin(self.now)
        self._tasks.append(self._settle(clutch=0))

    def release(self, why: str | None = None) -> None:
        """The arms hold, and any script ends."""
        if self.runs_script:
            self.scripted, why = False, "The script was ended" if why is None else why
        if why is not None:
            self.say(why)
        self.clutch, self._context = False, None
        self._interlock.end()
        self._tasks.clear()
        self._to_glide.clear()
        self.hands.let_go()

    def _may_start(self) -> bool:
        stopped = self.state == State.ESTOPPED or self.is_stopping
        if stopped or not self.ready:
            self.say("Clear the emergency stop first" if stopped else "The robot is not ready yet")
        return self.ready and not stopped

    def _hand_to_move(self, arm: str | None) -> Hand | None:
        if self.clutch and not self.runs_script:
            return self.hands.get(arm or self.arm)
        if not self.runs_script and not self.notice:
            self.say("Engage the clutch to move")
        return None

    def nudge(self, by: Vector, turn: Vector, arm: str | None = None) -> None:
        """One of a run of steps: metres and a rotation vector, along the world's axes."""
        if hand := self._hand_to_move(arm):
            hand.nudge(by, turn, self.is_precise)

    def push(self, by: Vector, turn: Vector) -> None:
        """Likewise, but all of it is gone through, however long that takes."""
        if hand := self._hand_to_move(None):
            hand.push(by, turn)

    @property
    def takes_tracking(self) -> bool:
        return self.clutch and not (self._tasks or self.hands.gliding)

    def carry(self, arm: str, by: Vector, turn: Vector) -> None:
        """The motion of a tracked hand since the last call."""
        if self.takes_tracking:
            self.hands[arm].carry(by, turn)
            self.hands.stirred = self.now

    def set_grip(self, grip: float, arm: str | None = None) -> None:
        if hand := self._hand_to_move(arm):
            hand.grip, hand.grip_is_set = min(1.0, max(0.0, grip)), True

    def change_grip(self, by: float) -> None:
        if self.hands:
            self.set_grip(self.hands[self.arm].grip + by)

    def be_precise(self, seconds: float) -> None:
        self._precise_until = self.now + seconds

    def other_arm(self) -> None:
        self.arm = next((arm for arm in self.hands if arm != self.arm), self.arm)

    def set_mode(self, mode: str | None = None, arm: str | None = None) -> None:
        """With no `mode`, the next one."""
        if (hand := self.hands.get(arm or self.arm)) is None or self.runs_script:
            return

        def change() -> None:
            if hand.gliding:
                hand.halt()
            hand.mode = mode or MODES[(MODES.index(hand.mode) + 1) % len(MODES)]

        if self.clutch:
            self._once_settled(change)
        else:
            change()

    def go_home(self, arm: str | None = None) -> None:
        arm = arm or self.arm
        if home := home_of(self.session, arm):
            self._glide(arm, lambda _: home)
        else:
            self.say("The receiver names no home pose")

    def point_down(self, arm: str | None = None) -> None:
        def down(tool: Pose) -> Pose:
            tilt = quaternion.between(tool.z_axis, (0.0, 0.0, -1.0))
            return Pose(tool.p, quaternion.multiply(tilt, tool.wxyz))

        self._glide(arm, down)

    def _glide(self, arm: str | None, goal: Callable[[Pose], Pose]) -> None:
        if (hand := self._hand_to_move(arm)) and not (hand.gliding or hand in self._to_glide):
            self._to_glide.add(hand)

            def start() -> None:
                self._to_glide.discard(hand)
                hand.mode, hand.goal, hand.gliding = Mode.FREE, goal(hand.tool), True
                self.hands.stirred = self.now

            self._once_settled(start)

    def _once_settled(self, act: Callable[[], None]) -> None:
        def task() -> Steps:
            yield from self._settle()
            act()

        if len(self._tasks) < _MAX_TASKS:
            self._tasks.append(task())
        else:
            self._to_glide.clear()

    def reset(self) -> None:
        if self.runs_script:
            self.release()
        self.hands.halt()
        self._reset_until = self.hands.stirred = self.now + PULSE
        if len(self._tasks) < _MAX_TASKS:
            # With no pose sent, the arms hold wherever the reset finds them.
            self._tasks.append(self._settle(arms=[]))
        self.say("Reset: the target is where the tool is")

    def stop(self) -> None:
        """Latch the emergency stop. It is repeated until the receiver confirms it."""
        self.session.send_stop()
        self.release("")
        self._stopped_at = self.now

    def clear_stop(self) -> None:
        def task() -> Steps:
            began = self.now
            while self.state == State.ESTOPPED and self.now - began < 2.0:
                yield self._packet(clear_estop=int((self.now - began) / PULSE) % 2)
            still = self.state == State.ESTOPPED
            self.say("Still stopped: another sender asserts it" if still else "The stop is cleared")

        if self.state == State.ESTOPPED:
            self.release("")
            self._stopped_at = None
            self._tasks.append(task())

    def switch_script(self) -> None:
        """From the operator to the script, or back with the clutch as it was."""
        if self._script is None:
            self.release("")
            self.scripted = not self.scripted
        elif self.scripted:
            self._hand_back("The script was ended")
        elif self._may_start():
            clutch = self.clutch
            self.release("")
            self.clutch, self.scripted = clutch, True
            self._interlock.begin(self.now)
            self._tasks.append(self._run(self._script))

    def _hand_back(self, why: str) -> None:
        if self.clutch:
            self.engage()
        else:
            self.release()
        self.say(why)

    def _run(self, script: Script) -> Steps:
        yield from self._settle(clutch=0)
        self._context = ScriptContext(self.session, self.now, self.say)
        for fields in script(self._context):
            if fields and fields.get("clutch"):
                self.hands.stirred = self.now
                for hand in self.hands.values():
                    hand.mode = Mode.FREE  # or taking over could draw the tool onto a pin
            yield fields
        self.release("The script has finished")

    def _settle(self, **fields: object) -> Steps:
        """Wait for the tools to rest and start from there: an answer is always a little old."""
        for _ in range(3 if fields else 0):  # The receiver must see what comes before an edge.
            yield self._packet(**fields)
        while not self.hands.are_up_to_date:
            yield self._packet(**fields)
        began = self.now
        while not self.hands.have_settled and self.now - began < _SETTLING:
            yield self._packet(**fields)
        self.hands.take_up_tools()

    def _packet(self, **fields: object) -> wire.Message:
        return {
            "clutch": int(self.clutch),
            "precision": int(self.is_precise),
            "reset": int(self.now < self._reset_until),
            "anchor": Anchoring.ABSOLUTE if self.hands.gliding else self._anchor,
            "arms": self.hands.entries(self.session.frame_from_world),
            **fields,
        }

    def step(self, now: float) -> None:
        """One cycle, which sends at most one packet."""
        gap, self.now = now - self.now, now
        if self.hands.observe(self.session):
            self.release()
            self.arm = min(self.hands)
        if (self.clutch or self.runs_script) and (why := self._interlock.why_end(now)):
            self.release(f"Released: {why}")
        if self._script is None and self.state == State.ESTOPPED:
            self.scripted = False  # A stop ends the loop's script too.
        if self._stopped_at is not None:
            self.session.send_stop()
            if self.state == State.ESTOPPED and self.session.answered_at > self._stopped_at + PULSE:
                self._stopped_at = None
            return
        if not self.ready:
            return
        if self.clutch or self._tasks:
            self._used = now
        fields = self._next_fields(min(gap, 0.2))
        if fields is not None and (now - self._used <= _LINGER or self._may_idle()):
            # A simulator's loop must not take a script that runs here for a call on its own.
            inputs = {"scripted": self.scripted} | (
                {"own_script": True} if self.runs_script else {}
            )
            self.session.send({**fields, "inputs": inputs}, now)
            self._interlock.sent(fields, now)

    def _may_idle(self) -> bool:
        """Released packets would only be refused while another sender has the arms."""
        refused = self.session.refusal.startswith("not_owner")
        return not (self._quiet or (refused and self.state not in (State.IDLE, State.TIMED_OUT)))

    def _next_fields(self, dt: float) -> wire.Message | None:
        while self._tasks:
            task = self._tasks[0]
            if self._context:
                self._context.now = self.now
            try:
                return next(task)
            except StopIteration:
                if task in self._tasks:
                    self._tasks.remove(task)
            except NoScript as error:
                self._hand_back(str(error))
            except TeleopError as error:
                self.release(f"The script failed: {error}")
        if not self.clutch:
            self.hands.halt()
            self.hands.take_up_tools()
        elif not self.hands.advance(
            self.now, dt, self.is_precise, self._anchor == Anchoring.ABSOLUTE
        ):
            self.say(STOPPED_SHORT)
        return self._packet()
