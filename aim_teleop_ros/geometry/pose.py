"""Rigid transforms, and operations on them."""

from __future__ import annotations

import math
from typing import NamedTuple

from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.geometry.quaternion import Quaternion
from aim_teleop_ros.geometry.vector import Vector

_new = tuple.__new__  # This is much quicker than a named tuple's own constructor.


class Pose(NamedTuple):
    """A rigid transform. Poses compose with `@`, as in `a_from_c = a_from_b @ b_from_c`.

    `p` is the position (x, y, z) in metres, and `wxyz` is the orientation as a unit quaternion with
    w first. The default is the identity. Neither argument is checked, so no error is raised.
    """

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
        """Return the distance between the two positions, in metres."""
        return math.dist(self.p, other.p)

    def angle_to(self, other: Pose) -> float:
        """Return the angle between the two orientations, in radians."""
        return quaternion.angle(self.wxyz, other.wxyz)


IDENTITY = Pose()


def shifted(pose: Pose, by: Vector = vector.ZERO, turn: Vector = vector.ZERO) -> Pose:
    """Translate `pose` by `by` and rotate it by the rotation vector `turn`, both in its parent frame."""
    wxyz = quaternion.multiply(quaternion.from_rotation_vector(turn), pose.wxyz)
    return Pose(vector.add(pose.p, by), wxyz)


def blended(start: Pose, end: Pose, share: float) -> Pose:
    """Interpolate from `start`, at a `share` of 0, to `end`, at a `share` of 1."""
    return Pose(vector.lerp(start.p, end.p, share), quaternion.slerp(start.wxyz, end.wxyz, share))


def turn_between(start: Pose, end: Pose) -> Vector:
    """Return the rotation vector, in the poses' parent frame, that takes `start` to `end`."""
    turn = quaternion.multiply(end.wxyz, quaternion.inverse(start.wxyz))
    return quaternion.to_rotation_vector(turn)
