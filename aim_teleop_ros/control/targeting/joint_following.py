"""Follows a sender's joint positions, closing any jump gently as the pose filter does for poses."""

from collections.abc import Sequence

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.parameters import Parameters

_JUMP = 0.25  # rad between two ticks
_CAUGHT_UP = 0.05  # rad


def _apart(first: Sequence[float], second: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


class JointFollowing:
    """Follows one arm's joint positions for as long as that arm follows without a break."""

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
        """Return a goal at `wanted`.

        The tool's speed `limits` are lowered until `commanded` has caught up.
        """
        has_jumped = _apart(wanted, self._last or wanted) > _JUMP
        self._is_behind = (self._is_behind or has_jumped) and _apart(wanted, commanded) > _CAUGHT_UP
        self._last, (linear, angular) = wanted, limits
        if self._is_behind:
            linear = min(linear, parameters.catch_up_linear_speed)
            angular = min(angular, parameters.catch_up_angular_speed)
        return JointGoal(wanted, linear, angular)
