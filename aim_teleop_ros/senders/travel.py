"""One arm's planned motion to a pose, as the sender learns of it from the receiver's answers."""

import math
import secrets

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import Progress


class Travel:
    """A goal with a random id. Only an answer that names that id says anything about this goal.

    If the goal `is_direction`, only the way in which the tool points matters.
    """

    def __init__(self, goal: Pose, is_direction: bool = False) -> None:
        self.goal, self.id, self.is_direction = goal, secrets.randbits(24), is_direction
        self.progress = Progress.PLANNING
        self.sent = math.inf  # when the goal was first sent with the clutch engaged
        self.is_accepted = False

    def hear(self, goal_id: int | None, reported: str) -> None:
        """Take the `goal_id` and `travel` of this arm's entry in an answer."""
        if goal_id == self.id:
            self.is_accepted, self.progress = True, Progress(reported)
