"""From one demonstration to others, and judging a policy; all in lock step."""

import math

import pytest
from scipy.stats import binomtest

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.collection import Cell, Collection
from aim_teleop_ros.episodes.take import read_take
from aim_teleop_ros.errors import TeleopError
from support.episodes import CELL, collection_of
from support.gearbox import PINS, millimetres
from support.isolation import free_port
from support.policies import creeping, policy_server


def test_new_layouts_end_with_the_gear_on_a_pin_and_a_second_run_only_adds(tmp_path, capsys):
    one, many = demonstrate(CELL, tmp_path / "one").folder, tmp_path / "many"
    for count in ("2", "2"):
        assert main(["episodes", "multiply", str(one), "-n", count, "-o", str(many)]) == 0
        assert "2 of 2 layouts" in capsys.readouterr().out
    takes = [read_take(each, *CELL.load()) for each in Collection(many).episodes()]
    assert [(each.notes.seed, each.notes.made_from) for each in takes] == [
        (n, "episode_0001") for n in (1, 2)
    ]
    for take in takes:
        assert take.parts[0]["planet"].distance_to(CELL.load()[1].parts[1].pose) > 0.01
        x, y, z = millimetres(take.parts[-1], "planet")
        assert min(math.dist((x, y), pin) for pin in PINS) < 2 and z < 12
        assert set(take.drivers) <= {"script", ""}


def test_a_collection_with_no_success_cannot_be_multiplied(tmp_path, capsys):
    folder = collection_of(tmp_path / "one", ("nothing", {"cameras": ()}))
    assert main(["episodes", "multiply", str(folder), "-n", "2", "-o", str(tmp_path / "many")]) == 2
    assert "record one" in capsys.readouterr().err and not (tmp_path / "many").exists()


@pytest.mark.parametrize(("good", "count"), [(0, 10), (45, 50), (20, 20), (1, 1)])
def test_the_interval_is_wilsons(good, count):
    wanted = binomtest(good, count).proportion_ci(method="wilson")
    assert evaluation.wilson(good, count) == pytest.approx(tuple(wanted), abs=1e-6)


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


def test_goals_that_stay_met_are_a_success_and_a_server_that_is_away_is_no_failure_of_the_policy(
    tmp_path,
):
    (scene := tmp_path / "done.yaml").write_text(
        "parts: [{name: puck, sphere: 0.02, xyz: [0.6, 0, 0.92]}]\ngoals: [{part: puck, rests_on: table}]"
    )
    cell = Cell.of("r1", str(scene))
    with policy_server(creeping(0, 0.0)) as url:
        assert evaluation.trial(url, cell, "", 5.0, 1).why_not == ""
    with pytest.raises(TeleopError, match="has failed"):
        evaluation.trial(f"ws://127.0.0.1:{free_port()}", cell, "", 5.0, 1)
