"""Differential IK for all arms: a goal pose each in, the next joint positions out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import daqp
import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import ARM, FREE, HOLD, INSERT, ROTATE
from aim_teleop_ros.control.ik.goal_kernel import build_qp
from aim_teleop_ros.control.ik.motion_kernel import MAX_DT, advance
from aim_teleop_ros.control.ik.shortfall_kernel import CAUSES
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.terms import Cause, Mode
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.kinematics import Kinematics

_MODES: dict[str, int] = {Mode.FREE: FREE, Mode.INSERT: INSERT, Mode.ROTATE: ROTATE}
_CAUSES = [tuple(c for bit, c in enumerate(CAUSES) if bits >> bit & 1) for bits in range(16)]


class Goal(NamedTuple):
    pose: Pose  # of the tool, in the world
    mode: str
    linear_speed: float  # m/s
    angular_speed: float  # rad/s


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
        self.kinematics = kinematics = Kinematics(robot)
        self.clearance = Clearance(robot, obstacles=obstacles)
        self.failed: set[str] = set()  # arms whose QP had no answer in the last step
        self.joints: dict[str, slice] = {}  # each arm's place in `kinematics.q`
        self._acceleration = robot.profile.limits.joint_acceleration
        self._arms = np.zeros(len(robot.arms), ARM)
        self._problems = []
        for record, (arm_id, arm) in zip(self._arms, robot.arms.items(), strict=True):
            first, n = kinematics.index[arm.joints[0]], len(arm.joints)
            tool = kinematics.mount(arm.tool)[1]
            spans = kinematics.bodies["origin"][first + 1 : first + n, :3]
            slides = kinematics.bodies[first : first + n][
                kinematics.bodies["slides"][first : first + n] > 0
            ]
            travel = np.minimum(2.0, np.maximum(-slides["lower"], slides["upper"])).sum()
            record["first"], record["count"], record["tool"] = first, n, tool.p + tool.wxyz
            record["reach"] = np.linalg.norm(spans, axis=1).sum() + vector.norm(tool.p) + travel
            self.joints[arm_id] = slice(first, first + n)
            rows = len(self.clearance.pairs)
            shapes = ([n, n], [n], [rows, n], [n + rows], [n + rows], [n, n])
            self._problems.append(_Problem(*[np.zeros(shape) for shape in shapes]))
            self._problems[-1].upper[n:] = 1e30
        first = kinematics.index[robot.arm_joints[0]]
        self._all_joints = slice(first, first + len(robot.arm_joints))
        self._modes, self._causes = self._arms["mode"], self._arms["causes"]
        self._speeds = np.zeros_like(kinematics.q)
        self._displacement = np.zeros_like(kinematics.q)
        self._leash = np.full((len(kinematics.q), 2), (-np.inf, np.inf))
        self._last_dt = MAX_DT
        self._compile(robot)

    def _compile(self, robot: Robot) -> None:
        """Now, rather than in the first tick."""
        self.step(
            {arm: Goal(robot.home_pose(arm), Mode.FREE, 1.0, 1.0) for arm in robot.arms}, 0.01
        )
        for arm_id, arm in robot.arms.items():
            self.seed(arm_id, [robot.home[name] for name in arm.joints])

    def seed(self, arm_id: str, positions: list[float]) -> None:
        """Put an arm at rest at `positions`."""
        self.kinematics.q[self.joints[arm_id]] = positions
        self._speeds[self.joints[arm_id]] = 0.0
        self.kinematics.update()
        self._forget(list(self.joints).index(arm_id))

    def leash(self, arm_id: str, at: Sequence[float] | None, lengths: Sequence[float]) -> None:
        """From now on, take no joint further than its length from `at`. None lifts that."""
        self._leash[self.joints[arm_id]] = (
            (-np.inf, np.inf)
            if at is None
            else [(q - length, q + length) for q, length in zip(at, lengths, strict=True)]
        )

    def halt(self) -> None:
        """Put every arm at rest where it is, with no braking."""
        self._speeds[:] = 0.0

    def positions(self, arm_id: str) -> list[float]:
        return self.kinematics.q[self.joints[arm_id]].tolist()

    def all_positions(self) -> list[float]:
        """In the order of `robot.arm_joints`."""
        return self.kinematics.q[self._all_joints].tolist()

    def causes(self, arm_id: str) -> tuple[str, ...]:
        """Why the arm fell short of its goal in the last step."""
        if arm_id in self.failed:
            return (Cause.SINGULARITY,)
        return _CAUSES[self._causes[list(self.joints).index(arm_id)]]

    @property
    def at_rest(self) -> bool:
        return not self._speeds.any()

    def step(self, goals: Mapping[str, Goal], dt: float) -> None:
        """Move on by `dt` seconds. An arm with no goal brakes and holds."""
        self.failed.clear()
        if dt <= 0.0:
            return
        kinematics, clearance = self.kinematics, self.clearance
        if goals:
            clearance.update(kinematics)
        for number, arm_id in enumerate(self.joints):
            goal = goals.get(arm_id)
            if goal is not None and not self._solve(number, goal, self.joints[arm_id]):
                self.failed.add(arm_id)
            if (goal is None or arm_id in self.failed) and self._modes[number] != HOLD:
                self._forget(number)
        advance(
            self._arms,
            kinematics.bodies,
            kinematics.q,
            self._speeds,
            kinematics.poses,
            clearance.capsules,
            clearance.pairs,
            clearance.solids,
            self._displacement,
            self._leash,
            self._acceleration,
            dt,
            self._last_dt,
        )
        self._last_dt = dt

    def _forget(self, number: int) -> None:
        record = self._arms[number]
        record["mode"], record["causes"], record["short_for"], record["pull"] = HOLD, 0, 0.0, 0.0

    def _solve(self, number: int, goal: Goal, joints: slice) -> bool:
        kinematics, problem = self.kinematics, self._problems[number]
        count = build_qp(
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
        if count < 0:
            return True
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
