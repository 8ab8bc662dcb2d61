"""One instruction for the operator, in terms of the page's keys and handles."""

import math
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.geometry.arrival import mm

_WAYS = (
    (("forward", "W"), ("back", "S")),
    (("left", "A"), ("right", "D")),
    (("up", "E"), ("down", "Q")),
)
_WORTH_SAYING = 0.0008  # m


class Step(NamedTuple):
    words: str
    control: str = ""  # the button to use: a key that it stands for, a mode, or an arm's id
    by: Vector = vector.ZERO  # m in the world
    turn: float = 0.0  # rad, anticlockwise as seen from above
    is_dead_end: bool = False  # The goal cannot be met from above, wherever the arms are.
    is_out_of_reach: bool = False  # That is because no arm reaches far enough.

    @property
    def can_be_done(self) -> bool:
        """Whether the step names a control to use, or a move that is large enough to make."""
        return bool(self.control or self.turn) or max(map(abs, self.by)) > _WORTH_SAYING

    def with_reason(self, why: str) -> "Step":
        return self._replace(words=f"{self.words} ({why})")

    def moves(self, convention: Convention) -> list[dict[str, str]]:
        """Return, for each axis of the move, its distance and direction in words, its key and its handle."""
        moves = [
            {"words": f"{mm(by)} {ways[by < 0][0]}", "key": ways[by < 0][1], "handle": handle}
            for by, ways, handle in zip(self.by, _WAYS, "xyz", strict=True)
            if abs(by) > _WORTH_SAYING
        ]
        if self.turn:
            degrees, clockwise = abs(math.degrees(self.turn)), self.turn < 0.0
            words = f"{degrees:.{int(degrees < 5)}f} degrees {'' if clockwise else 'anti'}clockwise"
            key = "JL"[clockwise != (convention == "aim")]
            moves.append({"words": words, "key": key, "handle": "rz"})
        return moves

    def leads_to(self, tool: Pose) -> Vector | None:
        return vector.add(tool.p, self.by) if any(self.by) else None


def dead_end(words: str) -> Step:
    return Step(words, is_dead_end=True)


def out_of_reach(what: str) -> Step:
    words = f"{what} is out of reach, for a tool that points down"
    return Step(words, is_dead_end=True, is_out_of_reach=True)
