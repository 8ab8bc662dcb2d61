"""A policy that was trained with the torso observes it and moves it."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.evaluation import Conditions
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.senders.policy.features import PolicyError
from aim_teleop_ros.senders.policy.playing import Options
from aim_teleop_ros.visuomotor.running import Policy
from support.policies import creeping, policy_server, reply_with

CELL = Cell("r1", "low_shelf")


def turn_and_reach(context):
    yield from context.engage()
    yield from context.move_torso(1.0, lift=-0.4, turn=0.6)
    yield from context.move_at("L", shifted(context.hands["L"].pose, (0.0, 0.0, -0.05)), 0.1)
    yield from context.hold(0.5)


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    return demonstrate(CELL, tmp_path_factory.mktemp("demos"), turn_and_reach).folder


@pytest.mark.parametrize("kind", ["joints", "poses"])
def test_a_policy_that_recites_a_dataset_sees_the_torso_and_tools_that_it_holds(
    demos, tmp_path, kind
):
    options = ["--include", "failed", "--no-images", "--actions", kind]
    assert main(["episodes", "export", str(demos), "-o", str(tmp_path / "d"), *options]) == 0
    table = pq.read_table(tmp_path / "d/data/chunk-000/file-000.parquet")
    states, actions = (np.array(table[key].to_pylist()) for key in ("observation.state", "action"))
    seen = []

    def recite(request):
        seen.append(request["observation.state"])
        return reply_with(actions[(5 * (len(seen) - 1) + np.arange(10)).clip(max=len(actions) - 1)])

    with policy_server(recite) as url:
        features = Options.parsed(str(tmp_path / "d"), "")
        evaluation.trial(
            Policy(url), CELL, Conditions(len(actions) / 20 + 1.5, options=features), 0
        )
    assert states[-1, -1] > 0.2
    assert seen[-1] == pytest.approx(states[-1], abs=0.003)
    assert np.abs(np.array(seen[: len(states[::5])]) - states[::5]).max() < 0.04


def test_a_policy_that_moves_a_torso_is_refused_by_a_robot_that_has_none():
    with (
        policy_server(creeping(0, 0.0), torso=True) as url,
        pytest.raises(PolicyError, match="no torso"),
    ):
        evaluation.trial(Policy(url), Cell("so101", "block_in_bin"), Conditions(2.0), 0)
