"""New episodes from old: each piece goes with its part to a new layout, and `travel` joins them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.demo.lockstep import LockStep
from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.collection import Cell, Collection, OpenCollection
from aim_teleop_ros.episodes.cutting import Carry, Piece, carries_in
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.episodes.take import read_take
from aim_teleop_ros.episodes.workers import on_every_core
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.geometry.pose import blended
from aim_teleop_ros.link.terms import Driver
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps

_SETTLING = 0.3  # s at the end


class Source(NamedTuple):
    path: Path
    task: str
    carries: Sequence[Carry]


class Attempt(NamedTuple):
    seed: int
    why_not: str  # empty if it met the goals
    heard: list[simulated.Heard]


def _follow(run: LockStep, arm: str, piece: Piece, regripped: Pose = IDENTITY) -> Steps:
    """`regripped` makes up for a part that lies otherwise in the fingers than it did."""
    context, points = run.context, piece.points
    hand, anchor = context.hands[arm], run.world.parts().get(piece.anchor, IDENTITY)
    yield from context.travel(arm, anchor @ points[0].tool @ regripped)
    for share in context.shares(len(points) / RATE):
        frame, between = divmod(share * (len(points) - 1), 1.0)
        point, following = points[int(frame)], points[min(int(frame) + 1, len(points) - 1)]
        hand.pose = anchor @ blended(point.tool, following.tool, between) @ regripped
        hand.mode = following.mode
        hand.set_grip(following.grip)
        yield context.packet()


def _steps(run: LockStep, carries: Sequence[Carry]) -> Steps:
    """One arm works at a time, and then goes home if the other is next."""
    context, robot = run.context, run.world.robot
    context.fields["inputs"] = {"driver": Driver.SCRIPT}
    yield from context.engage()
    for carry, following in itertools.zip_longest(carries, carries[1:]):
        yield from _follow(run, carry.arm, carry.pick)
        tool = robot.urdf.pose_of(robot.arms[carry.arm].tool, run.world.positions())
        part_from_tool = run.world.parts()[carry.part].inverse() @ tool
        yield from _follow(run, carry.arm, carry.place, carry.tool_from_part @ part_from_tool)
        if following and following.arm != carry.arm:
            yield from context.travel(carry.arm, robot.home_pose(carry.arm))
    yield from context.hold(_SETTLING)


def attempt(cell: Cell, sources: Sequence[Source], seed: int) -> Attempt:
    run = simulated.lock_step(cell, seed)
    heard = simulated.listen_to(run)
    try:
        run.run(_steps(run, sources[seed % len(sources)].carries))
    except TeleopError as error:
        return Attempt(seed, str(error) if isinstance(error, ScriptFailure) else "it diverged", [])
    why_not = simulated.unmet(run)
    return Attempt(seed, why_not, [] if why_not else heard)


def sources_in(collection: Collection) -> list[Source]:
    """The episodes that met every goal by carrying parts. Raises `TeleopError` if there is none."""
    (robot, scene), found = loaded(collection.cell), []
    for path in collection.episodes():
        if (notes := collection.notes(path)).succeeded:
            carries = carries_in(read_take(path, robot, scene), robot, scene)
            found += [Source(path, notes.task, carries)] * bool(carries)
    if not found:
        raise TeleopError(
            f"{collection.folder} has no episode that meets all of its scene's goals by carrying a "
            "part; record one"
        )
    return found


def multiply(
    collection: Collection,
    count: int,
    folder: Path,
    show: Callable[[float], object] = lambda _: None,
) -> Iterator[Attempt]:
    """Try the layouts of the seeds 1 to `count`, but for those that `folder` has already."""
    if folder.expanduser().resolve() == collection.folder.resolve():
        raise TeleopError("the new episodes need a folder of their own; name another with -o")
    sources, cell = sources_in(collection), collection.cell
    made = OpenCollection(folder, cell)
    try:
        done = {made.notes(each).seed for each in made.episodes()}
        seeds = [seed for seed in range(1, count + 1) if seed not in done]
        for tried, result in enumerate(on_every_core(partial(attempt, cell, sources), seeds), 1):
            if not result.why_not:
                source = sources[result.seed % len(sources)]
                details = {"robot": cell.robot, "scene": cell.scene, "made_from": source.path.name}
                recording = Recording(made, loaded(cell)[1], source.task, details)
                simulated.keep(recording, result.heard, result.seed)
            show(tried / len(seeds))
            yield result._replace(heard=[])
    finally:
        made.close()
