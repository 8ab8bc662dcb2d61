"""Trying one layout until an episode succeeds, changing how a segment is played after each failure."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from aim_teleop_ros.episodes import simulated
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.multiplying.playback import Choices, Playback
from aim_teleop_ros.episodes.multiplying.segments import Segment
from aim_teleop_ros.episodes.multiplying.varying import varied_world
from aim_teleop_ros.episodes.notes import Draw

MOST_TRIES = 8  # for one layout


class Attempt(NamedTuple):
    seed: int
    why_not: str  # empty if it succeeded
    heard: Sequence[simulated.Heard] = ()  # the episode's messages, if it succeeded
    draw: Draw | None = None


def attempt(
    cell: Cell, segments: Sequence[Segment], seed: int, moves_torso: bool = False
) -> Attempt:
    """Play `segments` on the layout of `seed`, with the torso in auto if `moves_torso`.

    After a failure the whole episode is played again, so that a kept episode holds no failed try.
    The reason given is that of the try that got furthest.
    """
    (world, draw), choices = varied_world(cell, seed), Choices()
    failures = list[tuple[int, str]]()
    while len(failures) < MOST_TRIES:
        world.reset(seed, draw.start)
        run = simulated.lock_step(cell, seed, moves_torso, world)
        playback = Playback(run, segments, choices, seed, draw.pace)
        if not (why_not := playback.play()):
            grasps, disturbances = playback.perturber.grasps, playback.perturber.disturbances
            draw = structs.replace(draw, grasps=tuple(grasps), disturbances=tuple(disturbances))
            return Attempt(seed, "", playback.heard, draw)
        failures.append((playback.progress, why_not))
        if not _choose_again(choices, playback, segments):
            break
    return Attempt(seed, max(failures, key=lambda each: each[0])[1])


def _choose_again(choices: Choices, failed: Playback, segments: Sequence[Segment]) -> bool:
    """Change `choices` after a try has `failed`. Return False if nothing is left to try."""
    if failed.was_crowded and not choices.takes_turns:
        choices.takes_turns = True
        return True
    blamed = segments[failed.blamed]
    # A part that is hard to place may have been gripped badly.
    own = [each.leader for each in segments[: failed.blamed] if each.part == blamed.part]
    suspects = [blamed.leader, *own[-1:]] if blamed.carried else [blamed.leader]
    if choices.ways[blamed.leader] >= 1:
        choices.plain.update(suspects)
    for leader in suspects:
        choices.ways[leader] += 1
        if choices.ways[leader] < failed.way_counts.get(leader, 0):
            return True
        choices.ways[leader] = 0
    return False
