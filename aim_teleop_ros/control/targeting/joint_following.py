"""Following a sender's joint positions with no lunge, as the pose filter does for its poses."""

from collections.abc import Sequence

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.parameters import Parameters

_JUMP = 0.25  # rad between two ticks
_CAUGHT_UP = 0.05  # rad


def _apart(first: Sequence[float], second: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


class JointFollowing:
    """For one arm, from the tick in which it begins to follow until one in which it does not."""

    def __init__(self) -> None:
        self._last: Sequence[float] = ()
        self._is_behind = True

    def goal(
        self,
        wanted: Sequence[float],
        commanded: Sequence[float],
        limits: tuple[float, float],
        parameters: Parameters,
    ) -> JointGoal:
        """`limits` are the tool's top speeds, once it has caught up."""
        has_jumped = _apart(wanted, self._last or wanted) > _JUMP
        self._is_behind = (self._is_behind or has_jumped) and _apart(wanted, commanded) > _CAUGHT_UP
        self._last, (linear, angular) = wanted, limits
        if self._is_behind:
            linear = min(linear, parameters.catch_up_linear_speed)
            angular = min(angular, parameters.catch_up_angular_speed)
        return JointGoal(wanted, linear, angular)
