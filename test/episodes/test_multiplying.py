"""From one demonstration to others, in the shipped scenes and in users' own; all in lock step."""

import json
import math
import re
from pathlib import Path

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.collection import Cell, Collection
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.resources import SHARE
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support.episodes import CELL, collection_of
from support.gearbox import PINS, millimetres

SCENES = Path(__file__).parents[1] / "cases/scenes"
PUCK = "{name: puck, cylinder: [0.02, 0.04], mass: 0.05, xyz: [0.58, 0.1, 0.92]"
STAND = "{name: stand, box: [0.06, 0.06, 0.03], xyz: [0.58, 0.3, 0.915]"
ON_STAND = "goals: [{part: puck, rests_on: stand}]"


def run_multiply(one, count, many, *more):
    return main(["episodes", "multiply", str(one), "-n", str(count), "-o", str(many), *more])


def demonstrated(folder, scene, waypoints="", robot="r1", seed=0):
    """A name stands for that scene in the cases, and its waypoints."""
    waypoints = waypoints or SCENES / f"{scene}_waypoints.yaml"
    scene = SCENES / f"{scene}.yaml" if isinstance(scene, str) else scene
    return demonstrate(Cell.of(robot, str(scene)), folder, read_waypoints(waypoints), seed)


def with_puck(tmp_path, text, name="one", seed=0):
    (scene := tmp_path / "scene.yaml").write_text(text)
    return demonstrated(tmp_path / name, scene, SCENES / "clutter_waypoints.yaml", seed=seed).folder


def last_poses(folder):
    collection = Collection(folder)
    return [read_episode(each, *collection.load()).parts[-1] for each in collection.episodes()]


def test_new_layouts_end_with_the_gear_on_a_pin_and_a_second_run_only_adds(tmp_path, capsys):
    one, many = demonstrate(CELL, tmp_path / "one").folder, tmp_path / "many"
    for count, said in ((1, "1 made now, 0 there already"), (2, "1 made now, 1 there already")):
        assert run_multiply(one, count, many, "--first-seed", "71") == 0
        assert re.search(f"{count} of {count} layouts .*: {said}", capsys.readouterr().out)
    takes = [read_episode(each, *CELL.load()) for each in Collection(many).episodes()]
    assert [(each.notes.seed, each.notes.made_from) for each in takes] == [
        (n, "episode_0001") for n in (71, 72)
    ]
    for take in takes:
        assert take.parts[0]["planet"].distance_to(CELL.load()[1].parts[1].pose) > 0.01
        x, y, z = millimetres(take.parts[-1], "planet")
        assert min(math.dist((x, y), pin) for pin in PINS) < 2 and z < 12
        assert set(take.drivers) <= {"script", ""}


def test_the_whole_gearbox_is_multiplied_although_its_gears_roll_in_the_fingers(tmp_path):
    one = demonstrate(Cell("r1", "gearbox_full"), tmp_path / "one").folder
    run_multiply(one, 2, tmp_path / "many")
    ends = last_poses(tmp_path / "many")
    assert ends
    for parts in ends:
        assert millimetres(parts, "sun") == pytest.approx((0, 0, 9), abs=1.5)


@pytest.mark.parametrize("first", ["0", "-3", "4294967295"])
def test_a_first_seed_that_gives_no_new_layout_is_refused(tmp_path, capsys, first):
    assert run_multiply(tmp_path, 2, tmp_path / "many", "--first-seed", first) == 2
    assert f"--first-seed is {first}; expected a whole number from 1" in capsys.readouterr().err


def test_a_collection_with_no_success_cannot_be_multiplied(tmp_path, capsys):
    folder = collection_of(tmp_path / "one", ("nothing", {"cameras": ()}))
    assert run_multiply(folder, 2, tmp_path / "many") == 2
    assert "record one" in capsys.readouterr().err and not (tmp_path / "many").exists()


def test_parts_that_are_let_go_at_a_grip_of_0_8_are_multiplied_into_their_bins(tmp_path):
    assert run_multiply(demonstrated(tmp_path / "one", "sort").folder, 1, tmp_path / "many") == 0
    (poses,) = last_poses(tmp_path / "many")
    for part in ("red_cube", "red_can", "blue_bar"):
        x, y, z = (poses[f"{part.split('_')[0]}_bin"].inverse() @ poses[part]).p
        assert max(abs(x), abs(y)) < 0.078 and z < 0.05


def test_a_ball_that_is_still_on_its_stand_but_rolls_toward_the_edge_is_no_success(tmp_path):
    text = (SCENES / "clutter_waypoints.yaml").read_text().replace("puck", "ball")
    (waypoints := tmp_path / "way.yaml").write_text(
        text.replace("0.008]", "0]").replace("0.96]", "0.9515]")
    )
    one = demonstrated(tmp_path / "one", "ball", waypoints, seed=1)
    x, y, z = last_poses(one.folder)[0]["ball"].p
    assert max(abs(x - 0.58), abs(y - 0.3)) < 0.04 and z == pytest.approx(0.95, abs=0.001)
    assert "failed: ball is" in one.notes(one.episodes()[0]).reasons


def test_a_goal_that_no_hand_brings_about_is_refused_by_name(tmp_path, capsys):
    falling = "{name: die, box: [0.02, 0.02, 0.02], xyz: [0.8, -0.4, 1.1]}"
    goals = "goals: [{part: puck, rests_on: stand}, {part: die, rests_on: table}]"
    one = with_puck(tmp_path, f"obstacles: [{STAND}}}]\nparts: [{PUCK}}}, {falling}]\n{goals}")
    assert run_multiply(one, 2, tmp_path / "many") == 2
    assert "episode_0001: no hand carries or pushes die" in capsys.readouterr().err
    assert not (tmp_path / "many").exists()


def test_a_scene_with_no_scatter_is_refused_since_every_copy_would_be_the_same(tmp_path, capsys):
    one = with_puck(tmp_path, f"obstacles: [{STAND}}}]\nparts: [{PUCK}}}]\n{ON_STAND}")
    assert run_multiply(one, 3, tmp_path / "many") == 2
    assert "gives no scatter to puck" in capsys.readouterr().err


def test_a_folder_counts_only_its_successes_and_is_refused_to_another_source(tmp_path, capsys):
    scene = f"obstacles: [{STAND}}}]\nparts: [{PUCK}, scatter: {{x: 0.02}}}}]\n{ON_STAND}"
    one, many = with_puck(tmp_path, scene), tmp_path / "many"
    assert run_multiply(one, 1, many) == 0
    notes = many / "episode_0001/episode.json"
    notes.write_text(json.dumps(json.loads(notes.read_text()) | {"verdict": "failure"}))
    assert run_multiply(one, 1, many) == 0
    assert "1 made now, 0 there already" in capsys.readouterr().out.splitlines()[-1]
    assert run_multiply(with_puck(tmp_path, scene, "other", seed=5), 2, many) == 2
    assert "was not multiplied from these demonstrations" in capsys.readouterr().err


def test_a_layout_that_fails_is_reported_with_its_part_and_step(tmp_path, capsys):
    scatter = "scatter: {anywhere: true, x_within: [0.5, 0.6], y_within: [-0.7, -0.6]}"
    one = with_puck(tmp_path, f"parts: [{PUCK}}}, {STAND}, fixed: true, {scatter}}}]\n{ON_STAND}")
    assert run_multiply(one, 1, tmp_path / "many") == 1
    failure, count = capsys.readouterr().out.splitlines()
    assert failure.startswith("seed 1: carrying puck: ") and count.startswith("0 of 1 layouts")


def test_a_placing_follows_the_goals_body_and_not_a_part_that_is_near(tmp_path):
    run_multiply(demonstrated(tmp_path / "one", "clutter").folder, 12, tmp_path / "many")
    ends = [poses["puck"].p for poses in last_poses(tmp_path / "many")]
    assert ends == [pytest.approx((0.58, 0.3, 0.95), abs=0.004)] * 12


@pytest.mark.parametrize("name", ["so101", "mug"])
def test_the_shipped_so101_waypoints_and_a_mug_multiply_on_5_of_6_layouts(tmp_path, name):
    config = SHARE / "config"
    shipped = config / "scenes/block_in_bin.yaml", config / "block_in_bin_waypoints.yaml", "so101"
    one = demonstrated(tmp_path / "one", *(shipped if name == "so101" else [name]))
    run_multiply(one.folder, 6, tmp_path / "many")
    assert len(Collection(tmp_path / "many").episodes()) >= 5
