"""Makes the arrays of QPs, and calls daqp for one that `qp_kernel` could not solve."""

from collections.abc import Sequence

import daqp
import numpy as np

from aim_teleop_ros.control.ik.qp_kernel import Problems
from aim_teleop_ros.robot.kinematics_kernel import Array


def problems_for(counts: Sequence[int], limits: int) -> Problems:
    """Return empty QPs with those `counts` of variables, and room for so many other `limits`."""
    many, n = len(counts), max(counts)
    rows = (many, n + limits)
    floats = [np.zeros(shape) for shape in ((many, n, n), (many, n), (*rows, n), rows, rows)]
    integers = [np.zeros(shape, np.int64) for shape in (many, rows, rows)]
    problems = Problems(*floats, *integers, np.zeros((3, n + 1, n)), np.zeros(n, np.int64))  # type: ignore[call-arg]
    for g, count in enumerate(counts):
        problems.rows[g, :count], problems.sources[g, :count] = np.eye(count, n), range(count)
    return problems


def solve(problems: Problems, g: int, solution: Array) -> bool:
    """Fill `solution` with the optimum of QP `g` and return True, or else with zeros."""
    n, end = len(solution), problems.row_count[g]
    hessian, rows = problems.hessian[g, :n, :n].copy(), problems.rows[g, n:end, :n].copy()
    lower, upper = problems.lower[g, :end], problems.upper[g, :end]
    problems.binding[g] = 0
    for _ in range(2):
        x, _, status, details = daqp.solve(hessian, problems.gradient[g, :n], rows, upper, lower)
        if status > 0 and np.isfinite(x).all():
            solution[:] = x
            problems.binding[g, problems.sources[g, :end]] = np.sign(details["lam"])
            return True
        # The joints cannot get out of every limit at once, but staying where they are always fits.
        np.minimum(lower, 0.0, out=lower)
        np.maximum(upper, 0.0, out=upper)
    solution[:] = 0.0
    return False
