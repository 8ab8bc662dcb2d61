"""The shapes that links, obstacles and parts are made of."""

from dataclasses import dataclass
from typing import Literal

from aim_teleop_ros.geometry.pose import IDENTITY, Pose
from aim_teleop_ros.geometry.vector import Vector

GREY = (0.7, 0.7, 0.72, 1.0)


@dataclass(frozen=True, slots=True)
class Shape:
    """All kinds but `mesh` are convex. A cylinder's axis is z, and a hull is that of its `points`."""

    kind: Literal["box", "cylinder", "sphere", "hull", "mesh"]
    size: tuple[float, ...] = ()  # m: three edges; radius and length; radius; or a mesh's scales
    link_from_shape: Pose = IDENTITY
    rgba: tuple[float, ...] = GREY
    points: tuple[Vector, ...] = ()
    file: str = ""  # of a mesh, or of the mesh that a hull is a piece of: an absolute path
