"""Checks the torso's postures against its own limits, and samples those that it may take."""

import math

from aim_teleop_ros.control.ik.torso_kernel import limit_count, limit_room
from aim_teleop_ros.robot.compiled import kernel
from aim_teleop_ros.robot.kinematics_kernel import Array, forward

_STRIDES = 12  # at most, from one sample to the next
_INSIDE = 0.002  # m within its limits, at which a sample lies


@kernel
def torso_rooms(torsos: Array, capsules: Array, solids: Array, poses: Array, rooms: Array) -> None:
    """Fill `rooms` with the metres to spare at each of the torso's limits."""
    for k in range(limit_count(torsos[0], capsules)):
        rooms[k] = min(1.0, limit_room(k, torsos[0], capsules, solids, poses)[0])


@kernel
def walk(
    torsos: Array,
    capsules: Array,
    solids: Array,
    bodies: Array,
    q: Array,
    poses: Array,
    at_home: Array,
    shoulders: Array,
    is_chained: bool,
    samples: Array,
    places: Array,
) -> None:
    """Replace each row of `samples`, which holds a stride, by the posture to which some such strides lead.

    They start at `q`, or at the last row's posture if the walk `is_chained`. No posture has less room
    than `at_home`, where that is little. `places` gets the positions of the bodies `shoulders` in each.
    """
    torso = torsos[0]
    first, n = torso.first, torso.count
    for row in range(len(samples)):
        taken = 0
        while taken < _STRIDES:
            spare = math.inf
            for v in range(n):
                q[first + v] += samples[row, v]
                body = bodies[first + v]
                spare = min(spare, min(body.upper - q[first + v], q[first + v] - body.lower))
            forward(bodies[: first + n], q, first, poses)
            for k in range(limit_count(torso, capsules)):
                room = limit_room(k, torso, capsules, solids, poses)[0]
                spare = min(spare, room - min(_INSIDE, at_home[k] - 1e-9))
            if spare < 0.0:
                for v in range(n):
                    q[first + v] -= samples[row, v]
                break
            taken += 1
        forward(bodies, q, first, poses)
        for v in range(n):
            stride, samples[row, v] = samples[row, v], q[first + v]
            q[first + v] -= 0.0 if is_chained else taken * stride
        for a in range(len(shoulders)):
            for x in range(3):
                places[row, a, x] = poses[shoulders[a], x]
