"""Axes that `insert` can lock to, and the choice among them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta

from aim_teleop_ros import files
from aim_teleop_ros.control.frames import Frames
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Point, Version
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.link.wire import Refusal

CAPTURE_RADIUS = 0.02  # m from the axis
CAPTURE_LENGTH = 0.15  # m along it
CAPTURE_ANGLE = math.radians(20)
# A moving part is taken to be carried when its origin is this near the tool and the gripper is shut.
CARRIED_WITHIN = 0.03  # m
CARRIED_GRIP = 0.9


class Fixture(Format, frozen=True):
    name: Annotated[str, Meta(min_length=1, description="a name such as pin_1")]
    frame: Annotated[str, Meta(min_length=1, description="a frame's name, such as base_link")]
    point: Point
    direction: tuple[float, float, float]  # either way along the axis

    @property
    def pose(self) -> Pose:
        """In its frame, with z along the axis."""
        return Pose(self.point, quaternion.between(vector.Z, vector.unit(self.direction)))


class _File(Format, frozen=True):
    fixtures: tuple[Fixture, ...]
    version: Version = 1


def read_fixtures(path: str | Path) -> tuple[Fixture, ...]:
    """The fixtures in the file at `path`; none if it is empty."""
    fixtures = files.load(path, _File).fixtures if path else ()
    for index, fixture in enumerate(fixtures):
        if vector.norm(fixture.direction) < 1e-6:
            raise TeleopError(
                f"{path}: fixtures[{index}].direction is zero; expected one such as [0, 0, -1]"
            )
        if any(fixture.name == earlier.name for earlier in fixtures[:index]):
            raise TeleopError(
                f"{path}: fixtures[{index}].name {fixture.name} is used twice; rename one"
            )
    return fixtures


def offset_from_axis(world_from_fixture: Pose, tool: Pose) -> float:
    """Metres from the tool point to the fixture's axis."""
    return math.hypot(*world_from_fixture.inverse().apply(tool.p)[:2])


def locate(fixture: Fixture, frames: Frames, tool: Pose, grip: float) -> Pose | None:
    """`world_from_fixture`; None if its frame is unknown, stale, or on the part being carried."""
    try:
        part = frames.world_from(fixture.frame)
        moves = frames.attachment(fixture.frame).stamp > 0.0
        if moves and grip < CARRIED_GRIP and part.distance_to(tool) < CARRIED_WITHIN:
            return None
        return None if frames.moved_by_arm(fixture.frame) else part @ fixture.pose
    except Refusal:
        return None


class Lock(NamedTuple):
    fixture: Fixture
    world_from_fixture: Pose


def capture(fixtures: Iterable[Fixture], frames: Frames, tool: Pose, grip: float) -> Lock | None:
    """The fixture whose axis is nearest, of those that the tool is close enough to lock to."""
    near = []
    for fixture in fixtures:
        pose = locate(fixture, frames, tool, grip)
        if pose is not None:
            offset, along = offset_from_axis(pose, tool), abs(pose.inverse().apply(tool.p)[2])
            aligned = abs(vector.dot(pose.z_axis, tool.z_axis)) >= math.cos(CAPTURE_ANGLE)
            if offset <= CAPTURE_RADIUS and along <= CAPTURE_LENGTH and aligned:
                near.append((offset, Lock(fixture, pose)))
    return min(near, key=lambda each: each[0])[1] if near else None
