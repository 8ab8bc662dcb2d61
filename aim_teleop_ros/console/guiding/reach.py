"""Checking whether an arm can point its tool down at a position, considering only its joint limits."""

import functools

import numpy as np
from scipy.optimize import least_squares

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot import Robot

_GRID = 0.005  # m to which places are rounded, so that answers can be reused
_WITHIN = 0.003  # m
_LEVER = 0.06  # m at which a tilt is weighed; 3 degrees then count as `_WITHIN`
_SPARE = 0.005  # of a joint's range, at either end


class Reach:
    """A cached reachability test for one arm. Control's solver would take seconds to load."""

    def __init__(self, robot: Robot, arm_id: str) -> None:
        self._robot, self._arm = robot, robot.arms[arm_id]
        joints = [robot.urdf.joints[name] for name in self._arm.joints]
        low, high = np.clip([(each.lower, each.upper) for each in joints], -7.0, 7.0).T
        self._bounds = low + _SPARE * (high - low), high - _SPARE * (high - low)
        home = np.clip([robot.home[each.name] for each in joints], *self._bounds)
        self._starts = [home, home]  # The first is the latest solution.
        self._solves = functools.lru_cache(4096)(self._solve)

    def __call__(self, point: Vector) -> bool:
        return self._solves(tuple(round(each / _GRID) for each in point))

    def _solve(self, cell: tuple[int, ...]) -> bool:
        wanted = np.array([*(_GRID * each for each in cell), 0.0, 0.0, -_LEVER])

        def error(positions: np.ndarray) -> np.ndarray:
            joints = self._robot.home | dict(zip(self._arm.joints, positions.tolist(), strict=True))
            tool = self._robot.urdf.pose_of(self._arm.tool, joints)
            return np.array([*tool.p, *(_LEVER * each for each in tool.z_axis)]) - wanted

        options = {"bounds": self._bounds, "ftol": 0.02, "gtol": 1e-5, "max_nfev": 30}
        for start in self._starts:
            fit = least_squares(error, start, **options)
            if np.linalg.norm(fit.fun) < _WITHIN:
                self._starts[0] = fit.x
                return True
        return False
