"""Finds the joint speeds with which the torso does a task while the arms keep their tools still."""

import numpy as np

from aim_teleop_ros.control.ik import qp
from aim_teleop_ros.control.ik.arm_kernel import MAX_JOINTS
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.reduced_kernel import SHARED_SOURCES
from aim_teleop_ros.control.ik.torso_kernel import MAX_PLANES
from aim_teleop_ros.control.torso import steering_kernel as kernel
from aim_teleop_ros.control.torso.arms_kernel import OWN_SOURCES
from aim_teleop_ros.control.torso.task_kernel import POSTURE, STEERING
from aim_teleop_ros.robot.compiled import direct

_build, _speeds = direct(kernel.build_steering), direct(kernel.steering_speeds)


class Steering:
    """Fill `record`, call `solve` once the arms have their goals, and then `apply` to move."""

    def __init__(self, limiter: Limiter) -> None:
        self._limiter, self._records = limiter, np.zeros(1, STEERING)
        self.record = self._records[0]
        count, bodies = len(limiter.speeds[limiter.torso_joints]), len(limiter.speeds)
        self.goal, self.bounds = self.record["goal"][:count], self.record["bounds"][:count]
        self.goal[:], self.bounds[:] = limiter.kinematics.q[limiter.torso_joints], (-np.inf, np.inf)
        self._solution, self._wanted = np.zeros(count + 2 * len(limiter.arms)), np.zeros(bodies)
        limits = SHARED_SOURCES + len(limiter.clearance.pairs) + OWN_SOURCES
        limits += MAX_PLANES + 2 * len(limiter.world.capsules)
        self._problems = qp.problems_for([len(self._solution)], limits)
        self._basis, self._scratch = np.zeros((count, bodies)), np.zeros((6 + MAX_JOINTS, bodies))
        self.record["task"] = POSTURE
        self.solve(0.01)  # The kernels compile now, rather than in a tick.

    def solve(self, dt: float) -> float:
        """Return the seconds that the next part of the task would take at top speed; 0 if it is done."""
        world, records, solution = self._limiter.world, self._records, self._solution
        outcome = _build(records, world, self._problems, self._basis, self._scratch, solution)
        if outcome == kernel.IDLE:
            return 0.0
        if outcome == kernel.UNSOLVED:
            qp.solve(self._problems, 0, solution)
        return _speeds(
            records, world, self._basis, solution, self._limiter.speeds, self._wanted, dt
        )

    def apply(self) -> None:
        """Have the limiter add the last solution's speeds to its next step."""
        self._limiter.extra_speeds += self._wanted
