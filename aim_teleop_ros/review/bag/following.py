"""Checks joint commands against the robot's measured state and the teleoperation state."""

import math
import re
from collections.abc import Sequence

from aim_teleop_ros.link.terms import State
from aim_teleop_ros.review.bag.context import TIMEOUT, Context, Measured, Spell, TopicCheck, nearest
from aim_teleop_ros.review.rules import WARNING

_MOVED = 0.002  # rad
_CORRECTION = 0.04  # rad of steady-state correction that a held command may receive
_FAR = 0.1  # rad between a command and its joint
_BRAKING = 0.3  # s that an arm may take to stop
_SETTLING = 2.0  # s that a joint may take to reach a steady command
_GRIPPER = re.compile(r"grip|finger|jaw|hand", re.IGNORECASE)  # A held part blocks these.


class Following(TopicCheck):
    def __init__(self, context: Context, topic: str, names: Sequence[str]) -> None:
        super().__init__(context, topic)
        self._names = names
        self._arm = [i for i, name in enumerate(names) if not _GRIPPER.search(name)]
        self._fresh: Sequence[float] = ()  # the last command that was based on a fresh state
        self._blind = 0  # the number of moving commands since then
        self._changed = math.nan  # when the state last changed, as of the latest command
        self._frozen: Sequence[float] = ()  # the command at that time
        self._left = math.inf  # when the command had moved far from that
        self._rest: tuple[float, Sequence[float]] = (0.0, ())  # the command, and since when
        self._spell: Spell | None = None
        self._braked = 0.0  # s of braking time that have passed in that period
        self._held: Sequence[float] = ()
        self._time = self._stamp = 0.0
        self._positions: Sequence[float] = ()

    def _farthest(self, a: Sequence[float], b: Sequence[float]) -> tuple[float, int]:
        """Return the largest difference between `a` and `b` in an arm joint, and that joint's index."""
        return max(((abs(a[i] - b[i]), i) for i in self._arm), default=(0.0, 0))

    def _braking_time(self) -> float:
        if (teleop := self._stack) is None:
            return _BRAKING
        needed = teleop.limits.joint_speed / teleop.limits.joint_acceleration
        return max(_BRAKING, needed + 0.1) / teleop.pace

    def check_inputs(self, time: float, positions: Sequence[float]) -> None:
        """Check a command against the robot's latest state. Call this as each command arrives."""
        if not self._rest[1] or self._farthest(positions, self._rest[1])[0] > _MOVED:
            self._rest = (time, positions)
        measured = nearest(self._namespace, self._context.measured)
        heard = [measured.heard[n] for n in self._names if n in measured.heard] if measured else []
        if measured is None or not heard:
            return
        teleop = self._stack
        age, timeout = time - min(heard), teleop.timeout if teleop else TIMEOUT
        if age <= timeout + self._braking_time() or not self._fresh:
            self._fresh, self._blind = positions, 0
            self._check_frozen(time, positions, measured)
            if teleop is None:  # Otherwise the stack's status is checked for misses instead.
                self._check_reached(time, positions, measured)
            return
        moved, index = self._farthest(positions, self._fresh)
        self._blind += moved > _MOVED and self._rest[0] == time
        # When the state returns, a command may be recorded just before the state that it answers.
        if self._blind >= 4:
            failure = (
                f"{self._names[index]} is moved {moved:.3g} rad while {measured.topic} has been "
                f"silent for up to {age:.1f} s, so the arm is driven blind."
            )
            self._report("stale-state", time, failure, moved)

    def _check_frozen(self, time: float, positions: Sequence[float], measured: Measured) -> None:
        if measured.changed != self._changed:
            self._changed, self._frozen, self._left = measured.changed, positions, math.inf
            return
        moved, index = self._farthest(positions, self._frozen)
        if not moved > _FAR:
            self._left = math.inf
            return
        self._left = min(self._left, time)
        if self._rest[0] - self._left > TIMEOUT + self._braking_time():  # and still moving
            failure = (
                f"{self._names[index]} is moved {moved:.3g} rad while {measured.topic} repeats the "
                f"same positions for {time - measured.changed:.1f} s, so the arm will lunge when it "
                "wakes, or is moving unseen."
            )
            self._report("frozen-state", time, failure, moved)

    def _check_reached(self, time: float, positions: Sequence[float], measured: Measured) -> None:
        if time - self._rest[0] < _SETTLING:
            return
        actual = [measured.positions.get(n, p) for n, p in zip(self._names, positions, strict=True)]
        error, index = self._farthest(positions, actual)
        if abs(math.remainder(error, math.tau) if math.isfinite(error) else 0.0) > _FAR:
            failure = (
                f"{self._names[index]} stays {error:.3g} rad from a command that has been steady "
                f"for {_SETTLING:g} s, and the bag holds no report of it."
            )
            self._report("unreported-miss", time, failure, error, "", WARNING)

    def judge(self, time: float, stamp: float, positions: Sequence[float]) -> None:
        """Check a command against the teleoperation state, once the states after it have been read."""
        dt, last = stamp - self._stamp, self._positions
        self._time, self._stamp, self._positions = time, stamp, positions
        teleop = self._stack
        spell = teleop.spell_at(stamp) if teleop else None
        if spell is not self._spell:
            self._spell, self._braked = spell, 0.0
        if spell is None or spell.state == State.TRACKING:
            return
        # A controller clamps its time step, so a stall lengthens the braking.
        self._braked += min(max(dt, 0.0), 0.02)
        if self._braked <= self._braking_time() or not self._held:
            self._held = positions
        elif positions != self._held:
            moved, index = self._farthest(positions, self._held)
            corrects = teleop and teleop.drive_lag and spell.state != State.ESTOPPED
            # An IK restart is a single jump from rest. Nearness to the robot alone could be creep.
            jumped = last == self._held and moved > 5 * _MOVED
            if (jumped or self._is_announced()) and self.is_reseed(index):
                self._held = positions
            elif moved > (_CORRECTION if corrects else _MOVED):
                failure = (
                    f"{self._names[index]} is moved {moved:.3g} rad while the state is "
                    f"{spell.state}, after the time to brake: the arm moves with nobody driving it."
                )
                self._report("motion-while-stopped", time, failure, moved)

    def is_reseed(self, index: int) -> bool:
        """Return whether the current command sends joint `index` to where the robot already had it."""
        measured = nearest(self._namespace, self._context.measured)
        # When a simulator is reset, the robot has been there for only a moment.
        announced = self._is_announced()
        latest = self._time + (0.1 if announced else -0.03)
        before = [p for t, p in measured.earlier if t <= latest] if measured else []
        if measured and measured.earlier and not before:
            before = [measured.earlier[0][1]]
        name, position = self._names[index], self._positions[index]
        near, snapshots = (0.2, before[-4:]) if announced else (0.01, before[-1:])
        return any(abs(each.get(name, math.inf) - position) < near for each in snapshots)

    def _is_announced(self) -> bool:
        return self._stack is not None and any(abs(t - self._time) < 0.3 for t in self._stack.seeds)
