"""Differential IK for all arms: a goal for each goes in, and the limiter moves the joints on."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import daqp
import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import JOINTS
from aim_teleop_ros.control.ik.joint_goal import JointGoal, aim
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.problem_kernel import set_limits, solve_groups
from aim_teleop_ros.control.ik.qp_kernel import Problems
from aim_teleop_ros.control.ik.shortfall_kernel import CAUSES
from aim_teleop_ros.control.ik.task_kernel import HELD, REQUEST
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.compiled import direct

_solve_groups, _set_limits = direct(solve_groups), direct(set_limits)
_REQUEST = struct.Struct(f"{REQUEST}d")
_WEIGHTS = {  # What a mode holds outweighs what it follows.
    mode: [
        1.0 if is_followed else HELD
        for is_followed in (r.along == 1, r.across == 1, r.spins, r.tilts)
    ]
    for mode, r in RULES.items()
}
_CAUSES = [tuple(c for bit, c in enumerate(CAUSES) if bits >> bit & 1) for bits in range(16)]


class Goal(NamedTuple):
    """A goal given as a pose."""

    pose: Pose  # of the tool, in the world
    mode: str
    linear_speed: float  # m/s
    angular_speed: float  # rad/s


Goals = Mapping[str, Goal | JointGoal]


def _problems_for(counts: Sequence[int], pairs: int) -> Problems:
    """Return empty QPs for groups with those `counts` of joints, which watch so many `pairs`."""
    groups, n = len(counts), max(counts)
    rows = (groups, n + pairs)
    floats = [np.zeros(shape) for shape in ((groups, n, n), (groups, n), (*rows, n), rows, rows)]
    integers = [np.zeros(shape, np.int64) for shape in (groups, rows, rows)]
    problems = Problems(*floats, *integers, np.zeros((3, n + 1, n)), np.zeros(n, np.int64))  # type: ignore[call-arg]
    for g, count in enumerate(counts):
        problems.rows[g, :count], problems.sources[g, :count] = np.eye(count, n), range(count)
    return problems


class Solver:
    """Solves one QP for each group of joints. It integrates its own solutions, as measured joints lag.

    Args:
        robot: The robot, which starts at its home.
        obstacles: Convex shapes in the world to keep clear of.
        shared: Joints that carry every arm and that IK may move too, from base to arms. They join
            the arms in one group. Without them, each arm is a group of its own.
    """

    def __init__(
        self, robot: Robot, obstacles: Sequence[Shape] = (), shared: Sequence[str] = ()
    ) -> None:
        self.limiter = limiter = Limiter(robot, obstacles, shared)
        self.kinematics, self.clearance = limiter.kinematics, limiter.clearance
        self.failed: set[str] = set()  # the arms whose QP had no solution in the last step
        self._numbers = {arm_id: number for number, arm_id in enumerate(robot.arms)}
        self._causes, self._home = limiter.arms["causes"], self.kinematics.q.copy()
        self._joint_causes: dict[str, tuple[Cause, ...]] = {}  # of the arms with joint goals
        self._requests = np.zeros((len(robot.arms), REQUEST))
        self._problems = _problems_for(limiter.groups["count"].tolist(), len(self.clearance.pairs))
        # The kernels are compiled now, rather than in the first tick.
        self.step(
            {arm: Goal(robot.home_pose(arm), Mode.FREE, 1.0, 1.0) for arm in robot.arms}, 0.01
        )
        self.redirect(0, np.zeros(limiter.arms[0]["count"]))
        self.kinematics.q[:], limiter.speeds[:] = self._home, 0.0
        for arm_id in robot.arms:
            limiter.seed(arm_id, limiter.positions(arm_id))

    def causes(self, arm_id: str) -> tuple[Cause, ...]:
        """Return why the arm `arm_id` fell short of its goal in the last step."""
        if arm_id in self.failed:
            return (Cause.SINGULARITY,)
        return self._joint_causes.get(arm_id, _CAUSES[self._causes[self._numbers[arm_id]]])

    def step(
        self, goals: Goals, dt: float, restrain: Callable[[Goals, float], None] | None = None
    ) -> None:
        """Move toward `goals` for `dt` seconds. An arm with no goal brakes and holds.

        `restrain` is called once the displacements are known, and may `redirect` any arm.
        """
        self.failed.clear()
        if dt <= 0.0:
            return
        limiter, requests = self.limiter, self._requests
        for arm_id, number in self._numbers.items():
            goal = goals.get(arm_id)
            if isinstance(goal, JointGoal):
                self.clearance.update(self.kinematics)
                self._joint_causes[arm_id] = aim(limiter, number, limiter.joints[arm_id], goal)
                requests[number, 7] = -1.0
                continue
            if self._joint_causes and self._joint_causes.pop(arm_id, None) is not None:
                limiter.hold(number)  # What it kept of its last pose goal is out of date.
            if goal is None:
                requests[number, 7] = 0.0
            else:
                (p, wxyz), mode, linear, angular = goal
                at = number * _REQUEST.size
                _REQUEST.pack_into(requests.data, at, *p, *wxyz, linear, angular, *_WEIGHTS[mode])
        unsolved = _solve_groups(
            limiter.groups,
            requests,
            self._home,
            limiter.world,
            self._problems,
            limiter.displacement,
        )
        for g in range(unsolved.bit_length()):
            if unsolved >> g & 1 and not self._solve(g):
                for arm_id, number in self._numbers.items():
                    if limiter.arms[number]["group"] == g:
                        self.failed.add(arm_id)
                        limiter.hold(number)
        if restrain:
            restrain(goals, dt)
        limiter.advance(dt)

    def redirect(
        self, number: int, displacement: np.ndarray, pace: np.ndarray | None = None
    ) -> None:
        """Give the arm with that `number` the nearest step to `displacement` that keeps the limits.

        `pace` is the part of that step which the arm is already making, and need not slow down for.
        """
        limiter, problems, arm = self.limiter, self._problems, self.limiter.arms[number]
        _set_limits(number, limiter.groups, limiter.world, problems)
        g = arm["group"]
        first, n, _, _ = limiter.groups[g].item()
        limiter.displacement[arm["first"] : arm["first"] + arm["count"]] = displacement
        problems.hessian[g, :n, :n] = np.eye(n)
        problems.gradient[g, :n] = -limiter.displacement[first : first + n]
        if not self._solve(g):
            limiter.displacement[first : first + n] = 0.0
        size = displacement @ displacement + 1e-18
        arm["receded"] = 0.0 if pace is None else np.clip(pace @ displacement / size, 0.0, 1.0)
        arm["mode"], arm["causes"] = JOINTS, 0

    def _solve(self, g: int) -> bool:
        """Put daqp's solution for group `g` in the displacement, and return whether there is one."""
        first, n, _, _ = self.limiter.groups[g].item()
        problems, end = self._problems, self._problems.row_count[g]
        hessian, rows = problems.hessian[g, :n, :n].copy(), problems.rows[g, n:end, :n].copy()
        lower, upper = problems.lower[g, :end], problems.upper[g, :end]
        problems.binding[g] = 0
        for _ in range(2):
            x, _, status, details = daqp.solve(
                hessian, problems.gradient[g, :n], rows, upper, lower
            )
            if status > 0 and np.isfinite(x).all():
                self.limiter.displacement[first : first + n] = x
                problems.binding[g, problems.sources[g, :end]] = np.sign(details["lam"])
                return True
            # The joints cannot get out of every limit at once, but staying where they are always fits.
            np.minimum(lower, 0.0, out=lower)
            np.maximum(upper, 0.0, out=upper)
        return False
