"""The shapes that links, obstacles and parts are made of."""

from dataclasses import dataclass
from typing import Literal

from aim_teleop_ros.geometry.pose import IDENTITY, Pose
from aim_teleop_ros.geometry.vector import Vector

GREY = (0.7, 0.7, 0.72, 1.0)


@dataclass(frozen=True, slots=True)
class Shape:
    """A shape that is attached to a link. Every kind except `mesh` is convex.

    A cylinder's axis is z. A `hull` is the convex hull of `points`.
    """

    kind: Literal["box", "cylinder", "sphere", "hull", "mesh"]
    size: tuple[float, ...] = ()  # m: three edges; radius and length; radius; or a mesh's scales
    link_from_shape: Pose = IDENTITY
    rgba: tuple[float, ...] = GREY
    points: tuple[Vector, ...] = ()
    file: str = ""  # the absolute path of the mesh, or of the mesh that a hull was cut from
