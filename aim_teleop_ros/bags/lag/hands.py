"""The recent path of each of the operator's hands, in stretches that an arm could follow whole."""

from bisect import bisect
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aim_teleop_ros.bags.lag.fit import Path
from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.link.modes import HAND_MODES, RULES

ARMS = ("L", "R")
LED = [mode for mode in HAND_MODES if RULES[mode].along == 1]  # The tool point follows the hand.
SILENCE = 0.3  # s with no message, across which a path is not known
_KEPT = 2500  # poses: 10 s at the highest rate of a sender
_WALL_CLOCK = 1e9  # s; a smaller stamp is a simulator's


def moment_of(message: Any, arrived: float) -> float:
    """Return when `message` was published, on a clock that runs at the operator's speed."""
    return stamp if (stamp := stamp_of(message)) > _WALL_CLOCK else arrived


@dataclass(slots=True)
class Stretch:
    """A part of a hand's path in which the hand maps to the tool by one fixed offset in `frame`."""

    frame: str
    ee_frame: str
    mode: str
    anchor: str
    terms: tuple[object, ...]  # all else that must stay the same
    rows: list[tuple[float, float, float, float]] = field(default_factory=list)

    def between(self, start: float, end: float) -> Path:
        """Return the path from the time `start` to `end`, with one more pose at each end."""
        first, last = bisect(self.rows, (start,)), bisect(self.rows, (end,))
        return np.array(self.rows[max(0, first - 1) : last + 1])


class HandPaths:
    def __init__(self) -> None:
        self.stretches = {arm: deque[Stretch](maxlen=16) for arm in ARMS}
        self._packet: object = None

    def add(self, arrived: float, targets: Any) -> None:
        """Add the hands' poses in `targets`, a message of /teleop/targets that came at the time `arrived`."""
        packet, before = (targets.sender, targets.session_id, targets.seq), self._packet
        self._packet = packet
        if packet == before or not targets.clutch:  # A stop publishes the last packet again.
            return
        if targets.linked:  # Each tool then follows the mean of both hands.
            return
        time, frame = moment_of(targets, arrived) - targets.age, targets.header.frame_id
        edges = (targets.engage_count, targets.clutch_count, targets.reset_count)
        shared = (targets.session_id or targets.sender, frame, targets.anchor, targets.precision)
        for arm in targets.arms:
            if arm.mode not in LED or (stretches := self.stretches.get(arm.id)) is None:
                continue
            terms, last = (
                (shared, edges, arm.ee_frame, arm.mode),
                stretches[-1] if stretches else None,
            )
            if not (last and last.terms == terms and abs(time - last.rows[-1][0]) < SILENCE):
                stretches.append(
                    last := Stretch(frame, arm.ee_frame, arm.mode, targets.anchor, terms)
                )
            elif time <= last.rows[-1][0]:  # A busy machine stamps some of a batch late.
                continue
            p = arm.pose.position
            last.rows.append((time, p.x, p.y, p.z))
            if len(last.rows) > 2 * _KEPT:
                del last.rows[:_KEPT]
