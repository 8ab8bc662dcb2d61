"""The torso's own limits: its envelope, its clearance from solids, and its frame's speeds."""

import math

import numpy as np

from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.clearance_kernel import NEAR, NO_ARM, WHOLE, bounds_gap, from_axis
from aim_teleop_ros.robot.compiled import add, dot, jit_helper, scale
from aim_teleop_ros.robot.kinematics_kernel import Array, joint_twist, place, position

MAX_PLANES = 48

TORSO = np.dtype(
    [
        ("first", "i8"),  # its first body
        ("count", "i8"),  # 0 if the robot has no torso group
        ("frame", "f8", 7),  # `torso`, in its last body
        ("linear_speed", "f8"),
        ("angular_speed", "f8"),
        ("plane_count", "i8"),
        # Each row is a point in the last body, an inward normal, and the least product of the two.
        ("planes", "f8", (MAX_PLANES, 7)),
    ]
)


@jit_helper
def limit_count(torso: Array, capsules: Array) -> int:
    """Return the number of limits: the envelope's planes, and two for each capsule."""
    return torso.plane_count + 2 * len(capsules)


@jit_helper
def limit_room(
    k: int, torso: Array, capsules: Array, solids: Array, poses: Array
) -> tuple[float, int, Vector, Vector]:
    """Return the metres to spare at limit `k`, and the body, the point and the direction that gain more.

    A capsule's first limit is the table, and its second is the nearest of the other `solids`.
    """
    if k < torso.plane_count:
        plane, body = torso.planes[k], torso.first + torso.count - 1
        point, normal = place(poses[body], position(plane)), (plane[3], plane[4], plane[5])
        return dot(point, normal) - plane[6], body, point, normal
    capsule, is_table = capsules[(k - torso.plane_count) // 2], (k - torso.plane_count) % 2 == 0
    room, point, normal = math.inf, (0.0, 0.0, 0.0), (0.0, 0.0, 1.0)
    if capsule.arm == NO_ARM and capsule.body >= torso.first:
        pose, kept = poses[capsule.body], capsule.bulk + CLEARANCE
        start, end = place(pose, position(capsule.start)), place(pose, position(capsule.end))
        for s in range(0 if is_table else 1, 1 if is_table else len(solids)):
            exists = solids[s].high[2] > solids[s].low[2]
            if exists and bounds_gap(start, end, solids[s]) - kept < min(room, 2.0 * NEAR):
                distance, way, nearest = from_axis(start, end, WHOLE, solids[s])
                if distance - kept < room:
                    room, point, normal = distance - kept, nearest, way
    return room, capsule.body, point, normal


@jit_helper
def carried_twist(
    torso: Array, bodies: Array, poses: Array, point: Vector, joints: Array
) -> tuple[Vector, Vector]:
    """Return how the torso moves and turns `point`, for the displacements or speeds in `joints`."""
    moved = turned = (0.0, 0.0, 0.0)
    for i in range(torso.first, torso.first + torso.count):
        linear, angular = joint_twist(bodies[i], poses[i], point)
        moved, turned = add(moved, scale(linear, joints[i])), add(turned, scale(angular, joints[i]))
    return moved, turned


@jit_helper
def frame_origin(torso: Array, poses: Array) -> Vector:
    return place(poses[torso.first + torso.count - 1], position(torso.frame))
