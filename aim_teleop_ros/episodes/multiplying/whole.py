"""Making a collection of new episodes from demonstrations, one for each layout that succeeds."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.cluster import check_scheduler
from aim_teleop_ros.episodes.collection import INDEX, Collection, OpenCollection
from aim_teleop_ros.episodes.data import read_edited
from aim_teleop_ros.episodes.multiplying.attempts import Attempt, attempt
from aim_teleop_ros.episodes.multiplying.cutting import CannotMultiply, cut
from aim_teleop_ros.episodes.multiplying.segments import Segment
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.model import Scene


class Source(NamedTuple):
    """A demonstration that can be multiplied."""

    name: str
    digest: str  # of its motion
    task: str
    segments: Sequence[Segment]
    drove_torso: bool


@dataclass
class Report:
    """The outcome for each demonstration and each layout."""

    refused: list[str] = field(default_factory=list)  # each demonstration left out, and why
    made: list[int] = field(default_factory=list)  # the seeds of this run's new episodes
    found: list[int] = field(default_factory=list)  # those that the folder already had
    failures: dict[int, str] = field(default_factory=dict)  # why each other seed failed


def multiply(
    collection: Collection,
    count: int,
    folder: Path,
    show: Callable[[float], object] = lambda _: None,
    first_seed: int = 1,
    cluster: str = "",
) -> Report:
    """Try the layouts of `count` seeds from `first_seed` on, and keep each success in `folder`.

    Args:
        collection: The demonstrations.
        count: The number of layouts. A layout that already has a success in `folder` is skipped.
        folder: A new folder, or one that was multiplied from the same demonstrations.
        show: Called with the fraction of the work that is done.
        first_seed: The first layout's seed.
        cluster: The address of a Dask scheduler. Without it, the work is done on this machine.

    Raises:
        TeleopError: No demonstration can be multiplied, no layout would differ, or `folder` has
            episodes from elsewhere. Nothing has then been written.
    """
    if folder.expanduser().resolve() == collection.folder.resolve():
        raise TeleopError("the new episodes need a folder of their own; name another with -o")
    (_, scene), cell, report = collection.load(), collection.cell, Report()
    sources = sources_in(collection, report.refused)
    involved = _involved_parts(scene, sources)
    if cluster:  # A wrong address must leave no folder behind.
        check_scheduler(cluster)
    if (folder.expanduser() / INDEX).is_file():
        _check_origin(Collection(folder), sources)
    with contextlib.closing(OpenCollection(folder, cell)) as made:
        # An episode that has been dropped would only be made again as it is.
        done = {each.recorded.seed for each in made.entries() if each.recorded.succeeded}
        wanted = range(first_seed, first_seed + count)
        report.found = sorted(seed for seed in done if seed in wanted)
        seeds = [seed for seed in wanted if seed not in done]
        tasks = ((Files(cell), (seed, sources[seed % len(sources)])) for seed in seeds)
        results = share_out(partial(_try, involved), tasks, cluster)
        for tried, result in enumerate(results, 1):
            seed = result.seed
            if result.why_not:
                report.failures[seed] = result.why_not
            else:
                keep(made, cell, sources[seed % len(sources)], result)
                report.made.append(seed)
            show(tried / len(seeds))
    return report


def keep(made: OpenCollection, cell: Cell, source: Source, result: Attempt) -> None:
    """Add a successful attempt to the collection."""
    details = {"robot": cell.robot, "scene": cell.scene}
    details |= {"made_from": source.name, "source": source.digest}
    recording = Recording(made, loaded(cell)[1], source.task, details)
    simulated.keep(recording, result.heard, result.seed, "", result.draw)


def sources_in(collection: Collection, refused: list[str]) -> list[Source]:
    """Return the demonstrations that can be multiplied, and add a line to `refused` for each other."""
    (robot, scene), sources = collection.load(), []
    if not scene.goals:
        raise TeleopError(
            "the collection's scene has no goals by which to judge new episodes; add some to the "
            "scene, and record again"
        )
    refused += collection.problems()
    for each in collection.kept():
        path, notes = each.path, each.notes
        try:
            if not notes.succeeded:
                raise CannotMultiply(f"it is marked {notes.reasons}")
            episode = read_edited(each, robot, scene)
            segments = cut(episode, robot, scene)
        except TeleopError as error:
            refused.append(f"{path.name}: {error}")
            continue
        digest = hashlib.sha256(np.round(list(episode.reference.values()), 6).tobytes()).hexdigest()
        sources.append(Source(path.name, digest[:16], notes.task, segments, notes.drove_torso))
    if not sources:
        reasons = f" ({'; '.join(refused[:3])}{'; ...' * (len(refused) > 3)})" * bool(refused)
        raise TeleopError(
            f"{collection.folder} has no episode that can be multiplied{reasons}; record one that "
            "succeeds by having a hand carry or push each part to its goal"
        )
    return sources


def _involved_parts(scene: Scene, sources: Sequence[Source]) -> list[str]:
    """Return the parts that the motion follows. Raises `TeleopError` if no seed moves any of them."""
    segments = [each for source in sources for each in source.segments]
    anchors = (
        anchor.name for each in segments for anchor in (each.anchor, each.destination) if anchor
    )
    names = {scene.base_of(name) for name in (*anchors, *(each.part for each in segments))}
    names |= {
        body.scatter.follows
        for name, body in scene.bodies.items()
        if name in names and body.scatter
    }
    parts = [scene.bodies[name] for name in scene.part_names if name in names]
    scatters = (part.scatter for part in parts if part.scatter)
    if not any(each.x or each.y or each.yaw or each.anywhere for each in scatters):
        raise TeleopError(
            f"every new episode would be the same, because the scene gives no scatter to "
            f"{' or '.join(part.name for part in parts)}; add one, such as "
            "scatter: {x: 0.03, y: 0.03}, and record again"
        )
    return [part.name for part in parts]


def _check_origin(made: Collection, sources: Sequence[Source]) -> None:
    digests = {each.digest for each in sources}
    for each in made.kept():
        if each.recorded.source not in digests:
            raise TeleopError(
                f"{each.path} was not multiplied from these demonstrations; name another folder with -o"
            )


def _try(involved: Sequence[str], files: Files, task: tuple[int, Source]) -> Attempt:
    (seed, source), scene = task, loaded(files.cell)[1]
    written, scattered = layout(scene), layout(scene, seed)
    if all(written[name] == scattered[name] for name in involved):
        why_not = f"no room was found to scatter {' or '.join(involved)}; reduce the scatter's room"
        return Attempt(seed, why_not)
    return attempt(files.cell, source.segments, seed, source.drove_torso)
