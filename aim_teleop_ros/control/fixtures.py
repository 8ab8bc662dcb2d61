"""The choice among the axes that `insert` can lock to."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from aim_teleop_ros.control.frames import Frames
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.link.wire import Refusal
from aim_teleop_ros.scene.fixtures import Fixture

CAPTURE_RADIUS = 0.02  # m from the axis
CAPTURE_LENGTH = 0.15  # m along it
CAPTURE_ANGLE = math.radians(20)
# A moving part is taken to be carried when its origin is this near the tool and the gripper is shut.
CARRIED_WITHIN = 0.03  # m
CARRIED_GRIP = 0.9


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
