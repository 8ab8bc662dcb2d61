"""What each key does, in a terminal and in the browser alike."""

import math
from typing import NamedTuple

from aim_teleop_ros.geometry import Vector, quaternion, vector
from aim_teleop_ros.geometry.angles import Convention, from_rpy
from aim_teleop_ros.senders.driver import Driver

STEP, TURN, GRIP_STEP = 0.005, math.radians(2), 0.1  # of a tap
FINE = 0.2  # the share of those, in precision
_SHIFT_LASTS = 0.7  # s; longer than the delay before a held key repeats
_ASKS_FOR = 5.0  # s

_ARROWS = {"up": "w", "down": "s", "left": "a", "right": "d"}
_MOVES = {"ws": vector.X, "ad": vector.Y, "eq": vector.Z}
_TURNS = {"uo": vector.X, "ik": vector.Y, "jl": vector.Z}  # roll, pitch, yaw


class Key(NamedTuple):
    name: str  # a lower-case letter, an arrow such as "up", "space", "tab", "backspace" or "escape"
    shift: bool = False


def _direction(name: str, pairs: dict[str, Vector]) -> Vector:
    for (plus, minus), axis in ((tuple(keys), axis) for keys, axis in pairs.items()):
        if name in (plus, minus):
            return axis if name == plus else vector.scale(axis, -1.0)
    return vector.ZERO


def turn_of(rpy: Vector, convention: Convention) -> Vector:
    """The rotation vector of a small roll, pitch and yaw."""
    return quaternion.to_rotation_vector(from_rpy(*rpy, convention))


class Keyboard:
    def __init__(self, driver: Driver, convention: Convention = "ros") -> None:
        self._driver, self._convention = driver, convention
        self._asked = -math.inf

    @property
    def asks_to_clear(self) -> bool:
        """Whether it waits for the operator to confirm that the stop may be cleared."""
        return self._driver.state == "estopped" and self._driver.now - self._asked < _ASKS_FOR

    def press(self, key: Key) -> None:
        """One tap, or one repeat of a held key."""
        driver, name = self._driver, _ARROWS.get(key.name, key.name)
        confirmed, self._asked = self.asks_to_clear and name == "y", -math.inf
        by, rpy = _direction(name, _MOVES), _direction(name, _TURNS)
        if any(by) or any(rpy):
            driver.be_precise(_SHIFT_LASTS if key.shift else 0.0)
            share = FINE if driver.is_precise else 1.0
            turn = turn_of(vector.scale(rpy, TURN * share), self._convention)
            driver.nudge(vector.scale(by, STEP * share), turn)
        elif name in ("z", "x"):
            # A quarter, since the receiver ignores a change of a fifth of this step.
            step = GRIP_STEP / 4.0 if key.shift or driver.precision else GRIP_STEP
            driver.change_grip(step if name == "z" else -step)
        elif confirmed:
            driver.clear_stop()
        elif name == "c":
            self._asked = driver.now
        elif name == "p":
            driver.precision = not driver.precision
        elif name == "space" and (driver.clutch or driver.runs_script):
            driver.release()
        elif action := {
            "space": driver.engage,
            "tab": driver.other_arm,
            "backspace": driver.reset,
            "escape": driver.stop,
            "m": driver.set_mode,
            "h": driver.go_home,
            "v": driver.point_down,
            "t": driver.switch_script,
        }.get(name):
            action()
