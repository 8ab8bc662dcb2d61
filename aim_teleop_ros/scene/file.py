"""The format of a scene file. docs/scenes.md explains each key."""

from typing import Annotated, Literal

from msgspec import Meta

from aim_teleop_ros.formats import Format, Metres, Point, Version
from aim_teleop_ros.robot.profile import Camera, Pixels, Placement
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.generators import Generated
from aim_teleop_ros.scene.model import Drives, Scatter
from aim_teleop_ros.scene.score import Score
from aim_teleop_ros.scene.variation import Variation

_NAME = r"^[A-Za-z][A-Za-z0-9_]{0,63}\Z"
Name = Annotated[str, Meta(pattern=_NAME, description="a name of letters, digits and _")]
Length = Annotated[float, Meta(ge=0.0005, le=10, description="metres, from 0.0005 to 10")]
_Share = Annotated[float, Meta(ge=0, le=1, description="0 to 1")]
_Colour = Annotated[
    tuple[_Share, ...],
    Meta(min_length=3, max_length=4, description="red, green and blue, and perhaps opacity"),
]
_Angle = Annotated[float, Meta(gt=0, le=3.1416, description="radians, to 3.14")]
_Position = Annotated[float, Meta(ge=-10, le=10, description="metres or radians, from -10 to 10")]
_Load = Annotated[float, Meta(ge=0, le=10_000, description="a number from 0 to 10,000")]
_Alike = Annotated[tuple[str, ...], Meta(max_length=6, description="a list of up to 6 parts")]


class ShapeEntry(Placement, frozen=True, kw_only=True):
    box: tuple[Length, Length, Length] | None = None
    cylinder: tuple[Length, Length] | None = None
    sphere: Length | None = None
    mesh: Annotated[str, Meta(description="a file's path, from the scene's folder")] | None = None
    generate: Generated | None = None
    scale: Annotated[float, Meta(gt=0, le=1000, description="a factor, such as 0.001")] = 1.0
    colour: _Colour | None = None
    fixture: Name | None = None


class ObstacleEntry(ShapeEntry, frozen=True, kw_only=True):
    name: Name
    shapes: tuple[ShapeEntry, ...] = ()
    friction: Annotated[float, Meta(ge=0, le=5, description="a coefficient, from 0 to 5")] = 0.6


class SpringEntry(Format, frozen=True):
    stiffness: _Load
    rest: _Position = 0.0


class JointEntry(Format, frozen=True):
    type: Annotated[Literal["prismatic", "revolute"], Meta(description="prismatic or revolute")]
    axis: Annotated[tuple[float, float, float], Meta(description="a direction such as [1, 0, 0]")]
    limits: Annotated[
        tuple[_Position, _Position] | None, Meta(description="two positions, such as [0, 0.1]")
    ] = None
    parent: Annotated[str, Meta(description="the name of a body")] = "world"
    point: Point = (0.0, 0.0, 0.0)
    start: _Position | None = None
    friction: _Load | None = None
    damping: _Load | None = None
    spring: SpringEntry | None = None


class PartEntry(ObstacleEntry, frozen=True, kw_only=True):
    mass: Annotated[float, Meta(ge=0.001, le=100, description="kg, from 0.001 to 100")] = 0.1
    fixed: bool = False
    joint: JointEntry | None = None
    urdf: Annotated[str, Meta(description="a file's path, from the scene's folder")] | None = None
    scatter: Scatter | None = None
    symmetry: Annotated[
        Annotated[int, Meta(ge=1, le=360)] | Literal["round"] | None,
        Meta(description="the number of equal steps in a turn about z, from 1 to 360, or round"),
    ] = None


class MatesEntry(Format, frozen=True):
    parts: Annotated[tuple[str, ...], Meta(min_length=1, description="a list of parts")]
    steps: Annotated[int, Meta(ge=1, le=200, description="steps in a turn, from 1 to 200")]
    within: _Angle
    ratio: Annotated[float, Meta(ge=-100, le=100, description="a number, such as -1")] = 1.0


class GoalEntry(Format, frozen=True):
    part: Annotated[str, Meta(description="the name of a part")]
    name: str = ""
    at: Point | None = None
    rests_on: str | None = None
    inside: str | None = None
    on_axis: tuple[str, ...] | None = None
    joint_at: _Position | None = None
    after: Annotated[str | tuple[str, ...], Meta(description="a goal's name, or a list")] = ()
    frame: str = "world"
    within: Length | None = None
    depth: tuple[Metres, Metres] = (0.0, 10.0)
    angle: _Angle | None = None
    tilt: _Angle | None = None
    mates: MatesEntry | None = None


class CameraEntry(Camera, frozen=True, kw_only=True):
    size: tuple[Pixels, Pixels] | None = None  # type: ignore[assignment]
    device: Annotated[
        str,
        Meta(
            pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,1000}\Z",
            description="the path of a webcam, such as /dev/video0, or of a video file",
        ),
    ] = ""


class SceneFile(Format, frozen=True):
    version: Version = 1
    table_top: Metres | None = None
    obstacles: tuple[ObstacleEntry, ...] = ()
    parts: tuple[PartEntry, ...] = ()
    fixtures: tuple[Fixture, ...] = ()
    goals: tuple[GoalEntry, ...] = ()
    alike: tuple[_Alike, ...] = ()
    score: Score | None = None
    drives: Drives = Drives()
    cameras: Annotated[
        tuple[CameraEntry, ...], Meta(max_length=8, description="a list of up to 8")
    ] = ()
    variation: Variation = Variation()
