"""Finds how far an arm can go along a path before it comes too near anything.

No point of a capsule moves faster than its lever arms allow. So a pair with room to spare need not be
measured again until the capsule may have used that room up.
"""

import math

from aim_teleop_ros.robot.clearance_kernel import (
    WHOLE,
    axis_of,
    bounds_gap,
    from_axis,
    nearest_points,
    place_capsules,
)
from aim_teleop_ros.robot.compiled import jit_helper, kernel, subtract
from aim_teleop_ros.robot.kinematics_kernel import Array, forward, length

# The layers of `table`. Each has a row for each of the arm's capsules, and a column for each of all
# the capsules and then each solid. A pair must keep the least of the first three, in metres.
ROOM, NEAR_START, NEAR_GOAL, GAP, DUE = range(5)  # A ROOM of -inf is not watched.
# The columns of `motion`, which also has a row for each of the arm's capsules.
TRAVELLED, NEXT_DUE, SPEED = range(3)
# The entries of `outcome`. ROW is -1 if nothing was in the way.
COST, ROW, COLUMN = range(3)

STRIDE = 0.006  # m; between looks this far apart, a gap dips by under 0.2 mm
FIRST_STRIDE = 0.0005  # m, at the start, where there may be no room at all
SOON = 0.015  # m; pairs that are due within this are measured together


@jit_helper
def _gap(
    i: int, column: int, enough: float, capsules: Array, ends: Array, solids: Array
) -> tuple[float, float]:
    """Return the gap from capsule `i` to `column`, and the cost. Beyond `enough`, it is a lower bound."""
    start, end = axis_of(ends, i)
    if column < len(capsules):
        other_start, other_end = axis_of(ends, column)
        a, b = nearest_points(start, end, other_start, other_end)
        return length(subtract(a, b)) - capsules[i].radius - capsules[column].radius, 0.04
    solid = solids[column - len(capsules)]
    gap = bounds_gap(start, end, solid) - capsules[i].bulk
    if gap > enough:
        return gap, 0.02
    return from_axis(start, end, WHOLE, solid)[0] - capsules[i].bulk, 0.3 + 0.03 * solid.plane_count


@kernel
def sweep(
    path: Array,
    at: float,
    until: float,
    budget: float,
    ramp: float,
    table: Array,
    ways_ends: Array,
    first: int,
    own: Array,
    levers: Array,
    weights: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    capsules: Array,
    ends: Array,
    solids: Array,
    motion: Array,
    outcome: Array,
) -> float:
    """Go from `at` to `until`, which count the rows of `path`, and return the last clear place.

    It stops early once `budget` is spent. What a pair must keep grows by `ramp` with the distance
    from each of the two `ways_ends`. Every watched GAP is filled in at the first place.
    """
    n, clear, cost, is_first = len(weights), at, 0.0, True
    outcome[ROW] = -1.0
    while True:
        row = max(0, min(int(at), len(path) - 2))
        after = min(row + 1, len(path) - 1)
        from_start = from_goal = 0.0
        for i in range(n):
            q[first + i] = path[row, i] + (path[after, i] - path[row, i]) * (at - row)
            from_start += ((q[first + i] - ways_ends[0, i]) * weights[i]) ** 2
            from_goal += ((q[first + i] - ways_ends[1, i]) * weights[i]) ** 2
        from_start, from_goal = math.sqrt(from_start), math.sqrt(from_goal)
        stride = min(STRIDE, FIRST_STRIDE + from_start)
        forward(bodies, q, first, poses)
        place_capsules(capsules, poses, ends)
        cost += 0.05 * (len(bodies) + len(capsules))

        for k in range(len(own)):
            if is_first:
                motion[k, TRAVELLED] = motion[k, NEXT_DUE] = 0.0
            travelled, next_due = motion[k, TRAVELLED], math.inf
            if motion[k, NEXT_DUE] > travelled + SOON:
                continue
            cost += 0.002 * table.shape[2]
            for j in range(table.shape[2]):
                if is_first:
                    table[DUE, k, j] = 0.0 if table[ROOM, k, j] > -math.inf else math.inf
                if table[DUE, k, j] <= travelled + SOON:
                    need = min(table[ROOM, k, j], table[NEAR_START, k, j] + ramp * from_start)
                    need = min(need, table[NEAR_GOAL, k, j] + ramp * from_goal)
                    gap, spent = _gap(own[k], j, need + SOON, capsules, ends, solids)
                    table[GAP, k, j], table[DUE, k, j] = gap, travelled + max(gap - need, stride)
                    cost += spent
                    if gap < need:
                        outcome[ROW], outcome[COLUMN] = k, j
                next_due = min(next_due, table[DUE, k, j])
            motion[k, NEXT_DUE] = next_due
        outcome[COST] = cost
        if outcome[ROW] >= 0.0:
            return clear
        if at >= until or (cost > budget and not is_first):
            return at
        clear, is_first, is_due = at, False, False

        while at < until and not is_due:
            row = int(at)
            stop = min(row + 1.0, until)
            step = stop - at
            for k in range(len(own)):
                speed = 1e-12
                for i in range(n):
                    speed += levers[k, i] * abs(path[row + 1, i] - path[row, i])
                motion[k, SPEED] = speed
                if motion[k, NEXT_DUE] - motion[k, TRAVELLED] < step * speed:
                    step, is_due = (motion[k, NEXT_DUE] - motion[k, TRAVELLED]) / speed, True
            for k in range(len(own)):
                motion[k, TRAVELLED] += step * motion[k, SPEED]
            at = at + step if is_due else stop
            cost += 0.1
