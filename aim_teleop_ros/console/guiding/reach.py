"""Checking whether an arm can point its tool down at a position, ignoring collisions."""

import functools
from collections.abc import Mapping

import numpy as np
from scipy.optimize import least_squares

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.model import TORSO

_GRID = 0.005  # m to which places are rounded, so that answers can be reused
_TORSO_GRID = 0.005  # rad or m by which a held torso's joint may move, and answers still be reused
_WITHIN = 0.003  # m
_LEVER = 0.06  # m at which a tilt is weighed; 3 degrees then count as `_WITHIN`
_SPARE = 0.005  # of a joint's range, at either end


class _Search:
    """Searches the joints `names` for a downward tool pose, with the others at `fixed`."""

    def __init__(
        self, robot: Robot, tool: str, names: tuple[str, ...], fixed: Mapping[str, float]
    ) -> None:
        self._robot, self._tool, self._names, self._fixed = robot, tool, names, fixed
        joints = [robot.urdf.joints[name] for name in names]
        low, high = np.clip([(each.lower, each.upper) for each in joints], -7.0, 7.0).T
        self._bounds = low + _SPARE * (high - low), high - _SPARE * (high - low)
        home = np.clip([robot.home[name] for name in names], *self._bounds)
        self._starts = [home, home]  # The first is the latest solution.
        torso = robot.profile.torso
        self._envelope = torso.envelope if torso and torso.joints[0] in names else ()
        self.solves = functools.lru_cache(4096)(self._solve)

    def _beyond_envelope(self, joints: Mapping[str, float]) -> list[float]:
        """Return the metres by which each bounded coordinate of the torso is outside its range."""
        if not self._envelope:
            return []
        robot = self._robot
        root_from_torso = robot.profile.placement.pose.inverse() @ robot.urdf.pose_of(TORSO, joints)
        return [
            max(0.0, limits[0] - at, at - limits[1])
            for bound in self._envelope
            for axis, at in zip("xyz", root_from_torso.apply(bound.point), strict=True)
            if (limits := getattr(bound, axis))
        ]

    def _solve(self, cell: tuple[int, ...]) -> bool:
        wanted = np.array([*(_GRID * each for each in cell), 0.0, 0.0, -_LEVER])

        def error(positions: np.ndarray) -> np.ndarray:
            joints = {**self._fixed, **dict(zip(self._names, positions.tolist(), strict=True))}
            tool = self._robot.urdf.pose_of(self._tool, joints)
            short = np.array([*tool.p, *(_LEVER * each for each in tool.z_axis)]) - wanted
            return np.append(short, self._beyond_envelope(joints))

        options = {"bounds": self._bounds, "ftol": 0.02, "gtol": 1e-5, "max_nfev": 30}
        for start in self._starts:
            fit = least_squares(error, start, **options)
            if np.linalg.norm(fit.fun) < _WITHIN:
                self._starts[0] = fit.x
                return True
        return False


class Reach:
    """A cached reachability test for one arm. Control's solver would take seconds to load."""

    def __init__(self, robot: Robot, arm_id: str) -> None:
        self._robot, self._arm, self._held_at = robot, robot.arms[arm_id], robot.home
        self.torso_helps = False
        self._held = _Search(robot, self._arm.tool, self._arm.joints, robot.home)
        self._free = _Search(
            robot, self._arm.tool, robot.torso_joints + self._arm.joints, robot.home
        )

    def hold_torso(self, joints: Mapping[str, float]) -> None:
        """Take the torso to be at its positions in `joints`, except while `torso_helps`."""
        torso = {name: joints[name] for name in self._robot.torso_joints if name in joints}
        if any(abs(at - self._held_at[name]) > _TORSO_GRID for name, at in torso.items()):
            self._held_at = self._robot.home | torso
            self._held = _Search(self._robot, self._arm.tool, self._arm.joints, self._held_at)

    def __call__(self, point: Vector) -> bool:
        search = self._free if self.torso_helps else self._held
        return search.solves(tuple(round(each / _GRID) for each in point))
