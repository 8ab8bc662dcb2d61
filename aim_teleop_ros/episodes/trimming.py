"""Choosing the part of an episode to use: between two times, or without its idle ends."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial

from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.data import EpisodeData, frames_of, read_episode
from aim_teleop_ros.episodes.edits import Episode, Trim
from aim_teleop_ros.episodes.quality import Figures, figures_of
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.model import Scene

SHORTEST = 0.5  # s of an episode, as it is recorded or trimmed
_FEW = 4  # episodes, which are read sooner than workers start


def trim_between(
    episode: Episode, whole: EpisodeData, scene: Scene, start: float | None, end: float | None
) -> Trim | None:
    """Return the trim from `start` to `end` seconds, or None if that is the whole episode.

    An end that is None stays where it is. Raises `TeleopError` if the times are not in the episode.
    """
    length = len(whole) / RATE
    before = episode.edit.trim or Trim(0.0, length)
    start, end = before.start if start is None else start, before.end if end is None else end
    longest = max(length, math.ceil(10 * episode.recorded.seconds) / 10)  # as it is listed
    if not (start >= 0 and end <= longest and min(end, length) - start >= SHORTEST - 1e-6):
        raise TeleopError(
            f"episode {episode.number} cannot be trimmed to {start:g} s to {end:g} s; keep at least "
            f"{SHORTEST:g} s between 0 and {length:g} s"
        )
    frames = frames_of(Trim(start, min(end, length)))
    if len(frames) == len(whole):
        return None
    return Trim(frames.start / RATE, frames.stop / RATE, _why_not(whole, scene, frames))


def _why_not(whole: EpisodeData, scene: Scene, frames: range) -> str:
    """Return why `frames` do not show the goals being reached, if the whole episode shows that."""

    def are_met(frame: int) -> bool:
        return all(each.verdict.met for each in task.judge(scene, whole.parts[frame]))

    if not scene.goals or len(whole.parts[0]) < len(scene.part_names):
        return ""
    if are_met(-1) and not are_met(frames[-1]):
        return "it is trimmed to end before the goals are met"
    return "it is trimmed to start with the goals met" * (are_met(frames[0]) and not are_met(0))


def without_idle_ends(episode: Episode, figures: Figures) -> Trim | None:
    """Return the episode's trim, narrowed to its motion. `figures` are those of the trimmed episode.

    The trim stays as it is if nothing moves.
    """
    before = episode.edit.trim
    if figures.active in (None, (0, figures.frames)):
        return before
    start, end = (((frames_of(before).start if before else 0) + n) / RATE for n in figures.active)
    return Trim(start, end, before.why_not if before else "")


def trims_for(
    cell: Cell, episodes: Sequence[Episode], start: float | None, end: float | None
) -> Iterator[Trim | None]:
    """Yield each episode's new trim: between the times that are given, or else without its idle ends."""
    work, tasks = partial(_trim_for, start, end), ((Files(cell), each) for each in episodes)
    return share_out(work, tasks) if len(episodes) > _FEW else itertools.starmap(work, tasks)


def _trim_for(
    start: float | None, end: float | None, files: Files, episode: Episode
) -> Trim | None:
    robot, scene = loaded(files.cell)
    whole = read_episode(episode.path, robot, scene, episode.notes)
    if start is None and end is None:
        return without_idle_ends(episode, figures_of(whole.trimmed(episode.edit.trim), robot))
    return trim_between(episode, whole, scene, start, end)
