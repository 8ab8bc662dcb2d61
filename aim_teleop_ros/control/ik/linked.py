"""IK for two tools that move as one rigid body."""

import numpy as np

from aim_teleop_ros.control.ik import qp
from aim_teleop_ros.control.ik.arm_kernel import JOINTS
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.linked_kernel import (
    CONTACT,
    OWN_SOURCES,
    VARIABLES,
    build_linked,
    solve_linked,
    spread_linked,
)
from aim_teleop_ros.control.ik.reduced_kernel import SHARED_SOURCES
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics_kernel import Array

_build, _solve, _spread = direct(build_linked), direct(solve_linked), direct(spread_linked)


class LinkedSolver:
    """Fills the `limiter`'s displacement of both arms. Their goals give the relative pose to keep."""

    def __init__(self, limiter: Limiter) -> None:
        self._limiter, bodies = limiter, len(limiter.speeds)
        limits = SHARED_SOURCES + len(limiter.clearance.pairs) + OWN_SOURCES
        self._problems = qp.problems_for([VARIABLES], limits)
        self._basis, self._solution = np.zeros((VARIABLES, bodies)), np.zeros(VARIABLES)
        self._scratch, self._contacts = np.zeros((6 + VARIABLES, bodies)), np.zeros(2, CONTACT)
        self._contacts["room"] = np.inf

    def aim(self, requests: Array, dt: float) -> None:
        """Solve for the poses in `requests`, which are laid out as `task_kernel.REQUEST` says."""
        limiter = self._limiter
        arrays = self._problems, self._basis, self._scratch, limiter.extra_speeds
        _build(requests, limiter.world, *arrays, dt)
        self._solve()

    def restrain(self, number: int, normal: Array, room: float, dt: float) -> None:
        """Keep one arm's motion along `normal` within `room` for the next `dt` seconds."""
        arm = self._limiter.arms[number]
        if arm["mode"] == JOINTS:  # On a planned path, the pair can only slow down.
            onward = normal @ self._limiter.displacement[arm["first"] :][: len(normal)]
            arm["top_rate"] = max(1e-9, room / onward / dt) if onward > 0.0 else 0.0
            return
        contact = self._contacts[number]
        contact["normal"][: len(normal)], contact["room"] = normal, room
        self._solve()

    def _solve(self) -> None:
        limiter, problems, solution = self._limiter, self._problems, self._solution
        if not _solve(self._contacts, limiter.world, problems, self._basis, solution):
            qp.solve(problems, 0, solution)
        _spread(limiter.arms, self._basis, solution, limiter.displacement)
