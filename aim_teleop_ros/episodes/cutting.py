"""Cutting a demonstration into pick-and-place segments, and refusing one that does anything else."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.modes import HAND_MODES, Mode
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.grasp import Grasp
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.solids import DOWN, Solids
from aim_teleop_ros.scene.state import SceneState

OPENS = 0.01  # of a grip, by which a release begins
_NEAR = 0.045  # m from where a part is gripped or let go, within which the motion is kept
_MOVED = 0.02  # m by which a part must move to count as carried or pushed
_TURNED = 0.2  # rad, the same
_FLICKER = round(0.25 * RATE)  # frames without a hold, across which it counts as one hold
_FALLS = round(1.5 * RATE)  # frames after its release, in which a part may move by itself
_LONGEST_PAUSE = round(0.2 * RATE)  # frames
_STILL = (1e-4, 1e-3, 1e-3)  # m, rad and of the grip, from one frame to the next


class CannotMultiply(TeleopError):
    """A demonstration does something that its picks and placements would not reproduce."""


class Point(NamedTuple):
    tool: Pose  # in the world
    grip: float
    mode: Mode


class Segment(NamedTuple):
    """An arm's motion near a grasp or a release, with one point for each frame."""

    anchor: str  # the part that the motion is relative to, or the world
    world_from_anchor: Pose  # in the demonstration
    points: list[Point]


class PickAndPlace(NamedTuple):
    """One part is picked up and put down by one arm."""

    arm: str
    part: str
    pick: Segment
    place: Segment
    tool_from_part: Pose  # as `place` begins
    released_at: Pose  # the part's pose in the world, just before the fingers are told to open
    meets_goal: bool = False  # whether the part is in its goal's place once it has settled


class _Hold(NamedTuple):
    arm: str
    part: str
    first: int  # frames
    last: int


def pick_and_place_segments(episode: EpisodeData, robot: Robot, scene: Scene) -> list[PickAndPlace]:
    """Return the demonstration's segments, in the order in which their parts were put down.

    A grasp that moves nothing is left out, and so is one from which the part slips. Raises
    `CannotMultiply` if the demonstration pushes a part, holds one with two arms, or moves none.
    """
    if not episode.parts[0]:
        raise CannotMultiply("it has no poses of the parts")
    holds = sorted(_holds(episode, robot, scene), key=lambda each: each.last)
    _refuse_shared(holds)
    points = {arm: _points(episode, robot, arm) for arm in {each.arm for each in holds}}
    moving = (each for each in holds if _has_moved(episode, each))
    kept = [each for each in moving if _is_let_go(episode, robot, each)]
    standings = task.judge(scene, episode.parts[-1])
    cast = {goal.part: each.part for goal, each in zip(scene.goals, standings, strict=True)}
    goals = {cast[goal.part]: goal for goal in reversed(scene.goals)}
    transfers = []
    for hold in kept:
        is_last = not any(each.part == hold.part and each.last > hold.last for each in kept)
        poses = episode.parts[hold.last]
        settled = task.judge(scene, episode.parts[min(hold.last + _FALLS, len(episode) - 1)])
        is_placed = any(each.part == hold.part and each.verdict.met for each in settled)
        goal = goals.get(hold.part) if is_last or is_placed else None
        anchor = _goal_anchor(goal, cast, hold, poses) if goal else _beneath(scene, hold, poses)
        anchor = anchor if anchor in poses else WORLD
        if goal and is_last:
            _refuse_push_after(episode, hold, anchor)
        own = [each for each in holds if each.arm == hold.arm]
        transfer = _transfer(episode, robot, scene, points[hold.arm], hold, own, anchor)
        transfers.append(transfer._replace(meets_goal=is_placed))
    carried = {each.part for each in transfers}
    for before, after in zip(task.judge(scene, episode.parts[0]), standings, strict=True):
        goal = goals[after.part]
        involved = {after.part, *(cast.get(each, each) for each in goal.condition.bodies)}
        if not before.verdict.met and carried.isdisjoint(involved):
            raise CannotMultiply(f"{after.part} is pushed or dropped into place, not carried there")
    return transfers


def _holds(episode: EpisodeData, robot: Robot, scene: Scene) -> Iterator[_Hold]:
    loose = [each for each in scene.outlines if not each.fixed]
    for arm_id in robot.arms:
        grasp, frames = Grasp(robot, arm_id, loose), {each.name: list[int]() for each in loose}
        for frame, poses in enumerate(episode.parts):
            grasp.update(frame / RATE, episode.measured_at(frame), {n: poses[n] for n in frames})
            for name in grasp.held:
                frames[name].append(frame)
        for name, held in frames.items():
            for run in np.split(held, np.flatnonzero(np.diff(held) > _FLICKER) + 1) if held else ():
                yield _Hold(arm_id, name, int(run[0]), int(run[-1]))


def _refuse_shared(holds: list[_Hold]) -> None:
    for first, second in itertools.combinations(holds, 2):
        if second.first > first.last:
            continue
        when = f"at {max(first.first, second.first) / RATE:.1f} s"
        if first.part == second.part:
            how = "in a handover or a two-handed carry"
            raise CannotMultiply(f"both arms hold {first.part} {when}, {how}")
        if first.arm == second.arm:
            raise CannotMultiply(f"one hand holds {first.part} and {second.part} {when}")


def _refuse_push_after(episode: EpisodeData, hold: _Hold, anchor: str) -> None:
    settled = min(hold.last + _FALLS, len(episode) - 1)
    then, finally_ = (
        poses.get(anchor, IDENTITY).inverse() @ poses[hold.part]
        for poses in (episode.parts[settled], episode.parts[-1])
    )
    if (distance := then.distance_to(finally_)) > _MOVED:
        raise CannotMultiply(
            f"{hold.part} is pushed {1e3 * distance:.0f} mm after it is put down at "
            f"{hold.last / RATE:.1f} s"
        )


def _has_moved(episode: EpisodeData, hold: _Hold) -> bool:
    start, *later = (poses[hold.part] for poses in episode.parts[hold.first : hold.last + 1])
    return any(start.distance_to(each) > _MOVED or start.angle_to(each) > _TURNED for each in later)


def _is_let_go(episode: EpisodeData, robot: Robot, hold: _Hold) -> bool:
    """Return whether the fingers opened to end the hold. They close if the part slips out."""
    gripper = robot.arms[hold.arm].gripper
    assert gripper is not None
    positions = episode.joints[gripper.joints[0]][hold.last : hold.last + _FLICKER + 1].tolist()
    return gripper.grip(positions[-1]) >= gripper.grip(positions[0]) - 0.01


def _goal_anchor(goal: Goal, cast: dict[str, str], hold: _Hold, poses: SceneState) -> str:
    """Return the body that the goal puts the part on or into. Of several, it is the nearest."""
    bodies = (cast.get(each, each) for each in goal.condition.bodies)
    return min(bodies, key=lambda name: poses.get(name, IDENTITY).distance_to(poses[hold.part]))


def _beneath(scene: Scene, hold: _Hold, poses: SceneState) -> str:
    """Return the part that the held one is put down on, or else the world."""
    drops = {
        each.name: Solids(each.solids).first_hit(poses[each.name], poses[hold.part].p, DOWN)
        for each in scene.parts
        if each.name != hold.part
    }
    return min([(np.inf, ""), *((drop, name) for name, drop in drops.items())])[1] or WORLD


def _points(episode: EpisodeData, robot: Robot, arm_id: str) -> list[Point]:
    arm, index = robot.arms[arm_id], list(robot.arms).index(arm_id)
    assert arm.gripper is not None
    points, mode = [], Mode.FREE
    for frame, modes in enumerate(episode.modes):
        if modes[index]:  # A pause changes no mode.
            mode = Mode(modes[index]) if modes[index] in HAND_MODES else Mode.FREE
        asked = episode.asked_at(frame)
        grip = arm.gripper.grip(asked[arm.gripper.joints[0]])
        points.append(Point(robot.urdf.pose_of(arm.tool, asked), grip, mode))
    return points


def _transfer(
    episode: EpisodeData,
    robot: Robot,
    scene: Scene,
    points: list[Point],
    hold: _Hold,
    own: list[_Hold],
    anchor: str,
) -> PickAndPlace:
    """Cut out the pick and the placement of one `hold`. `own` lists all of that arm's holds."""
    before = max((each.last + _FLICKER for each in own if each.last < hold.first), default=0)
    after = min((each.first - 1 for each in own if each.first > hold.last), default=len(points) - 1)
    near, lifted = _around(points, hold.first, before, hold.last, _NEAR)
    part = scene.parts[scene.part_names.index(hold.part)]
    solids = part.solids_at(episode.parts[hold.last][hold.part])
    height = float(np.ptp(convex.corners(solids)[:, 2]))  # A long part must start outside its hole.
    over, gone = _around(points, hold.last, lifted, after, max(_NEAR, height))
    opens = (n for n in range(over, hold.last) if points[n + 1].grip > points[over].grip + OPENS)
    poses = episode.parts[over]
    tool = robot.urdf.pose_of(robot.arms[hold.arm].tool, episode.measured_at(over))
    picked_at = episode.parts[near][hold.part]
    pick = Segment(hold.part, picked_at, _without_waits(points[near : lifted + 1]))
    place = Segment(anchor, poses.get(anchor, IDENTITY), _without_waits(points[over : gone + 1]))
    tool_from_part = tool.inverse() @ poses[hold.part]
    released_at = episode.parts[next(opens, hold.last)][hold.part]
    return PickAndPlace(hold.arm, hold.part, pick, place, tool_from_part, released_at)


def _around(points: list[Point], at: int, first: int, last: int, reach: float) -> tuple[int, int]:
    """Return the frames at which the tool comes within `reach` of its place in frame `at`, and leaves."""
    start = end = at
    while start > first and points[start].tool.distance_to(points[at].tool) < reach:
        start -= 1
    while end < last and points[end].tool.distance_to(points[at].tool) < reach:
        end += 1
    return start, end


def _is_still(a: Point, b: Point) -> bool:
    changes = a.tool.distance_to(b.tool), a.tool.angle_to(b.tool), abs(a.grip - b.grip)
    return a.mode == b.mode and all(x < most for x, most in zip(changes, _STILL, strict=True))


def _without_waits(points: list[Point]) -> list[Point]:
    """Return `points` with the demonstrator's pauses shortened."""
    kept, waited = points[:1], 0
    for before, point in itertools.pairwise(points):
        waited = waited + 1 if _is_still(before, point) else 0
        kept += [point] * (waited <= _LONGEST_PAUSE)
    return kept
