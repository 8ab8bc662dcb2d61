"""The IK problem's arrays, and its solution when the same constraints bind as in the last step.

That covers nearly every step, and costs far less than a call to the QP solver from Python.
"""

from typing import NamedTuple

from aim_teleop_ros.robot.compiled import jit_helper
from aim_teleop_ros.robot.kinematics_kernel import Array

_TOLERANCE = 1e-6  # by which a constraint may be violated; it is daqp's own default


class Problems(NamedTuple):
    """Several QPs, each to minimise `x'Hx / 2 + g'x`, with `lower <= rows x <= upper`.

    The first index of each array is the QP. Its first rows are the identity, for the variables' bounds.
    """

    hessian: Array
    gradient: Array
    rows: Array
    lower: Array
    upper: Array
    row_count: Array
    sources: (
        Array  # for each row, a number for its joint or its pair that is the same in every step
    )
    binding: (
        Array  # by that number: -1 if the lower bound bound last time, 1 if the upper one, or 0
    )
    scratch: Array  # three matrices, and
    active: Array  # the indices of the rows that bind


@jit_helper
def clear_cost(problems: Problems, g: int) -> None:
    for i in range(problems.gradient.shape[1]):
        problems.gradient[g, i] = 0.0
        for j in range(problems.gradient.shape[1]):
            problems.hessian[g, i, j] = 0.0


@jit_helper
def invert(m: Array, n: int) -> None:
    """Invert the leading `n` x `n` block of `m` in place. It must be positive definite."""
    for k in range(n):
        pivot = 1.0 / m[k, k]
        m[k, k] = 1.0
        for j in range(n):
            m[k, j] *= pivot
        for i in range(n):
            if i != k:
                factor, m[i, k] = m[i, k], 0.0
                for j in range(n):
                    m[i, j] -= factor * m[k, j]


@jit_helper
def _dot(a: Array, b: Array, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@jit_helper
def _is_feasible(problems: Problems, g: int, n: int, x: Array) -> bool:
    for k in range(problems.row_count[g]):
        value = _dot(problems.rows[g, k], x, n)
        if not problems.lower[g, k] - _TOLERANCE <= value <= problems.upper[g, k] + _TOLERANCE:
            return False
    return True


@jit_helper
def solve_as_before(problems: Problems, g: int, n: int, x: Array) -> bool:
    """Solve for the `n` variables of QP `g` into `x`, and return whether that is the QP's optimum.

    It is if it is feasible with no constraint, or else with last step's binding constraints taken as
    equalities, provided that each of their multipliers has the right sign.
    """
    inverse, steps, schur = problems.scratch[0], problems.scratch[1], problems.scratch[2]
    rows, active, count = problems.rows[g], problems.active, 0
    for i in range(n):
        for j in range(n):
            inverse[i, j] = problems.hessian[g, i, j]
    invert(inverse, n)
    for i in range(n):
        x[i] = -_dot(inverse[i], problems.gradient[g], n)
    if _is_feasible(problems, g, n, x):
        return True

    for k in range(problems.row_count[g]):
        if problems.binding[g, problems.sources[g, k]] and count < n:
            active[count] = k
            count += 1
    for a in range(count):
        k = active[a]
        for i in range(n):
            steps[a, i] = _dot(inverse[i], rows[k], n)
        for b in range(count):
            schur[a, b] = _dot(steps[a], rows[active[b]], n)
        is_upper = problems.binding[g, problems.sources[g, k]] > 0
        schur[n, a] = (problems.upper if is_upper else problems.lower)[g, k] - _dot(rows[k], x, n)
    invert(schur, count)
    for a in range(count):
        multiplier = _dot(schur[a], schur[n], count)
        if not multiplier * problems.binding[g, problems.sources[g, active[a]]] <= 0.0:
            return False
        for i in range(n):
            x[i] += multiplier * steps[a, i]
    for a in range(count):  # Rows that have become dependent give a solution that misses them.
        value, k = _dot(rows[active[a]], x, n), active[a]
        if min(value - problems.lower[g, k], problems.upper[g, k] - value) > _TOLERANCE:
            return False
    return _is_feasible(problems, g, n, x)
