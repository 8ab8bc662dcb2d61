"""One arm's way to a pose by the receiver's planner, as the sender learns of it from late answers."""

import math

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import Progress

TICKED = 0.1  # s after a packet is accepted, by when answers show what it did
_SURELY_TICKED = 0.5  # s; the same, on a busy machine whose stages have a process each
_THERE = (0.003, 0.03)  # m and rad
ENDS = (Progress.ARRIVED, Progress.NO_PATH)


class Travel:
    """The wire does not say which pose an answer is about, so an end is believed only with cause."""

    def __init__(self, goal: Pose) -> None:
        self.goal = goal
        self.progress = Progress.PLANNING
        self.sent = math.inf  # when it first was, with the clutch engaged
        self._accepted = math.inf  # a packet sent then is the first that is known to have arrived
        self._was_under_way = False

    @property
    def is_accepted(self) -> bool:
        return self._accepted < math.inf

    def hear(self, known: float, reported: str, tool: Pose) -> None:
        """An answer that knows of all that was sent by `known` says `reported` of the arm."""
        if known >= self.sent:
            self._accepted = min(self._accepted, known)
        if known < self._accepted + TICKED:
            return
        if reported not in ENDS:
            self._was_under_way |= bool(reported)
            self.progress = Progress.MOVING if reported == Progress.MOVING else Progress.PLANNING
            return
        is_there = tool.distance_to(self.goal) < _THERE[0] and tool.angle_to(self.goal) < _THERE[1]
        if (
            self._was_under_way
            or known >= self._accepted + _SURELY_TICKED
            or (is_there and reported == Progress.ARRIVED)
        ):
            self.progress = Progress(reported)
