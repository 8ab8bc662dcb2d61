"""The format of a robot profile: a small YAML file beside a URDF."""

from typing import Annotated

from msgspec import Meta, field

from aim_teleop_ros.formats import Format, Metres, Point, Radians, Version
from aim_teleop_ros.geometry import Pose, angles


class Placement(Format, frozen=True):
    xyz: Point = (0.0, 0.0, 0.0)
    rpy: tuple[Radians, Radians, Radians] = (0.0, 0.0, 0.0)

    @property
    def pose(self) -> Pose:
        return Pose(self.xyz, angles.from_rpy(*self.rpy))


class Frame(Placement, frozen=True, kw_only=True):
    parent: Annotated[str, Meta(description="the name of a link")]


Pixels = Annotated[int, Meta(ge=16, le=1920, multiple_of=2, description="even pixels, 16 to 1920")]


class Camera(Placement, frozen=True, kw_only=True):
    """A camera, which looks along its x axis with its z axis up in the picture."""

    name: Annotated[
        str, Meta(pattern=r"^[A-Za-z](_?[A-Za-z0-9]){0,31}\Z", description="letters, digits and _")
    ]
    frame: Annotated[str, Meta(description="the name of a link, or world")] = "world"
    size: tuple[Pixels, Pixels] = (320, 240)
    fov: Annotated[float, Meta(ge=0.1, le=2.8, description="radians across, 0.1 to 2.8")] = 1.92


Cameras = Annotated[tuple[Camera, ...], Meta(max_length=8, description="a list of up to 8")]


class Gripper(Format, frozen=True):
    joints: Annotated[tuple[str, ...], Meta(min_length=1, description="the driven joints' names")]
    closed: Annotated[float, Meta(description="the joints' position when closed")]
    open: Annotated[float, Meta(description="the joints' position when open")]
    speed: Annotated[float, Meta(gt=0, le=20, description="m/s or rad/s, up to 20")] | None = None

    def position(self, grip: float) -> float:
        return self.closed + (self.open - self.closed) * grip

    def grip(self, position: float) -> float:
        return min(1.0, max(0.0, (position - self.closed) / (self.open - self.closed)))


class Arm(Format, frozen=True):
    joints: Annotated[tuple[str, ...], Meta(description="5 to 7 joint names, from base to tool")]
    tool: Annotated[str, Meta(description="the name of the tool's link or frame")]
    gripper: Gripper | None = None


_Range = tuple[Metres, Metres]


class Bound(Format, frozen=True):
    """Keeps a point of the `torso` frame within ranges along the axes of the URDF's root link."""

    point: Point = (0.0, 0.0, 0.0)
    x: _Range | None = None
    y: _Range | None = None
    z: _Range | None = None


class Torso(Format, frozen=True):
    """The joints that carry the arms, such as a waist or a lift. The speeds are the `torso` frame's."""

    joints: Annotated[
        tuple[str, ...],
        Meta(min_length=1, max_length=7, description="1 to 7 joint names, from base to arms"),
    ]
    linear_speed: Annotated[float, Meta(ge=0.01, le=1, description="m/s, from 0.01 to 1")] = 0.2
    angular_speed: Annotated[float, Meta(ge=0.05, le=2, description="rad/s, from 0.05 to 2")] = 0.5
    envelope: Annotated[tuple[Bound, ...], Meta(max_length=8, description="a list of up to 8")] = ()


class Coupling(Format, frozen=True):
    """Makes a joint follow another, as a URDF's <mimic> does."""

    joint: Annotated[str, Meta(description="the name of the joint that it follows")]
    multiplier: float = 1.0
    offset: float = 0.0


class Capsule(Format, frozen=True):
    link: str
    start: Point
    end: Point
    radius: Annotated[float, Meta(gt=0, le=1, description="metres, above 0 and up to 1")]
    # Kept from the table and from obstacles. Fingers need less, to reach what lies on them.
    clearance: Annotated[float, Meta(ge=0.002, le=0.01, description="metres, 0.002 to 0.01")] = 0.01
    # If false, it is kept from the table, obstacles and parts, but not from the robot itself.
    self_collision: bool = True


class Table(Format, frozen=True):
    """A level slab in `world`."""

    top: Metres
    x: tuple[Metres, Metres]
    y: tuple[Metres, Metres]
    thickness: Annotated[float, Meta(gt=0, le=2, description="metres, above 0 and up to 2")] = 0.04

    @property
    def centre(self) -> tuple[float, float, float]:
        return (sum(self.x) / 2, sum(self.y) / 2, self.top - self.thickness / 2)

    @property
    def size(self) -> tuple[float, float, float]:
        return (abs(self.x[1] - self.x[0]), abs(self.y[1] - self.y[0]), self.thickness)


class Limits(Format, frozen=True):
    joint_speed: Annotated[float, Meta(ge=0.05, le=10, description="rad/s, from 0.05 to 10")] = 3.0
    joint_acceleration: Annotated[
        float, Meta(ge=1, le=200, description="rad/s^2, from 1 to 200")
    ] = 30.0


class Profile(Format, frozen=True):
    urdf: Annotated[str, Meta(description="a URDF or xacro file, relative to the profile")]
    arms: Annotated[dict[str, Arm], Meta(description="L, R or both")]
    version: Version = 1
    torso: Torso | None = None
    xacro_args: dict[str, str | bool | int | float] = field(default_factory=dict)
    placement: Placement = Placement()
    frames: dict[str, Frame] = field(default_factory=dict)
    mimics: dict[str, Coupling] = field(default_factory=dict)
    home: dict[str, float] = field(default_factory=dict)
    limits: Limits = Limits()
    capsules: tuple[Capsule, ...] = ()
    table: Table | None = None
    cameras: Cameras = ()
    scene: Annotated[str, Meta(min_length=1, description="a scene's name or path")] = "none"
