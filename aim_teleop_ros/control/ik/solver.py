"""Differential IK for all arms: a goal each in, the limiter's next joint positions out."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import daqp
import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import FREE, HOLD, INSERT, JOINTS, ROTATE
from aim_teleop_ros.control.ik.goal_kernel import build_constraints, build_qp
from aim_teleop_ros.control.ik.joint_goal import JointGoal, aim
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.shortfall_kernel import CAUSES
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.compiled import direct

_build_qp, _build_constraints = direct(build_qp), direct(build_constraints)
_MODES: dict[str, int] = {Mode.FREE: FREE, Mode.INSERT: INSERT, Mode.ROTATE: ROTATE}
_CAUSES = [tuple(c for bit, c in enumerate(CAUSES) if bits >> bit & 1) for bits in range(16)]


class Goal(NamedTuple):
    """A goal given as a pose."""

    pose: Pose  # of the tool, in the world
    mode: str
    linear_speed: float  # m/s
    angular_speed: float  # rad/s


Goals = Mapping[str, Goal | JointGoal]


class _Problem(NamedTuple):
    """One arm's QP: minimise x'Hx/2 + g'x, with `lower` <= (x, `rows` x) <= `upper`."""

    hessian: np.ndarray
    gradient: np.ndarray
    rows: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    scratch: np.ndarray


class Solver:
    """Integrates from its own last answer: measured joints lag and sag."""

    def __init__(self, robot: Robot, obstacles: Sequence[Shape] = ()) -> None:
        self.limiter = limiter = Limiter(robot, obstacles)
        self.kinematics, self.clearance = limiter.kinematics, limiter.clearance
        self.failed: set[str] = set()  # arms whose QP had no answer in the last step
        self._arms, self._displacement = limiter.arms, limiter.displacement
        self._modes, self._causes = self._arms["mode"], self._arms["causes"]
        self._joint_causes: dict[str, tuple[Cause, ...]] = {}  # of the arms with joint goals
        # Has the first look at each step's goals, and must take out those in the mode `travel`.
        self.guide: Callable[[Goals, float], Goals] = lambda goals, _: goals
        self._problems = []
        for arm in robot.arms.values():
            n, rows = len(arm.joints), len(self.clearance.pairs)
            shapes = ([n, n], [n], [rows, n], [n + rows], [n + rows], [n, n])
            self._problems.append(_Problem(*[np.zeros(shape) for shape in shapes]))
            self._problems[-1].upper[n:] = 1e30
        self._compile(robot)

    def _compile(self, robot: Robot) -> None:
        """Now, rather than in the first tick."""
        goals = {arm: Goal(robot.home_pose(arm), Mode.FREE, 1.0, 1.0) for arm in robot.arms}
        self.step(goals, 0.01)
        self.redirect(0, np.zeros(len(self._problems[0].gradient)))
        for arm_id, arm in robot.arms.items():
            self.limiter.seed(arm_id, [robot.home[name] for name in arm.joints])

    def causes(self, arm_id: str) -> tuple[Cause, ...]:
        """Why the arm fell short of its goal in the last step."""
        if arm_id in self.failed:
            return (Cause.SINGULARITY,)
        if arm_id in self._joint_causes:
            return self._joint_causes[arm_id]
        return _CAUSES[self._causes[list(self.limiter.joints).index(arm_id)]]

    def step(
        self, goals: Goals, dt: float, restrain: Callable[[Goals, float], None] | None = None
    ) -> None:
        """Move on by `dt` seconds. An arm with no goal brakes and holds.

        `restrain` is called once the displacements are known, and may `redirect` any arm.
        """
        self.failed.clear()
        goals = self.guide(goals, dt)
        if dt <= 0.0:
            return
        limiter = self.limiter
        if goals:
            self.clearance.update(self.kinematics)
        for number, (arm_id, joints) in enumerate(limiter.joints.items()):
            goal = goals.get(arm_id)
            if isinstance(goal, JointGoal):
                self._joint_causes[arm_id] = aim(limiter, number, joints, goal)
                continue
            if arm_id in self._joint_causes:
                del self._joint_causes[arm_id]
                limiter.hold(number)  # What it kept of its last pose goal is out of date.
            if goal is not None and not self._solve(number, goal, joints):
                self.failed.add(arm_id)
            if (goal is None or arm_id in self.failed) and self._modes[number] != HOLD:
                limiter.hold(number)
        if restrain:
            restrain(goals, dt)
        limiter.advance(dt)

    def redirect(
        self, number: int, displacement: np.ndarray, pace: np.ndarray | None = None
    ) -> None:
        """Replace arm `number`'s displacement in this step by the nearest one that is clear.

        `pace` is the part of it that the arm is already making, and need not slow down for.
        """
        kinematics, problem, record = self.kinematics, self._problems[number], self._arms[number]
        if record["mode"] == HOLD:
            self.clearance.update(kinematics)
        count = _build_constraints(
            number,
            self._arms,
            kinematics.bodies,
            kinematics.q,
            kinematics.poses,
            self.clearance.capsules,
            self.clearance.pairs,
            problem.rows,
            problem.lower,
            problem.upper,
        )
        problem.hessian[:], problem.gradient[:] = np.eye(len(displacement)), -displacement
        joints = slice(record["first"], record["first"] + record["count"])
        if not self._solve_posed(problem, count, joints):
            self._displacement[joints] = 0.0
        receded = (
            0.0 if pace is None else pace @ displacement / (displacement @ displacement + 1e-18)
        )
        record["mode"], record["causes"], record["receded"] = JOINTS, 0, np.clip(receded, 0.0, 1.0)

    def _solve(self, number: int, goal: Goal, joints: slice) -> bool:
        kinematics, problem = self.kinematics, self._problems[number]
        count = _build_qp(
            number,
            _MODES[goal.mode],
            goal.pose.p,
            goal.pose.wxyz,
            goal.linear_speed,
            goal.angular_speed,
            self._arms,
            kinematics.bodies,
            kinematics.q,
            kinematics.poses,
            self.clearance.capsules,
            self.clearance.pairs,
            *problem,
            self._displacement,
        )
        return count < 0 or self._solve_posed(problem, count, joints)

    def _solve_posed(self, problem: _Problem, count: int, joints: slice) -> bool:
        """Put the answer to a QP with `count` rows in the displacement, if it has one."""
        end = len(problem.gradient) + count
        lower = problem.lower[:end]
        for _ in range(2):
            answer, _, status, _ = daqp.solve(
                problem.hessian, problem.gradient, problem.rows[:count], problem.upper[:end], lower
            )
            if status > 0 and np.isfinite(answer).all():
                self._displacement[joints] = answer
                return True
            # It cannot get out of every limit at once; staying where it is always fits.
            np.minimum(lower, 0.0, out=lower)
            np.maximum(problem.upper, 0.0, out=problem.upper)
        return False
