"""A follower arm on its bus: when it may be driven, and what is written to it in each cycle."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

from aim_teleop_ros.control.state.stillness import Stillness
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.servos import registers, torque
from aim_teleop_ros.servos.bus import Bus, NoAnswer
from aim_teleop_ros.servos.health import CUTS_TORQUE, Health
from aim_teleop_ros.servos.identity import CalibrationFile, Identity, identify
from aim_teleop_ros.servos.registers import Live

_SILENT_FOR, _SILENT_READS = 0.25, 3  # s, and reads in a row, after which the arm pauses
_RETRY = 0.5  # s between attempts on a port that cannot be used
_STILL_FOR, _STARTS_WITHIN = 0.2, 2.0  # s
_TRIES = 3
_FRESH = 0.05  # s after a read within which a write may rely on it
_LONGEST_STEP = 0.03  # s of motion at the speed limit that one write may ask for
_UNRELIABLE = 5  # failures among the last hundred reads
_EASING, _GIVES_WAY = 2, 12  # ticks in a cycle, and ticks in all
_EASED = 0.6  # of a servo's overload threshold


class Standing(NamedTuple):
    """Whether the arm may be driven. Another thread may read this at any time."""

    starts: int = 0  # how often the arm has begun to hold; a command counts only for the latest
    is_ready: bool = False
    problem: str = ""  # why it is paused, or last was; empty if it never has been
    warning: str = ""


class Follower:
    """Drives one arm. Call `cycle` about 100 times a second from one thread, and `ask` from any.

    Nothing is written before the arm has been identified. A goal is written only just after a read in
    which every servo answered and still had our settings, because writing one may turn torque on.

    Args:
        bus: The arm's bus, which this object opens and closes.
        file: The calibration that the servos must match, if one was given.
        clock: Returns monotonic seconds.
    """

    def __init__(
        self, bus: Bus, file: CalibrationFile | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._bus, self._file, self._clock = bus, file, clock
        self.standing = Standing()
        self.held: Mapping[str, float] = {}  # each joint's goal, in radians
        self._identity: Identity | None = None  # of the first arm that was found
        self._health: Health | None = None  # None until the arm on the port has been identified
        self._goals: dict[str, int] = {}
        self._asked: tuple[int, Mapping[str, float]] = (0, {})
        self._stillness, self._eased_from = Stillness(), dict[str, int]()
        self._failures: deque[bool] = deque(maxlen=100)
        self._missed, self._failed_starts, self._retry_at = 0, 0, -math.inf
        self._began = self._heard = self._wrote = self._jaw_rested = clock()

    def ask(self, starts: int, positions: Mapping[str, float]) -> None:
        """Ask for joint `positions` in radians. They are ignored unless `starts` is the present count."""
        self._asked = starts, positions

    def cycle(self) -> dict[str, float] | None:
        """Read the servos and write their goals. Return the measured joints, if they may be used."""
        if self._clock() < self._retry_at:
            return None
        try:
            return self._exchange()
        except NoAnswer as error:
            self._failures.append(True)
            self._missed += 1
            if self._missed >= _SILENT_READS and self._clock() - self._heard > _SILENT_FOR:
                self._lose_arm(str(error))
        except (TeleopError, OSError) as error:
            is_refused = isinstance(error, TeleopError)
            self._lose_arm(
                str(error) if is_refused else f"{self._bus.name} is unplugged; plug it in"
            )
            self._bus.close()  # The port may now be the leader's.
            self._retry_at = self._clock() + _RETRY
        return None

    def _pause(self, problem: str) -> None:
        was_ready = self.standing.is_ready
        self.standing = Standing(self.standing.starts, False, problem)
        if was_ready and self._identity:
            with contextlib.suppress(OSError):  # A closing jaw may yet meet a part.
                torque.bound_gripper(self._bus, self._identity.stored["gripper"])

    def _lose_arm(self, problem: str) -> None:
        self._health, self._stillness = None, Stillness()
        self._failures.clear()
        self._pause(problem)

    def _connect(self) -> tuple[Identity, Health]:
        if self._identity and self._health:
            return self._identity, self._health
        if not self._bus.is_open:
            self._bus.open()
        identity = identify(self._bus, self._file)
        if self._identity and identity.stored != self._identity.stored:
            raise TeleopError(
                f"{self._bus.name} now has another arm, or other settings; plug the follower in "
                "there, or launch again"
            )
        self._identity, self._health = identity, Health(identity.stored)
        return identity, self._health

    def _exchange(self) -> dict[str, float] | None:
        identity, health = self._connect()
        asked_at, servos = self._clock(), registers.read_live(self._bus)
        now = self._heard = self._clock()
        self._failures.append(False)
        self._missed = 0
        health.update(servos, now)
        measured = {j: identity.scales[j].radians(live.position) for j, live in servos.items()}
        self._stillness.update(list(measured.values()), now)
        is_fresh, lost = now - asked_at < _FRESH, torque.lost_settings(servos)
        if health.fault:
            self._pause(health.fault)
            if is_fresh:
                self._ease(identity, health, servos)
        elif self.standing.is_ready and lost:
            self._stillness = Stillness()
            self._pause(
                f"{', '.join(lost)} lost power for a moment; check the supply and the cables"
            )
        elif self.standing.is_ready and is_fresh:
            self._drive(identity, servos, now)
            self.standing = self.standing._replace(warning=self._warning(identity, health))
        elif is_fresh:
            self._start(identity, health, servos, now)
        return measured if self.standing.is_ready or self.standing.problem else None

    def _warning(self, identity: Identity, health: Health) -> str:
        is_unreliable = sum(self._failures) >= _UNRELIABLE
        unreliable = "some of the servos' replies are lost; check the cables" * is_unreliable
        return health.warning or unreliable or identity.doubt

    def _start(
        self, identity: Identity, health: Health, servos: Mapping[str, Live], now: float
    ) -> None:
        is_overdue = now - self._began > _STARTS_WITHIN and not self.standing.problem
        if problem := torque.why_not_start(servos, identity.stored):
            self._pause(problem)
        elif self._stillness.seconds < _STILL_FOR or not health.is_clear:
            if is_overdue:
                self._pause("waiting for the arm to stand still")
        elif goals := torque.start(self._bus, servos, identity.stored):
            self._keep(identity, goals, now)
            self._eased_from, self._failed_starts = {}, 0
            self.standing = Standing(self.standing.starts + 1, True, self.standing.problem)
        else:
            self._stillness = Stillness()
            self._failed_starts += 1
            if self._failed_starts >= _TRIES:
                self._pause("the servos do not take their goals; check the cables")

    def _keep(self, identity: Identity, goals: dict[str, int], now: float) -> None:
        self._goals, self._wrote = goals, now
        self.held = {joint: identity.scales[joint].radians(each) for joint, each in goals.items()}

    def _drive(self, identity: Identity, servos: Mapping[str, Live], now: float) -> None:
        (starts, positions), goals = self._asked, dict(self._goals)
        reach = torque.SPEED_LIMIT * min(now - self._wrote, _LONGEST_STEP)
        for joint, position in positions.items() if starts == self.standing.starts else ():
            # A goal may fall back to where its joint is at once, as when a stop halts the jaw.
            ends = (goals[joint] - reach, goals[joint] + reach, servos[joint].position)
            ticks = min(max(ends), max(min(ends), identity.scales[joint].ticks(position)))
            goals[joint] = torque.within_range(ticks, identity.stored[joint])
        # A jaw that stayed over its overload threshold for too long would cut its own torque.
        jaw, stored = servos["gripper"], identity.stored["gripper"]
        if jaw.load < 10 * stored.overload_percent:
            self._jaw_rested = now
        may_hurry = now - self._jaw_rested < stored.overload_time / 200
        commands = {
            joint: torque.command(joint, goal, identity.stored[joint], jaw if may_hurry else None)
            for joint, goal in goals.items()
        }
        registers.write_commands(self._bus, commands)
        self._keep(identity, goals, now)

    def _ease(self, identity: Identity, health: Health, servos: Mapping[str, Live]) -> None:
        """Take the load off each servo that has stalled, by moving its goal toward its position.

        A joint that gives way bears a weight and not a contact, so it is eased no further. A servo that
        has cut its torque restores it with the next goal, which must therefore be where the joint is.
        """
        goals, lost = {}, torque.lost_settings(servos)
        for joint, live in servos.items():
            if live.flags:
                if live.flags | CUTS_TORQUE == CUTS_TORQUE and self._stillness.seconds > _STILL_FOR:
                    goals[joint] = live.position
            elif health.is_overloaded(joint) and joint not in lost:
                given_way = abs(live.position - self._eased_from.setdefault(joint, live.position))
                is_eased = live.load <= _EASED * 10 * identity.stored[joint].overload_percent
                if given_way < _GIVES_WAY and not is_eased:
                    error = live.position - live.goal
                    goals[joint] = live.goal + min(_EASING, max(-_EASING, error))
        stored = identity.stored
        commands = {
            joint: torque.command(joint, torque.within_range(goal, stored[joint]), stored[joint])
            for joint, goal in goals.items()
        }
        registers.write_commands(self._bus, commands)

    def finish(self, goes_limp: bool, sleep: Callable[[float], object] = time.sleep) -> str:
        """Close the bus, and say how the arm was left. It holds, unless it `goes_limp`."""
        with contextlib.closing(self._bus):
            for _ in range(_TRIES):
                with contextlib.suppress(TeleopError, OSError):
                    stored = self._connect()[0].stored
                    if goes_limp:
                        torque.let_go(self._bus, stored, sleep)
                    servos = registers.read_live(self._bus)
                    if self.standing.starts:
                        torque.leave_gripper(self._bus, servos["gripper"], stored["gripper"])
                    if any(each.torque_enable for each in servos.values()):
                        return (
                            "the follower holds its position; support it before you switch it off"
                        )
                    return "the follower is limp"
        return "the follower could not be reached, so it is left as it was"
