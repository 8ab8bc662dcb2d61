"""Chooses the fixture whose axis a mode such as `insert` locks to."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.modes import CAPTURE_RADIUS
from aim_teleop_ros.scene.fixtures import Fixture

CAPTURE_LENGTH = 0.15  # m along the axis
CAPTURE_ANGLE = math.radians(20)


def offset_from_axis(world_from_fixture: Pose, tool: Pose) -> float:
    """Return the distance in metres from the tool point to the fixture's axis."""
    return math.hypot(*world_from_fixture.inverse().apply(tool.p)[:2])


def locate(fixture: Fixture, frames: Frames) -> Pose | None:
    """Return `world_from_fixture`, or None if its frame is unknown, stale or moved by an arm."""
    try:
        if frames.moved_by_arm(fixture.frame):
            return None
        return frames.world_from(fixture.frame) @ fixture.pose
    except Refusal:
        return None


class Lock(NamedTuple):
    fixture: Fixture
    world_from_fixture: Pose


def capture(fixtures: Iterable[Fixture], frames: Frames, tool: Pose) -> Lock | None:
    """Return the nearest of `fixtures` that `tool` is close enough to lock to, if there is one."""
    near = []
    for fixture in fixtures:
        pose = locate(fixture, frames)
        if pose is not None:
            offset, along = offset_from_axis(pose, tool), abs(pose.inverse().apply(tool.p)[2])
            aligned = abs(vector.dot(pose.z_axis, tool.z_axis)) >= math.cos(CAPTURE_ANGLE)
            if offset <= CAPTURE_RADIUS and along <= CAPTURE_LENGTH and aligned:
                near.append((offset, Lock(fixture, pose)))
    return min(near, key=lambda each: each[0])[1] if near else None
