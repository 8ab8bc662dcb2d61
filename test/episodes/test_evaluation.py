"""Judging a policy in lock step."""

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.evaluation import Conditions
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.visuomotor.running import Policy
from support.episodes import CELL
from support.isolation import free_port
from support.policies import creeping, policy_server


@pytest.mark.parametrize(
    ("good", "count", "wanted"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_the_interval_is_wilsons(good, count, wanted):
    assert evaluation.wilson(good, count) == pytest.approx(wanted, abs=1e-4)


def test_a_policy_that_does_nothing_fails_with_its_seed_and_was_shown_pictures_and_parts(capsys):
    def idle(observation):
        seen.append(observation)
        return creeping(0, 0.0)(observation)

    seen = []
    with policy_server(idle, cameras=["left_hand"], parts=["planet"]) as url:
        assert main(["evaluate", url, "--seeds", "1", "--scene", "one_gear", "--seconds", "2"]) == 0
    failure, rate = capsys.readouterr().out.splitlines()
    assert failure.startswith("seed 1000001: planet is") and rate.startswith("0 of 1 succeeded")
    assert seen[0]["observation.images.left_hand"].shape == (240, 320, 3)
    assert seen[0]["observation.environment_state"][:3] == pytest.approx(
        [0.58, -0.22, 0.9], abs=0.051
    )
    assert seen[0]["prompt"] == "planet seated"


def test_goals_that_are_met_at_the_start_are_no_success(tmp_path):
    (scene := tmp_path / "done.yaml").write_text(
        "parts: [{name: puck, sphere: 0.02, xyz: [0.6, 0, 0.92]}]\ngoals: [{part: puck, rests_on: table}]"
    )
    with policy_server(creeping(0, 0.0)) as url:
        assert (
            "already met"
            in evaluation.trial(Policy(url), Cell.of("r1", str(scene)), Conditions(2.0), 1).why_not
        )


def test_a_server_that_is_away_is_no_failure_of_the_policy():
    with pytest.raises(TeleopError, match="has failed"):
        evaluation.trial(Policy(f"ws://127.0.0.1:{free_port()}"), CELL, Conditions(5.0), 1)
