"""Describes a part's rotational symmetries, which are the rotations that leave its shape unchanged."""

import itertools
import math
from dataclasses import dataclass

from aim_teleop_ros.geometry import Pose, Quaternion, quaternion, vector

ROUND = 0  # the `order` of a part that every rotation about z leaves unchanged


@dataclass(frozen=True)
class Symmetry:
    """A group of rotations about a part's origin."""

    order: int = 1  # how many equal steps about z make a whole turn, or `ROUND`
    flips: tuple[Quaternion, ...] = ()  # further turns, which take z to another direction
    is_ball: bool = False

    @classmethod
    def of_box(cls, size: tuple[float, float, float]) -> "Symmetry":
        axes = (vector.X, vector.Y, vector.Z)
        flips = []
        for x, y, z in itertools.permutations(range(3)):
            if (size[x], size[y], size[z]) == size:
                for sign in (1.0, -1.0):
                    z_axis = vector.scale(axes[z], sign)
                    columns = axes[x], vector.cross(z_axis, axes[x]), z_axis
                    flips.append(quaternion.from_matrix(list(zip(*columns, strict=True))))
        return cls(4 if size[0] == size[1] else 2, tuple(flips))

    def nearest(self, pose: Pose) -> Pose:
        """Return the pose that is equivalent to `pose` and has the smallest rotation from its frame."""
        if self.is_ball:
            return Pose(pose.p)
        turns = (pose.wxyz, *(quaternion.multiply(pose.wxyz, each) for each in self.flips))
        return Pose(pose.p, max(map(self._unwound, turns), key=lambda turn: abs(turn[0])))

    def _unwound(self, turn: Quaternion) -> Quaternion:
        twist = quaternion.twist(turn, vector.Z)
        left = math.remainder(twist, math.tau / self.order) if self.order else 0.0
        return quaternion.multiply(turn, quaternion.about(vector.Z, left - twist))
