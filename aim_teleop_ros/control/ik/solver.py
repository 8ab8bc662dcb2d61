"""Differential IK for all arms: a goal for each goes in, and the limiter moves the joints on."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.control.ik import qp
from aim_teleop_ros.control.ik.arm_kernel import JOINTS
from aim_teleop_ros.control.ik.joint_goal import JointGoal, aim
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.linked import LinkedSolver
from aim_teleop_ros.control.ik.problem_kernel import set_limits, solve_arms
from aim_teleop_ros.control.ik.shortfall_kernel import CAUSES
from aim_teleop_ros.control.ik.task_kernel import HELD, REQUEST
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.compiled import direct

_solve_arms, _set_limits = direct(solve_arms), direct(set_limits)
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


class Solver:
    """Solves a QP for each arm, or one for linked arms. It integrates its solutions, as measured joints lag.

    Args:
        robot: The robot, which starts at its home.
        obstacles: Convex shapes in the world to keep clear of.
    """

    def __init__(self, robot: Robot, obstacles: Sequence[Shape] = ()) -> None:
        self.limiter = limiter = Limiter(robot, obstacles)
        self.kinematics, self.clearance = limiter.kinematics, limiter.clearance
        self.linked = LinkedSolver(limiter)
        self.failed: set[str] = set()  # the arms whose QP had no solution in the last step
        self._numbers = {arm_id: number for number, arm_id in enumerate(robot.arms)}
        self._causes, home = limiter.arms["causes"], self.kinematics.q.copy()
        self._joint_causes: dict[str, tuple[Cause, ...]] = {}  # of the arms with joint goals
        self._requests = np.zeros((len(robot.arms), REQUEST))
        self._problems = qp.problems_for(limiter.arms["count"].tolist(), len(self.clearance.pairs))
        self._displacements = [limiter.displacement[joints] for joints in limiter.joints.values()]
        # The kernels are compiled now, rather than in the first tick.
        for is_linked in (len(robot.arms) > 1, False):
            limiter.regroup(is_linked, False)
            self.step({a: Goal(robot.home_pose(a), Mode.FREE, 1.0, 1.0) for a in robot.arms}, 0.01)
            limiter.halt()
        self.redirect(0, np.zeros(limiter.arms[0]["count"]))
        self.kinematics.q[:] = home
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

        While the limiter `is_linked`, both arms must have the same kind of goal. `restrain` is called
        once the displacements are known, and may `redirect` any arm.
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
        if limiter.is_linked and requests[0, 7] > 0.0:
            self.linked.aim(requests, dt)
        elif unsolved := _solve_arms(requests, limiter.world, self._problems, limiter.displacement):
            for arm_id, number in self._numbers.items():
                if unsolved >> number & 1 and not self._solve(number):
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
        problems, arm, n = self._problems, self.limiter.arms[number], len(displacement)
        _set_limits(number, self.limiter.world, problems)
        problems.hessian[number, :n, :n], problems.gradient[number, :n] = np.eye(n), -displacement
        size = displacement @ displacement + 1e-18
        arm["receded"] = 0.0 if pace is None else np.clip(pace @ displacement / size, 0.0, 1.0)
        arm["mode"], arm["causes"] = JOINTS, 0
        self._solve(number)

    def _solve(self, number: int) -> bool:
        return qp.solve(self._problems, number, self._displacements[number])
