"""Filters, set by time constant so that they feel the same at any rate."""

import math

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.link.terms import Filter
from aim_teleop_ros.parameters import Parameters

_SPEED_TIME_CONSTANT = 0.06  # s, of each of the two stages that estimate the hand's speed


def share(time_constant: float, dt: float) -> float:
    """Return the share of the way to its input that a first-order low-pass covers in `dt` seconds."""
    return -math.expm1(-dt / time_constant) if time_constant > 0.0 else 1.0


def _toward(pose: Pose, goal: Pose, linear_share: float, angular_share: float) -> Pose:
    return Pose(
        vector.lerp(pose.p, goal.p, linear_share),
        quaternion.slerp(pose.wxyz, goal.wxyz, angular_share),
    )


class PoseSmoother:
    """Smooths a pose.

    Its state is its last output, so the filter and its parameters can change with no jump.
    """

    def __init__(self, start: Pose) -> None:
        self._pose = start
        self._stages: tuple[Pose, Pose] | None = None

    def step(self, goal: Pose, kind: str, parameters: Parameters, dt: float) -> Pose:
        """Return the pose `dt` seconds on toward `goal`. An empty `kind` is the parameters' filter."""
        if (kind or parameters.filter) == Filter.ADAPTIVE:
            linear, angular = self._adaptive_time_constants(goal, parameters, dt)
        else:
            self._stages = None
            linear = parameters.position_time_constant
            angular = parameters.orientation_time_constant
        self._pose = _toward(self._pose, goal, share(linear, dt), share(angular, dt))
        return self._pose

    def _adaptive_time_constants(
        self, goal: Pose, parameters: Parameters, dt: float
    ) -> tuple[float, float]:
        """Return the linear and angular time constants of a One Euro filter, whose cutoff rises with speed.

        The speed is read from the distance between two low-passes in series. That lets through far less
        noise than a filtered difference, so the cutoff can rise steeply and stay low at rest.
        """
        first, second = self._stages or (self._pose, self._pose)
        step = share(_SPEED_TIME_CONSTANT, dt)
        first = _toward(first, goal, step, step)
        second = _toward(second, first, step, step)
        self._stages = (first, second)
        linear = parameters.adaptive_linear_beta * first.distance_to(second) / _SPEED_TIME_CONSTANT
        angular = parameters.adaptive_angular_beta * first.angle_to(second) / _SPEED_TIME_CONSTANT
        floor = parameters.adaptive_cutoff
        return 1.0 / (math.tau * (floor + linear)), 1.0 / (math.tau * (floor + angular))


class GripSmoother:
    def __init__(self, start: float) -> None:
        self._grip = start
        self._input: float | None = None

    def step(self, wanted: float | None, parameters: Parameters, dt: float) -> float | None:
        """Return the smoothed grip to command, or None while none has been asked for."""
        if wanted is not None:
            last = self._grip if self._input is None else self._input
            if abs(wanted - last) >= parameters.grip_deadband or not 0.0 < wanted < 1.0:
                self._input = wanted
        if self._input is None:
            return None
        self._grip += (self._input - self._grip) * share(parameters.grip_time_constant, dt)
        if abs(self._input - self._grip) < 1e-4:
            self._grip = self._input
        return self._grip
