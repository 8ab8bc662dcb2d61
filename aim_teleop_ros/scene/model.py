"""A scene, ready for use. Lengths are in metres, and poses in the world."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from aim_teleop_ros.formats import Format, Metres
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, detail, meshes
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.score import Score
from aim_teleop_ros.scene.state import SceneState

TABLE = "table"


class Contact(StrEnum):
    """What a collider meets. A part with a hole is many wedges to a peg, a toothed one is many
    teeth to another, and each is one piece to all else, which is quicker and grips far better."""

    SOLID = "solid"
    PEG = "peg"
    BORE = "bore"
    ENVELOPE = "envelope"  # of a part with a bore
    TOOTH = "tooth"
    TIPS = "tips"  # the envelope of a part with teeth

    def meets(self, other: "Contact") -> bool:
        return other in _MEETS.get(self, ()) or self in _MEETS.get(other, ())

    @property
    def is_bulk(self) -> bool:
        """Whether it counts for the part's size and mass, and meets an arm."""
        return self not in (Contact.BORE, Contact.TOOTH)


_MEETS = {
    Contact.SOLID: (Contact.SOLID, Contact.PEG, Contact.ENVELOPE, Contact.TIPS),
    Contact.PEG: (Contact.PEG, Contact.BORE),
    Contact.ENVELOPE: (Contact.ENVELOPE, Contact.TIPS),
    Contact.TOOTH: (Contact.TOOTH,),
}


class Collider(NamedTuple):
    shape: Shape  # convex, in its body
    contact: Contact = Contact.SOLID


class Geometry(NamedTuple):
    visuals: tuple[Shape, ...]
    colliders: tuple[Collider, ...]


_Reach = Annotated[float, Meta(ge=0, le=2, description="metres, from 0 to 2")]


class Scatter(Format, frozen=True):
    """How far a seed may take a part from where the file has it."""

    x: _Reach = 0.0  # with `y`, the half axes of an ellipse
    y: _Reach = 0.0
    yaw: Annotated[float, Meta(ge=0, le=3.1416, description="radians, from 0 to 3.14")] = 0.0
    x_within: tuple[Metres, Metres] = (-10.0, 10.0)
    y_within: tuple[Metres, Metres] = (-10.0, 10.0)
    anywhere: bool = False  # within those two, evenly, in place of the ellipse
    room: _Reach = 0.0  # the radius of a circle about it, which no other part's may overlap


_Gain = Annotated[float, Meta(gt=0, le=1e7, description="a number above 0")]
_Gains = Annotated[tuple[_Gain, _Gain], Meta(description="a stiffness and a damping")]


class Drives(Format, frozen=True):
    """The robot's in this scene, where they are not our own."""

    arm: _Gains | None = None
    fingers: _Gains | None = None
    sags: bool = False  # gravity on the robot is not cancelled


@dataclass(frozen=True)
class Body:
    name: str
    pose: Pose  # for a part, that of seed 0
    visuals: tuple[Shape, ...]
    colliders: tuple[Collider, ...]
    friction: float
    mass: float = 0.0  # kg; 0 if it is fixed
    scatter: Scatter | None = None

    @cached_property
    def solids(self) -> tuple[Shape, ...]:
        """The convex shapes that make up its bulk."""
        return tuple(each.shape for each in self.colliders if each.contact.is_bulk)

    def solids_at(self, pose: Pose) -> list[Shape]:
        return [convex.placed(pose, shape) for shape in self.solids]

    @cached_property
    def coarse_solids(self) -> tuple[Shape, ...]:
        """The solids that the arms keep clear of. Each mesh has fewer pieces than in `solids`."""
        whole = (shape for shape in self.visuals if shape.kind == "mesh")
        pieces = (
            piece for shape in whole for piece in meshes.convex_pieces(shape, detail.AVOIDANCE)
        )
        return (*(shape for shape in self.solids if not shape.file), *pieces)

    @cached_property
    def radius(self) -> float:
        """Of a ball about its origin that holds it."""
        return 1.01 * float(np.linalg.norm(convex.corners(self.solids), axis=1).max())


@dataclass(frozen=True)
class Outline:
    """All that a planner needs of a part, whose pose it looks up by its name."""

    name: str
    solids: tuple[Shape, ...]  # convex, in the part
    fixed: bool
    mass: float = 0.0  # kg; 0 if it is fixed, or the mass is not known

    @cached_property
    def bounds(self) -> np.ndarray:
        return convex.bounds(self.solids)


@dataclass(frozen=True)
class Scene:
    name: str = "none"
    table: Body | None = None  # the profile's
    obstacles: tuple[Body, ...] = ()
    parts: tuple[Body, ...] = ()
    fixtures: tuple[Fixture, ...] = ()
    goals: tuple[Goal, ...] = ()
    alike: tuple[tuple[str, ...], ...] = ()  # groups of parts that may stand in for each other
    score: Score | None = None
    drives: Drives = field(default_factory=Drives)
    cameras: tuple[Camera, ...] = ()  # in place of the profile's

    @property
    def furniture(self) -> tuple[Body, ...]:
        """All that never moves, whatever the seed."""
        return (self.table, *self.obstacles) if self.table else self.obstacles

    @property
    def part_names(self) -> list[str]:
        return [part.name for part in self.parts]

    @property
    def obstacle_shapes(self) -> tuple[Shape, ...]:
        """Convex, and in the world: what the arms keep clear of, besides the table."""
        return tuple(
            convex.placed(each.pose, shape)
            for each in self.obstacles
            for shape in each.coarse_solids
        )

    @property
    def obstacle_names(self) -> tuple[str, ...]:
        """One for each of `obstacle_shapes`."""
        return tuple(each.name for each in self.obstacles for _ in each.coarse_solids)

    @property
    def outlines(self) -> tuple[Outline, ...]:
        return tuple(
            Outline(each.name, each.coarse_solids, not each.mass, each.mass) for each in self.parts
        )

    def frames(self, state: SceneState) -> SceneState:
        """Return `state` with the poses of the world, the table and the obstacles added."""
        return SceneState({"world": IDENTITY, **{b.name: b.pose for b in self.furniture}}) | state
