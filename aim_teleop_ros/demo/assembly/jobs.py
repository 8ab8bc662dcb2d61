"""Chooses the next job from the parts' poses alone, so that assembly can resume from any state."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aim_teleop_ros.demo.assembly.gearbox import PLANET, Gearbox, Role, yaw_of
from aim_teleop_ros.demo.assembly.lanes import SIDES
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.goals import Goal, OnAxis
from aim_teleop_ros.scene.state import SceneState

_TAKEN = 0.03  # m; a pin with a part this near has no room for another
_TOOTH, _IN_STEP = math.radians(30), math.radians(1.5)
_ROOM = 0.025  # m between a part that is set aside and any other, for a finger
# Places on the left to set a part down, nearest to the middle of the arm's reach first.
_SPOTS = sorted(
    ((x / 100, y / 100) for x in range(50, 71, 2) for y in range(14, 49, 2)),
    key=lambda spot: math.dist(spot, (0.58, 0.22)),
)


class Job(NamedTuple):
    part: str
    goal: Goal
    role: Role
    why: str  # why the goal is not met
    is_in_the_way: bool  # the part is on the carrier too early, and must be removed
    is_due: bool  # every earlier part is seated

    @property
    def step(self) -> float:
        """The rotation, in radians, after which the part fits again."""
        return self.goal.mates.step if self.goal.mates else _TOOTH


def jobs(gearbox: Gearbox, parts: SceneState, realign: bool = False) -> list[Job]:
    """Return the remaining jobs, most urgent first.

    With `realign`, a seated planet that is misaligned with the carrier is redone, unless the sun is
    in.
    """
    carrier, standings = parts[gearbox.carrier], task.judge(gearbox.scene, parts)
    left, realign = [], realign and not standings[3].verdict.met
    for (goal, role), (_, name, verdict, _) in zip(gearbox.goals, standings, strict=True):
        turned = abs(math.remainder(yaw_of(parts[name]) - yaw_of(carrier), _TOOTH)) > _IN_STEP
        is_done = verdict.met and not (realign and role is PLANET and turned)
        is_on = math.dist(parts[name].p[:2], carrier.p[:2]) < gearbox.radius(gearbox.carrier)
        left.append((Job(name, goal, role, verdict.words, is_on, True), is_done))
    stage = min((job.role.stage for job, is_done in left if not is_done), default=math.inf)
    later = [job._replace(is_due=False) for job, _ in left if job.role.stage > stage]
    blocking = [job for job in reversed(later) if job.is_in_the_way]
    due = [
        job._replace(is_in_the_way=False, is_due=not blocking)
        for job, is_done in left
        if job.role.stage == stage and not is_done
    ]
    return blocking[:1] or [*due, *later]


def seat(gearbox: Gearbox, job: Job, parts: SceneState, arm: str) -> Pose:
    """Return the part's destination: its axis at the carrier's base, and the yaw at which it meshes."""
    carrier, axes, mates = parts[gearbox.carrier], job.goal.condition, job.goal.mates
    assert isinstance(axes, OnAxis)
    points = [carrier.apply((*each.point[:2], 0.0)) for each in axes.fixtures]
    others = [pose.p[:2] for name, pose in parts.items() if name != job.part]
    point = max(
        points,
        key=lambda p: (all(math.dist(p[:2], at) > _TAKEN for at in others), SIDES[arm] * p[1]),
    )
    if mates is None:
        return Pose(point, carrier.wxyz)
    standings = zip(gearbox.scene.goals, task.judge(gearbox.scene, parts), strict=True)
    assigned = {goal.part: standing.part for goal, standing in standings}
    theirs = [parts[assigned[name]] for name in mates.parts]
    if job.role.is_flat:  # It is inserted into its mate, which may have shifted.
        point = (*theirs[0].p[:2], point[2])
    yaws = [mates.ratio * (yaw_of(each) - yaw_of(carrier)) for each in theirs]
    near = [yaws[0] + math.remainder(each - yaws[0], mates.step) for each in yaws]
    yaw = math.remainder(sum(near) / len(near), mates.step)
    return Pose(point, carrier.wxyz) @ Pose(wxyz=(math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)))


def free_spots(gearbox: Gearbox, name: str, parts: SceneState, arm: str) -> Iterator[vector.Vector]:
    """Yield the places on `arm`'s side of the table that have room for the part `name`."""
    radii = {each: gearbox.radius(each) for each in parts}
    radii[gearbox.carrier] = max(radii.values())  # to leave room for the largest part
    for x, y in _SPOTS:
        at = (x, SIDES[arm] * y)
        gaps = (math.dist(at, pose.p[:2]) - radii[n] for n, pose in parts.items() if n != name)
        if min(gaps) > radii[name] + _ROOM:
            yield (*at, parts[gearbox.carrier].p[2])
