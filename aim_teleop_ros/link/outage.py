"""Deciding whether a sender may go on after a long outage with its clutch still held."""

from collections.abc import Callable, Sequence

from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.link.targets import ArmTarget

LONG_OUTAGE = 2.05  # s between two messages: an outage of 2 s, plus the usual interval
NEAR = (0.02, 0.2)  # m and rad; a target this near to the tool leaves no gap worth closing

# Given a frame and an arm's entry, returns the target's metres and radians from the tool.
GapToTool = Callable[[str, ArmTarget], tuple[float, float]]


class OutageCheck:
    """Checks that one sender's first target for each arm after an outage is near the tool.

    An anchored pose has an offset that only the pose filter knows. Such a pose is compared with
    the same sender's last pose before the outage.
    """

    def __init__(self) -> None:
        self._checked: set[str] | None = None  # the arms since the outage; None without an outage
        self._before: dict[str, tuple[str, ArmTarget]] = {}  # each arm's last frame and entry

    def begin(self) -> None:
        """Mark an outage. Call this for each packet that follows a long outage or arrives during one."""
        self._checked = set()

    def end(self) -> None:
        """Forget the outage. Call this when the clutch is released."""
        self._checked = None

    def is_far(
        self, frame: str, arms: Sequence[ArmTarget], is_anchored: bool, gap_to_tool: GapToTool
    ) -> bool:
        """Return whether following this packet would close a gap that the outage opened."""
        for arm in arms:
            if self._checked is None or arm.id in self._checked:
                self._before[arm.id] = frame, arm
                continue
            self._checked.add(arm.id)
            if is_anchored and RULES[arm.mode].input is Input.HAND:
                old_frame, old = self._before.setdefault(arm.id, (frame, arm))
                if (old_frame, old.ee_frame) != (frame, arm.ee_frame):
                    return True
                distance, angle = arm.pose.distance_to(old.pose), arm.pose.angle_to(old.pose)
            else:
                distance, angle = gap_to_tool(frame, arm)
            if distance > NEAR[0] or angle > NEAR[1]:
                return True
        return False
