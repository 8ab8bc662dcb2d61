"""Estimating the load on an arm from its joint positions, with no force sensor.

A position drive falls short of where it would be in free air by its load over its stiffness. That
shortfall is small beside the errors of timing while the arm moves, so those are taken out first.
A wrench is a force and a torque at the tool point, in the world's axes. Its torque is divided by
`LEVER`, so that all six numbers are newtons and can be compared with one bound.
"""

import math

import numpy as np

from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.control.ik.qp_kernel import invert
from aim_teleop_ros.robot.compiled import jit_helper, kernel
from aim_teleop_ros.robot.kinematics_kernel import Array

LEVER = 0.075  # m at which the bound on force gives the bound on torque
PAST, _SPACING = 128, 0.005  # the rows in the history of expected positions, and their seconds
_SINGULAR = 0.01  # m/rad; no force is inferred along a direction in which the tool moves less
_OFF_CENTRE = 0.05  # m beside the tool point at which a payload may hang
_WEIGHTS = 10  # steps in which the weights of a part that has not been weighed are tried
_SPEED_TIME = 0.012  # s at least over which a measured speed is taken
_LAG_ERROR = (-0.5, 1.0)  # the true lag may differ from the known one by these shares of it
ROTOR_TIME = 0.001  # s; a motor's own inertia is taken to be its damping times this
# The model is allowed to be wrong by this much of each change of speed, by this share of the torque
# that accelerates the links, and by this share of their inertia times a speed squared.
_UNCERTAIN_TIME, _MASS_ERROR, _WHIRL_ERROR = 0.004, 0.3, 0.5


@jit_helper
def _next_speeds(joints: Array, state: Array, dt: float, lag: float) -> Array:
    """Return each free joint's mean speed over the next `dt` seconds, by an implicit step."""
    n, gain = len(joints), -math.expm1(-dt / lag) / dt
    system, known, speeds = np.eye(n), np.empty(n), np.zeros(n)
    for i in range(n):
        joint = joints[i]
        known[i] = gain * (joint.reference + joint.offset - joint.sag - joint.expected)
        for j in range(n):
            rotor = ROTOR_TIME * lag if i == j and joint.compliance else 0.0
            delaying = (state.inertia[i, j] * joint.compliance + rotor) * gain / dt
            system[i, j] += delaying
            known[i] += delaying * joints[j].expected_speed
    invert(system, n)
    for i in range(n):
        for j in range(n):
            speeds[i] += system[i, j] * known[j]
    return speeds


@kernel
def predict(joints: Array, states: Array, past: Array, clock: float, dt: float, lag: float) -> None:
    """Move each joint's `expected` position on by `dt` seconds, and add it to the `past`.

    A row of `past` is a time on `clock` and then the joints. The first row is the newest.
    """
    if dt <= 0.0:
        return
    state, fading = states[0], math.exp(-dt / lag)
    if past[0, 0] - past[1, 0] >= _SPACING:
        for k in range(PAST - 1, 0, -1):
            for i in range(past.shape[1]):
                past[k, i] = past[k - 1, i]
    past[0, 0] = clock
    speeds, whirl = _next_speeds(joints, state, dt, lag), 0.0
    for i in range(len(joints)):
        joint = joints[i]
        joint.expected, joint.expected_speed = joint.expected + speeds[i] * dt, speeds[i]
        joint.usual_speed += (speeds[i] - joint.usual_speed) * (1.0 - fading)
        past[0, 1 + i], whirl = joint.expected, max(whirl, speeds[i] ** 2)
    for i in range(len(joints)):
        joint, torque = joints[i], _WHIRL_ERROR * state.inertia[i, i] * whirl
        for j in range(len(joints)):
            surge = abs(speeds[j] - joints[j].usual_speed)
            torque += _MASS_ERROR * abs(state.inertia[i, j]) * surge / lag
        uncertainty = (
            _UNCERTAIN_TIME * abs(speeds[i] - joint.usual_speed) + torque * joint.compliance
        )
        joint.uncertainty = max(
            uncertainty, joint.uncertainty + (uncertainty - joint.uncertainty) * (1.0 - fading)
        )


@jit_helper
def _note_measured(joints: Array, state: Array, measured: Array, dt: float, lag: float) -> None:
    state.unsampled_for += dt
    fading = math.exp(-dt / lag)
    for i in range(len(joints)):
        joint, step = joints[i], measured[i] - joints[i].measured
        joint.lagging = joint.lagging * fading + step * (1.0 - fading) * lag / max(dt, 1e-9)
        joint.measured = measured[i]
        if state.unsampled_for >= _SPEED_TIME:
            joint.speed = (measured[i] - joint.sampled) / state.unsampled_for
            joint.sampled = measured[i]
    if state.unsampled_for >= _SPEED_TIME:
        state.unsampled_for = 0.0


@jit_helper
def _find_shortfall(
    joints: Array, past: Array, sag: Array, least_cost: float, delay: float, lag: float
) -> float:
    """Set each joint's `shortfall` to what neither a late report nor a wrong lag explains.

    In free air, the expected position at some time within the last `delay` seconds equals the
    measured one, plus the `sag` of a payload, plus `lagging` times the relative error of the lag.
    Nothing is set unless the fit is better than `least_cost`. The result is the lesser cost.
    """
    n, lagging, speed = len(joints), 1e-18, 0.0
    for i in range(n):
        lagging += joints[i].lagging ** 2 / joints[i].compliance
        speed += joints[i].speed ** 2 / joints[i].compliance
    # An arm that has just been stopped still has a `lagging` term, which must not explain its stopping.
    most = _LAG_ERROR[1] * min(1.0, 2.0 * lag * math.sqrt(speed / lagging))
    for k in range(PAST - 1):
        span = past[k, 0] - past[k + 1, 0]
        left = delay - (past[0, 0] - past[k, 0])
        if left < 0.0:
            break
        furthest = 1.0 if left >= span else left / span
        ee = es = et = st = 0.0
        ss = 1e-18
        for i in range(n):
            error = past[k, 1 + i] - joints[i].measured - sag[i]
            step = past[k, 1 + i] - past[k + 1, 1 + i]
            weight, t = 1.0 / joints[i].compliance, joints[i].lagging
            ee, es, et = ee + weight * error**2, es + weight * error * step, et + weight * error * t
            ss, st = ss + weight * step**2, st + weight * step * t
        # Least squares in two bounded unknowns: how far back in this span, and the lag's error.
        back = min(furthest, max(0.0, (es * lagging - et * st) / (ss * lagging - st**2 + 1e-30)))
        wrong = min(most, max(_LAG_ERROR[0], (et - back * st) / lagging))
        back = min(furthest, max(0.0, (es - wrong * st) / ss))
        cost = (
            ee + back * (back * ss - 2.0 * es) + wrong * (wrong * lagging + 2.0 * (back * st - et))
        )
        if cost < least_cost:
            least_cost = cost
            for i in range(n):
                then = past[k, 1 + i] + (past[k + 1, 1 + i] - past[k, 1 + i]) * back
                joints[i].shortfall = then - joints[i].measured - wrong * joints[i].lagging
    return least_cost


@jit_helper
def _invert_jacobian(joints: Array, state: Array) -> None:
    """Set `inverse`, which takes joint torques to the wrench that explains them best."""
    n, scaled, square = len(joints), np.empty((6, len(joints))), np.zeros((6, 6))
    for r in range(6):
        for i in range(n):
            scaled[r, i] = state.jacobian[r, i] * (1.0 if r < 3 else LEVER)
    for r in range(6):
        square[r, r] = _SINGULAR**2
        for c in range(6):
            for i in range(n):
                square[r, c] += scaled[r, i] * scaled[c, i]
    invert(square, 6)
    for i in range(n):
        once = np.zeros(6)
        for r in range(6):
            for c in range(6):
                once[r] += square[r, c] * scaled[c, i]
        for r in range(6):  # A second pass takes back most of what the damping has cost.
            state.inverse[r, i] = once[r]
            for c in range(6):
                state.inverse[r, i] += _SINGULAR**2 * square[r, c] * once[c]


@kernel
def weigh(joints: Array, state: Array, shortfall: Array, torques: Array, wrench: Array) -> float:
    """Fill `torques` and `wrench` for that `shortfall`, and return their size in newtons.

    The weight of a part that has not been weighed is left out of both.
    """
    n = len(joints)
    for r in range(6):
        wrench[r] = 0.0
        for i in range(n):
            wrench[r] += state.inverse[r, i] * shortfall[i] / joints[i].compliance
    for i in range(n):
        torques[i] = shortfall[i] / joints[i].compliance
    weight = state.unweighed * GRAVITY
    tipping = weight * _OFF_CENTRE / LEVER
    for r, least, most in ((2, 0.0, weight), (3, -tipping, tipping), (4, -tipping, tipping)):
        borne = min(most, max(least, wrench[r]))
        wrench[r] -= borne
        for i in range(n):
            torques[i] -= borne * state.jacobian[r, i] * (1.0 if r < 3 else LEVER)
    internal = 0.0  # what no wrench at the tool explains, as when a seventh joint's elbow presses
    for i in range(n):
        left = torques[i]
        for r in range(6):
            left -= wrench[r] * state.jacobian[r, i] * (1.0 if r < 3 else LEVER)
        internal += (left / LEVER) ** 2
    force = wrench[0] ** 2 + wrench[1] ** 2 + wrench[2] ** 2
    torque = max(wrench[3] ** 2, wrench[4] ** 2, wrench[5] ** 2)
    return math.sqrt(max(force, torque, internal))


@kernel
def observe(
    joints: Array,
    states: Array,
    past: Array,
    measured: Array,
    torques: Array,
    wrench: Array,
    dt: float,
    delay: float,
    lag: float,
) -> float:
    """Return the least load, in newtons, that explains the `measured` joints.

    They were measured `dt` seconds after the last ones, and up to `delay` seconds ago.
    """
    state = states[0]
    _note_measured(joints, state, measured, dt, lag)
    if joints[0].compliance == 0.0:
        return 0.0
    sag, cost = np.empty(len(joints)), math.inf
    for k in range(_WEIGHTS + 1 if state.unweighed > 0.0 else 1):
        weight = GRAVITY * state.unweighed * k / _WEIGHTS
        for i in range(len(joints)):
            sag[i] = weight * state.jacobian[2, i] * joints[i].compliance
        cost = _find_shortfall(joints, past, sag, cost, delay, lag)
    size = uncertainty = 1e-18
    for i in range(len(joints)):
        size += (joints[i].shortfall / joints[i].compliance) ** 2
        uncertainty += (joints[i].uncertainty / joints[i].compliance) ** 2
    shortfall = np.empty(len(joints))
    for i in range(len(joints)):
        shortfall[i] = joints[i].shortfall * max(0.0, 1.0 - math.sqrt(uncertainty / size))
        shortfall[i] += joints[i].unexplained
        shortfall[i] -= min(joints[i].tolerance, max(-joints[i].tolerance, shortfall[i]))
    _invert_jacobian(joints, state)
    return weigh(joints, state, shortfall, torques, wrench)
