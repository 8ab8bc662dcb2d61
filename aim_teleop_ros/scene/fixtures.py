"""Fixtures, which are the axes that `insert` mode can lock to, and the file that lists them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Point, Version
from aim_teleop_ros.geometry import Pose, quaternion, vector


class Fixture(Format, frozen=True):
    name: Annotated[str, Meta(min_length=1, description="a name such as pin_1")]
    frame: Annotated[str, Meta(min_length=1, description="a frame's name, such as base_link")]
    point: Point
    direction: tuple[float, float, float]  # either way along the axis

    @property
    def pose(self) -> Pose:
        """The fixture's pose in its `frame`, with z along the axis."""
        return Pose(self.point, quaternion.between(vector.Z, vector.unit(self.direction)))


class _File(Format, frozen=True):
    fixtures: tuple[Fixture, ...]
    version: Version = 1


def read_fixtures(path: str | Path) -> tuple[Fixture, ...]:
    """Return the fixtures in the file at `path`, or none if `path` is an empty string."""
    return checked(files.load(path, _File).fixtures, path) if path else ()


def checked(fixtures: Sequence[Fixture], source: str | Path) -> tuple[Fixture, ...]:
    names = set()
    for index, fixture in enumerate(fixtures):
        key = f"{source}: fixtures[{index}]"
        if vector.norm(fixture.direction) < 1e-6:
            raise TeleopError(f"{key}.direction is zero; expected one such as [0, 0, -1]")
        if fixture.name in names:
            raise TeleopError(f"{key}.name {fixture.name} is used twice; rename one")
        names.add(fixture.name)
    return tuple(fixtures)
