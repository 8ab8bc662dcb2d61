"""A rigid transform."""

from __future__ import annotations

import math
from typing import NamedTuple

from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.geometry.quaternion import Quaternion
from aim_teleop_ros.geometry.vector import Vector

_new = tuple.__new__  # A named tuple's own constructor costs as much as the sum that it is given.


class Pose(NamedTuple):
    """A position in metres and an orientation. Chains read `a_from_c = a_from_b @ b_from_c`."""

    p: Vector = vector.ZERO
    wxyz: Quaternion = quaternion.NO_TURN

    def __matmul__(self, other: Pose) -> Pose:
        (x, y, z), turn = self
        dx, dy, dz = quaternion.rotate(turn, other[0])
        return _new(Pose, ((x + dx, y + dy, z + dz), quaternion.multiply(turn, other[1])))

    def inverse(self) -> Pose:
        back = quaternion.inverse(self.wxyz)
        return Pose(quaternion.rotate(back, vector.scale(self.p, -1.0)), back)

    def apply(self, point: Vector) -> Vector:
        return vector.add(self.p, quaternion.rotate(self.wxyz, point))

    @property
    def z_axis(self) -> Vector:
        return quaternion.rotate(self.wxyz, vector.Z)

    def distance_to(self, other: Pose) -> float:
        """Metres between the two positions."""
        return math.dist(self.p, other.p)

    def angle_to(self, other: Pose) -> float:
        """Radians between the two orientations."""
        return quaternion.angle(self.wxyz, other.wxyz)


IDENTITY = Pose()


def shifted(pose: Pose, by: Vector = vector.ZERO, turn: Vector = vector.ZERO) -> Pose:
    """`pose` moved by `by` and turned by the rotation vector `turn`, along its frame's axes."""
    wxyz = quaternion.multiply(quaternion.from_rotation_vector(turn), pose.wxyz)
    return Pose(vector.add(pose.p, by), wxyz)


def blended(start: Pose, end: Pose, share: float) -> Pose:
    """That share of the way from `start` to `end`."""
    return Pose(vector.lerp(start.p, end.p, share), quaternion.slerp(start.wxyz, end.wxyz, share))


def turn_between(start: Pose, end: Pose) -> Vector:
    """The rotation vector, about the axes of their frame, that takes `start` to `end`."""
    turn = quaternion.multiply(end.wxyz, quaternion.inverse(start.wxyz))
    return quaternion.to_rotation_vector(turn)
