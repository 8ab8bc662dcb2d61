"""Converting between a pose and the nine numbers that a policy uses for it.

They are the position in the world, and then the frame's x and y axes. Unlike a quaternion, these
numbers change continuously as the frame turns.
"""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.geometry import Pose, quaternion

POSE_NAMES = ("x", "y", "z", *(f"{axis}_axis.{each}" for axis in "xy" for each in "xyz"))


def pose_numbers(pose: Pose) -> list[float]:
    x_axis, y_axis, _ = zip(*quaternion.to_matrix(pose.wxyz), strict=True)
    return [*pose.p, *x_axis, *y_axis]


def pose_from(numbers: Sequence[float]) -> Pose:
    """Return the pose for nine `numbers`. Raises `ValueError` if its axes are far from orthonormal."""
    p, x_axis, y_axis = np.reshape(numbers, (3, 3))
    z_axis = np.cross(x_axis, y_axis)
    length, area = np.linalg.norm(x_axis), np.linalg.norm(z_axis)
    if not (0.1 < length < 10.0 and 0.1 < area < 10.0):
        raise ValueError("a pose's axes are not two unit vectors at a right angle")
    x_axis, z_axis = x_axis / length, z_axis / area
    matrix = np.column_stack([x_axis, np.cross(z_axis, x_axis), z_axis])
    return Pose(tuple(p.tolist()), quaternion.from_matrix(matrix.tolist()))
