"""The joint of a part such as a drawer or a lid. Its position is measured from the poses on tf."""

import math
from dataclasses import dataclass
from typing import Literal

from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.arrival import mm


@dataclass(frozen=True)
class PartJoint:
    """Lets a part slide along one axis, or turn about it. Positions are in metres or radians."""

    kind: Literal["prismatic", "revolute"]
    axis: Vector  # a unit vector in the part's frame
    point: Vector = vector.ZERO  # on a hinge's axis, in the part's frame
    parent: str = "world"  # or a part, or a mount
    parent_from_zero: Pose = IDENTITY  # the part's pose at position 0
    limits: tuple[float, float] | None = None  # None for a joint that turns without end
    start: float = 0.0
    friction: float = 0.0  # N or N m
    damping: float = 0.0  # N s/m or N m s/rad
    stiffness: float = 0.0  # of the spring, in N/m or N m/rad
    rest: float = 0.0  # the position at which the spring is slack

    @property
    def slides(self) -> bool:
        return self.kind == "prismatic"

    def motion(self, change: float) -> Pose:
        """Return the part's pose after the joint has moved by `change`, in the part's frame before."""
        if self.slides:
            return Pose(vector.scale(self.axis, change))
        turn = quaternion.about(self.axis, change)
        return Pose(vector.subtract(self.point, quaternion.rotate(turn, self.point)), turn)

    def position(self, world_from_parent: Pose, world_from_part: Pose) -> float:
        """Return the joint's position. Of angles a whole turn apart, it is the one nearest the limits."""
        moved = (world_from_parent @ self.parent_from_zero).inverse() @ world_from_part
        if self.slides:
            return vector.dot(moved.p, self.axis)
        middle = sum(self.limits) / 2.0 if self.limits else 0.0
        return middle + math.remainder(quaternion.twist(moved.wxyz, self.axis) - middle, math.tau)

    def velocity_at(self, world_from_part: Pose, point: Vector) -> Vector:
        """Return how far the part's material at `point` moves for each unit of the joint, in the world."""
        axis = quaternion.rotate(world_from_part.wxyz, self.axis)
        if self.slides:
            return axis
        return vector.cross(axis, vector.subtract(point, world_from_part.apply(self.point)))

    @property
    def resistance(self) -> float:
        """The most force or torque that friction and the spring oppose to a slow motion."""
        stretch = max(abs(end - self.rest) for end in self.limits or (-math.pi, math.pi))
        return self.friction + self.stiffness * stretch

    def words(self, position: float) -> str:
        """Return a position as text, such as "100 mm" or "-45 degrees"."""
        if not self.slides:
            return f"{round(math.degrees(position))} degrees"
        return "0 mm" if abs(position) < 0.00005 else f"{'-' * (position < 0.0)}{mm(position)}"
