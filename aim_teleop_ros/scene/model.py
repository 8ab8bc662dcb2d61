"""The data types of a loaded scene. Lengths are in metres, and poses are in the world frame."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from aim_teleop_ros.formats import Format, Metres
from aim_teleop_ros.geometry import IDENTITY, Pose, Vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, detail, meshes
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.devices import Device
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.joints import PartJoint
from aim_teleop_ros.scene.score import Score
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.symmetry import Symmetry
from aim_teleop_ros.scene.variation import Variation

TABLE = "table"


class Contact(StrEnum):
    """A collider's collision class, which decides which other colliders it can touch.

    A peg touches a bore's individual wedges, and a tooth touches other teeth. Everything else
    touches one convex envelope around the part, which simulates faster and gives a steadier grasp.
    """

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
        """Whether such a collider counts toward the part's size and mass, and collides with an arm."""
        return self not in (Contact.BORE, Contact.TOOTH)


_MEETS = {
    Contact.SOLID: (Contact.SOLID, Contact.PEG, Contact.ENVELOPE, Contact.TIPS),
    Contact.PEG: (Contact.PEG, Contact.BORE),
    Contact.ENVELOPE: (Contact.ENVELOPE, Contact.TIPS),
    Contact.TOOTH: (Contact.TOOTH,),
}


class Collider(NamedTuple):
    shape: Shape  # convex, in the body's frame
    contact: Contact = Contact.SOLID


class Geometry(NamedTuple):
    visuals: tuple[Shape, ...]
    colliders: tuple[Collider, ...]


_Reach = Annotated[float, Meta(ge=0, le=2, description="metres, from 0 to 2")]


class Scatter(Format, frozen=True):
    """The range over which a random seed may move a part from its pose in the file."""

    x: _Reach = 0.0  # with `y`, the half axes of an ellipse
    y: _Reach = 0.0
    yaw: Annotated[float, Meta(ge=0, le=3.1416, description="radians, from 0 to 3.14")] = 0.0
    x_within: tuple[Metres, Metres] = (-10.0, 10.0)
    y_within: tuple[Metres, Metres] = (-10.0, 10.0)
    anywhere: bool = False  # sample uniformly within those two ranges, instead of in the ellipse
    room: _Reach = 0.0  # m; the radius of a circle that other parts' circles may not overlap
    follows: str = ""  # a part with which this one is moved first, as a cup is with its tray


_Gain = Annotated[float, Meta(gt=0, le=1e7, description="a number above 0")]
_Gains = Annotated[tuple[_Gain, _Gain], Meta(description="a stiffness and a damping")]


class Drives(Format, frozen=True):
    """The drive gains that a scene sets for the simulated robot, in place of the defaults."""

    arm: _Gains | None = None
    fingers: _Gains | None = None
    sags: bool = False  # gravity on the robot is not cancelled
    torso_pinned: bool = False  # the torso stays at home, whatever it is commanded


@dataclass(frozen=True)
class Body:
    name: str
    pose: Pose  # for a part, this is its pose with seed 0
    visuals: tuple[Shape, ...]
    colliders: tuple[Collider, ...]
    friction: float
    mass: float = 0.0  # kg; 0 if it is fixed
    scatter: Scatter | None = None
    joint: PartJoint | None = None
    symmetry: Symmetry = field(default_factory=Symmetry)
    meshes: tuple[Shape, ...] = ()  # the whole meshes that some of the colliders were cut from

    @property
    def is_loose(self) -> bool:
        """Whether the body can be carried away, since it is neither fixed nor on a joint."""
        return bool(self.mass) and self.joint is None

    @cached_property
    def solids(self) -> tuple[Shape, ...]:
        """The convex shapes that make up the body's volume."""
        return tuple(each.shape for each in self.colliders if each.contact.is_bulk)

    def solids_at(self, pose: Pose) -> list[Shape]:
        return [convex.placed(pose, shape) for shape in self.solids]

    @cached_property
    def coarse_solids(self) -> tuple[Shape, ...]:
        """The solids that the arms keep clear of. Each mesh has fewer pieces than in `solids`."""
        pieces = (p for mesh in self.meshes for p in meshes.convex_pieces(mesh, detail.AVOIDANCE))
        return (*(shape for shape in self.solids if not shape.file), *pieces)

    @cached_property
    def radius(self) -> float:
        """The radius of a sphere about the body's origin that encloses it."""
        return 1.01 * float(np.linalg.norm(convex.corners(self.solids), axis=1).max())


@dataclass(frozen=True)
class Outline:
    """A part's shape and mass, for the planner, which looks up the part's pose by its name."""

    name: str
    solids: tuple[Shape, ...]  # convex, in the part's frame
    fixed: bool  # whether it cannot be carried away, which is also true of a part on a joint
    mass: float = 0.0  # kg; 0 if it cannot move, or the mass is not known
    joint: PartJoint | None = None

    @cached_property
    def bounds(self) -> np.ndarray:
        return convex.bounds(self.solids)

    @cached_property
    def centre(self) -> Vector:
        x, y, z = self.bounds.mean(axis=0).tolist()
        return x, y, z

    @cached_property
    def corners(self) -> np.ndarray:
        return convex.corners(self.solids)

    @cached_property
    def solid_bounds(self) -> np.ndarray:
        return np.array([convex.bounds([each]) for each in self.solids])

    @cached_property
    def radius(self) -> float:
        """The radius of a sphere about the part's origin that encloses it."""
        return float(np.linalg.norm(np.abs(self.bounds).max(axis=0)))


@dataclass(frozen=True)
class Scene:
    name: str = "none"
    table: Body | None = None  # from the robot's profile
    obstacles: tuple[Body, ...] = ()
    parts: tuple[Body, ...] = ()
    fixtures: tuple[Fixture, ...] = ()
    goals: tuple[Goal, ...] = ()
    alike: tuple[tuple[str, ...], ...] = ()  # groups of parts that may stand in for each other
    score: Score | None = None
    drives: Drives = field(default_factory=Drives)
    cameras: tuple[Camera, ...] = ()  # these replace the profile's cameras
    devices: tuple[Device, ...] = ()  # of those cameras that name one
    mounts: tuple[Body, ...] = ()  # shapeless frames that seeds move, and that joints are fixed to
    apart: frozenset[frozenset[str]] = frozenset()  # the pairs of bodies that never collide
    variation: Variation = field(default_factory=Variation)

    @property
    def furniture(self) -> tuple[Body, ...]:
        """The table and the obstacles, which never move."""
        return (self.table, *self.obstacles) if self.table else self.obstacles

    @property
    def part_names(self) -> list[str]:
        """The names of the frames in a `SceneState`: the parts, and then the mounts."""
        return [each.name for each in (*self.parts, *self.mounts)]

    @cached_property
    def bodies(self) -> dict[str, Body]:
        return {each.name: each for each in (*self.furniture, *self.parts, *self.mounts)}

    @cached_property
    def joints(self) -> dict[str, PartJoint]:
        """The joint of each part that has one."""
        return {part.name: part.joint for part in self.parts if part.joint}

    @property
    def has_mates(self) -> bool:
        """Whether any goal needs a part to mesh with others, as a gear does."""
        return any(goal.mates for goal in self.goals)

    def base_of(self, name: str) -> str:
        """Return the first body, going from the body `name` through its parents, that has no parent."""
        joint = self.joints.get(name)
        return self.base_of(joint.parent) if joint and joint.parent in self.bodies else name

    @property
    def obstacle_shapes(self) -> tuple[Shape, ...]:
        """The obstacles' convex shapes in the world frame. The table is not included."""
        return tuple(convex.placed(b.pose, s) for b in self.obstacles for s in b.coarse_solids)

    @property
    def obstacle_names(self) -> tuple[str, ...]:
        """The name of the obstacle for each entry in `obstacle_shapes`."""
        return tuple(each.name for each in self.obstacles for _ in each.coarse_solids)

    @property
    def outlines(self) -> tuple[Outline, ...]:
        return tuple(
            Outline(p.name, p.coarse_solids, not p.is_loose, p.mass, p.joint) for p in self.parts
        )

    @property
    def movable_outlines(self) -> list[Outline]:
        return [each for each in self.outlines if each.mass]

    def frames(self, state: SceneState) -> SceneState:
        """Return `state` with the poses of the world and the furniture, and the joints' positions."""
        poses = {"world": IDENTITY, **{b.name: b.pose for b in self.furniture}, **state}
        joints = {
            name: joint.position(poses[joint.parent], poses[name])
            for name, joint in self.joints.items()
            if name in poses and joint.parent in poses
        }
        return SceneState(poses, joints)
