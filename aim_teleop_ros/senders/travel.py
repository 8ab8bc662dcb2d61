"""One arm's planned motion to a pose, as the sender learns of it from the receiver's answers."""

import math
import secrets

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import Progress


class Travel:
    """A goal with a random id. Only an answer that names that id says anything about this goal."""

    def __init__(self, goal: Pose) -> None:
        self.goal, self.id = goal, secrets.randbits(24)
        self.progress = Progress.PLANNING
        self.sent = math.inf  # when the goal was first sent with the clutch engaged
        self.is_accepted = False

    def hear(self, goal_id: int | None, reported: str) -> None:
        """Take the `goal_id` and `travel` of this arm's entry in an answer."""
        if goal_id == self.id:
            self.is_accepted, self.progress = True, Progress(reported)
