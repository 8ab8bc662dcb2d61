"""One round's new data: a model tries training layouts, and its failures become corrected episodes."""

import contextlib
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from aim_teleop_ros import files
from aim_teleop_ros.episodes.collection import Collection, OpenCollection
from aim_teleop_ros.episodes.evaluation import TEST_SEEDS
from aim_teleop_ros.episodes.export.whole import Options, export
from aim_teleop_ros.episodes.multiplying.recovering import Recovery, recover
from aim_teleop_ros.episodes.multiplying.whole import Source, keep
from aim_teleop_ros.episodes.storage import replace_json
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.formats import Format
from aim_teleop_ros.visuomotor.running import Policy

DATASET = "dataset"  # in a round's folder, if there was anything to correct
_OUTCOME, _EPISODES = "round.json", "episodes"


class Outcome(Format, frozen=True, omit_defaults=False):
    tried: int
    failed: int
    episodes: int  # that were made from the failures


def new_seeds(used: Sequence[tuple[int, int]], count: int) -> range:
    """Return the lowest run of `count` seeds that has no test seed, and none in the `used` runs."""
    first = 1
    for low, high in sorted([*used, (TEST_SEEDS[0], TEST_SEEDS[-1])]):
        if low < first + count:
            first = max(first, high + 1)
    return range(first, first + count)


def correct(
    policy: Policy,
    demonstrations: Collection,
    sources: Sequence[Source],
    seeds: range,
    seconds: float,
    folder: Path,
    show: Callable[[str, float], object],
) -> Outcome:
    """Try the policy on `seeds`, and export the corrections to `folder`, unless that has been done."""
    if (folder / _OUTCOME).exists():
        return files.load(folder / _OUTCOME, Outcome)
    shutil.rmtree(folder, ignore_errors=True)
    cell, failed, episodes = demonstrations.cell, 0, 0
    tasks = ((Files(cell), (seed, sources[seed % len(sources)])) for seed in seeds)
    with contextlib.closing(OpenCollection(folder / _EPISODES, cell)) as made:
        for tried, recovery in enumerate(share_out(partial(_try, policy, seconds), tasks), 1):
            for each in recovery.episodes:
                keep(made, cell, sources[each.seed % len(sources)], each)
            failed, episodes = failed + bool(recovery.why_not), episodes + len(recovery.episodes)
            show(f"trying layouts ({failed} failed)", tried / len(seeds))
    if episodes:
        told = partial(show, "exporting the corrections")
        export([Collection(folder / _EPISODES)], folder / DATASET, Options(kind="poses"), told)
    replace_json(folder / _OUTCOME, outcome := Outcome(len(seeds), failed, episodes))
    return outcome


def _try(policy: Policy, seconds: float, files: Files, task: tuple[int, Source]) -> Recovery:
    return recover(policy, files.cell, task[1].segments, seconds, task[0])
