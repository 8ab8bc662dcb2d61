"""Finishing a task from the states in which a policy fails."""

import contextlib

import numpy as np
import pyarrow.parquet as pq

from aim_teleop_ros.episodes.collection import Collection, OpenCollection
from aim_teleop_ros.episodes.multiplying.recovering import recover
from aim_teleop_ros.episodes.multiplying.whole import keep, sources_in
from aim_teleop_ros.visuomotor.running import Policy
from support.lessons import lesson
from support.policies import policy_server, reply_with
from support.tasks import episodes_of


def test_a_policy_that_stalls_with_the_block_in_the_air_is_taken_over_from_without_dropping_it(
    tmp_path,
):
    one = Collection(lesson(tmp_path, seeds=[4]) / "one")
    table = pq.read_table(tmp_path / "dataset/data/chunk-000/file-000.parquet")
    states, actions, parts = (
        np.stack(table[k].to_numpy()) for k in ("observation.state", "action", "parts.pose")
    )
    lifted, starts = np.argmax(parts[:, 2] > 0.05), []

    def replays_the_pick(observation):
        is_at_start = np.abs(observation["observation.state"] - states[0]).max() < 0.1
        starts[:] = [0 if is_at_start else starts[0] + 10]
        return reply_with(actions[np.minimum(starts[0] + np.arange(20), lifted)])

    with contextlib.closing(OpenCollection(tmp_path / "more", one.cell)) as more:
        (source,) = sources_in(one, [])
        with policy_server(replays_the_pick) as url:
            recovery = recover(Policy(url), one.cell, source.segments, 7.0, 4)
        for each in recovery.episodes:
            keep(more, one.cell, source, each)
    fresh, *taken_over = episodes_of(more)
    assert recovery.why_not.startswith("block is") and taken_over and not any(fresh.interventions())
    for episode in taken_over:
        corrects, block = (
            np.array(episode.interventions()),
            np.array([p["block"].p for p in episode.parts]),
        )
        assert episode.notes.succeeded and not corrects[0] and corrects[-1]
        assert block[corrects][0, 2] > 0.03 and np.abs(block[-1, :2] - (0.2, -0.1)).max() < 0.035
        assert (block[corrects & (block[:, 1] > -0.04), 2] > 0.03).all()
