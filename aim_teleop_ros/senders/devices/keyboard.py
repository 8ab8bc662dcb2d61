"""What each key does, in a terminal and in the browser alike."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aim_teleop_ros.geometry import Vector, quaternion, vector
from aim_teleop_ros.geometry.angles import Convention, from_rpy
from aim_teleop_ros.link.terms import EpisodeAction, State
from aim_teleop_ros.senders import Sender, requests
from aim_teleop_ros.senders.tracking import FINE

STEP, TURN, GRIP_STEP = 0.005, math.radians(2), 0.1  # m, rad and grip for each key press
FIRST_REPEAT = 0.7  # s; longer than the delay before a held key repeats
_ASKS_FOR = 5.0  # s for which the question about clearing a stop stays open
_KEY_REPEAT = 0.04  # s over which a key's step is spread, so that a held key gives a steady speed
_TORSO_SHARE, _TORSO_STEP = 0.5, 0.1  # of its top speeds, and s for each key press

_ARROWS = {"up": "w", "down": "s", "left": "a", "right": "d"}
_MOVES = {"ws": vector.X, "ad": vector.Y, "eq": vector.Z}
_TURNS = {"uo": vector.X, "ik": vector.Y, "jl": vector.Z}  # roll, pitch, yaw
_TORSO = {"1": (1.0, 0.0), "2": (-1.0, 0.0), "3": (0.0, 1.0), "4": (0.0, -1.0)}  # lift, turn
_ACTIONS = {
    "=": requests.Link(),
    "tab": requests.SelectArm(),
    "backspace": requests.Reset(),
    "escape": requests.Stop(),
    "m": requests.SetMode(),
    "h": requests.GoHome(),
    "b": requests.GoHome(both=True),
    "v": requests.PointDown(),
    "t": requests.SwitchScript(),
    **{key: requests.Episode(action) for key, action in zip("rgf0", EpisodeAction, strict=True)},
}


class Key(NamedTuple):
    name: str  # a lower-case character, an arrow such as "up", "space", "tab", "backspace" or "escape"
    shift: bool = False


def _direction(name: str, pairs: dict[str, Vector]) -> Vector:
    """Return the axis of the pair of keys that has `name`, reversed for the second of the pair."""
    for keys, axis in pairs.items():
        if name in tuple(keys):
            return axis if name == keys[0] else vector.scale(axis, -1.0)
    return vector.ZERO


def turn_of(rpy: Vector, convention: Convention) -> Vector:
    """Return the rotation vector of a small roll, pitch and yaw."""
    return quaternion.to_rotation_vector(from_rpy(*rpy, convention))


def torso_request(held: Iterable[str], duration: float) -> requests.MoveTorso:
    """Return what the keys that are `held` ask of the torso, for `duration` seconds."""
    ways = [_TORSO[name] for name in {*held} & _TORSO.keys()]
    lift, turn = (_TORSO_SHARE * sum(way[axis] for way in ways) for axis in (0, 1))
    return requests.MoveTorso(lift, turn, duration)


class Keyboard:
    def __init__(self, sender: Sender, convention: Convention = "ros") -> None:
        self._sender, self._convention = sender, convention
        self._asked = -math.inf

    @property
    def asks_to_clear(self) -> bool:
        """Whether the operator is being asked to confirm clearing the emergency stop."""
        view = self._sender.view
        return view.state == State.ESTOPPED and view.now - self._asked < _ASKS_FOR

    def requests_of(self, key: Key) -> Iterator[requests.Request]:
        """Yield the requests for one key press, or for one repeat of a held key."""
        view, name = self._sender.view, _ARROWS.get(key.name, key.name)
        confirmed, self._asked = self.asks_to_clear and name == "y", -math.inf
        by, rpy = _direction(name, _MOVES), _direction(name, _TURNS)
        fine = key.shift or view.precision
        if any(by) or any(rpy):
            share = FINE if fine else 1.0
            turn = turn_of(vector.scale(rpy, TURN * share), self._convention)
            yield requests.PrecisionFor(FIRST_REPEAT if key.shift else 0.0)
            yield requests.Nudge(vector.scale(by, STEP * share), turn, _KEY_REPEAT)
        elif name in ("z", "x"):
            # A quarter, since the receiver ignores a change of a fifth of this step.
            step = GRIP_STEP / 4.0 if fine else GRIP_STEP
            yield requests.GripBy(step if name == "z" else -step)
        elif name in _TORSO:
            yield torso_request([name], _TORSO_STEP)
        elif confirmed:
            yield requests.ClearStop()
        elif name == "c":
            self._asked = view.now
        elif name == "p":
            yield requests.Precision(not view.precision)
        elif name == "space":
            yield requests.Release() if view.clutch or view.runs_script else requests.Engage()
        elif name in _ACTIONS:
            yield _ACTIONS[name]
