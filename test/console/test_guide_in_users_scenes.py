"""The guide's steps are followed in MuJoCo, in scenes that the project does not ship."""

import math
import re
from pathlib import Path

import pytest

from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support.following import follow
from support.makers import CHECKOUT
from support.pages import Pages, SimulatedPages

SCENES = Path(__file__).parents[1] / "cases/scenes"
CUBE = "box: [0.04, 0.04, 0.04], mass: 0.05"


@pytest.fixture
def written(tmp_path):
    def pages(text, robot="r1"):
        (path := tmp_path / "scene.yaml").write_text(text)
        return SimulatedPages(str(path), robot)

    return pages


def places(pages):
    return {name: pose.p for name, pose in pages.world.parts().items()}


def says(words):
    return lambda shown: words in shown["task"]["step"]


def test_the_manuals_first_scene_is_finished_over_the_edge_of_its_shelf(written):
    manual = (CHECKOUT / "docs/scenes.md").read_text()
    said = follow(pages := written(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]))
    x, y, z = places(pages)["puck"]
    assert 0.54 < x < 0.70 and 0.23 < y < 0.49 and z == pytest.approx(0.985, abs=0.001)
    assert not any("held up" in line for line in said)


def test_a_part_goes_to_its_point_and_one_that_is_out_of_reach_is_said_to_be():
    follow(pages := SimulatedPages(str(SCENES / "at_goal.yaml")), says("far is out of reach"))
    assert places(pages)["cube"] == pytest.approx((0.6, 0.1, 0.915), abs=0.004)
    task = pages.shown()["task"]
    assert not task["moves"] and task["control"] == "auto"


def test_a_tower_whose_goals_are_listed_from_the_top_is_built_from_the_bottom():
    said = follow(pages := SimulatedPages(str(SCENES / "tower.yaml")))
    assert re.findall(r"let go of (\w+)", " ".join(said)) == ["mid", "top"]
    heights = [places(pages)[name][2] for name in ("base", "mid", "top")]
    assert heights == pytest.approx([0.92, 0.96, 1.0], abs=0.001)


def test_a_part_that_lies_on_the_wanted_one_is_put_aside_first(written):
    pages = written(
        f"""parts:
        - {{name: wanted, {CUBE}, xyz: [0.58, 0.15, 0.92]}}
        - {{name: lid, {CUBE}, xyz: [0.58, 0.15, 0.96]}}\ngoals:
        - {{part: wanted, at: [0.55, 0.05, 0.92]}}"""
    )
    assert "lid is on top of wanted" in follow(pages)[0]
    assert places(pages)["lid"][2] == pytest.approx(0.92, abs=0.001)


def test_two_parts_for_one_bin_are_lowered_to_its_floor_side_by_side():
    follow(pages := SimulatedPages(str(SCENES / "sort.yaml"), seed=3))
    heights = [places(pages)[name][2] for name in ("red_cube", "red_can", "blue_bar")]
    assert heights == pytest.approx([0.9215, 0.934, 0.919], abs=0.001)


def test_a_part_is_passed_by_way_of_the_table_to_the_arm_that_can_reach_its_place():
    said = follow(pages := SimulatedPages(str(SCENES / "handover.yaml")))
    assert any("only the right arm can reach its place" in line for line in said)
    assert math.dist(places(pages)["baton"], (0.55, -0.2, 0.9165)) < 0.03


def test_a_low_part_is_gripped_no_lower_than_the_so101_can_come_to_its_table(written):
    pages = written(
        "parts: [{name: coin, cylinder: [0.013, 0.016], mass: 0.015, xyz: [0.19, 0.1, 0.008]}]\n"
        "goals: [{part: coin, at: [0.2, 0, 0.008]}]",
        "so101",
    )
    follow(pages)
    assert places(pages)["coin"] == pytest.approx((0.2, 0.0, 0.008), abs=0.005)


def test_a_post_that_is_too_tall_to_pass_over_is_gone_around(written):
    pages = written(
        f"""obstacles: [{{name: post, cylinder: [0.005, 0.7], xyz: [0.68, 0.17, 1.25]}}]\nparts:
        - {{name: die, {CUBE}, xyz: [0.64, 0.3, 0.92]}}\ngoals:
        - {{part: die, at: [0.64, 0.04, 0.92]}}"""
    )
    said = follow(pages)
    assert any("going around post" in line for line in said)
    assert places(pages)["die"] == pytest.approx((0.64, 0.04, 0.92), abs=0.005)


@pytest.mark.parametrize(
    ("more", "goals", "words"),
    [
        ("", "{part: a, rests_on: b}, {part: b, rests_on: a}", "The goals wait for each other"),
        ("", "{part: a, at: [1.5, 0, 0.92]}", "The place for a is out of reach"),
        (
            "obstacles: [{name: roof, box: [0.1, 0.1, 0.01], xyz: [0.55, 0.1, 1]}]",
            "{part: a, rests_on: b}",
            "a is under roof",
        ),
    ],
    ids=["circular", "too far", "covered"],
)
def test_a_goal_that_cannot_be_met_from_above_gets_a_reason_and_no_step(
    written, more, goals, words
):
    parts = (
        f"{{name: a, {CUBE}, xyz: [0.55, 0.1, 0.92]}}, {{name: b, {CUBE}, xyz: [0.55, 0.25, 0.92]}}"
    )
    task = written(f"{more}\nparts: [{parts}]\ngoals: [{goals}]").shown()["task"]
    assert task["step"].startswith(words) and not task["moves"] and not task["control"]


@pytest.mark.parametrize(
    ("name", "words"), [("tray", "tray is too wide"), ("beside_cup", "Something stops the hand")]
)
def test_a_part_that_the_fingers_cannot_close_on_ends_the_steps_with_a_reason(name, words):
    assert len(follow(SimulatedPages(str(SCENES / f"{name}.yaml")), says(words))) < 8


def test_no_step_is_given_while_another_sender_drives():
    pages = SimulatedPages("gearbox")
    assert pages.shown()["task"]["step"]
    pages.harness.another().stream(0.2)
    task = pages.shown()["task"]
    assert len(task["goals"]) == 3 and not (task["step"] or task["moves"] or task["aim"])


def test_a_tray_in_both_grippers_is_carried_to_its_goal_by_the_guides_steps(tmp_path):
    shipped = (CHECKOUT / "config/tray_waypoints.yaml").read_text()
    (tmp_path / "grip.yaml").write_text(shipped.partition("  - {arm: both")[0])
    pages = SimulatedPages("tray", script=read_waypoints(tmp_path / "grip.yaml"))

    def step():
        for _ in range(3):
            pages.stay("a", 0.2)
            task = pages.shown()["task"]
        return [task["control"], *(move["words"] for move in task["moves"])]

    pages.ask("a", "press", key="t")
    while pages.sender.view.runs_script:
        pages.stay("a", 0.2)
    assert step() == ["linked"]
    pages.ask("a", "press", key="=")
    assert step() == ["", "300 mm left"]
    pages.drag("a", 0.5, by=(0, 0, 0.05))
    pages.drag("a", 2.0, by=(0, 0.3, 0))
    assert step() == ["", "30 degrees anticlockwise"]
    pages.drag("a", 1.5, turn=(0, 0, 0.5236))
    assert re.fullmatch(r"(49|50) mm down", step()[-1])
    pages.drag("a", 0.7, by=(0, 0, -0.05))
    assert step() == ["z"]
    for _ in range(10):
        pages.ask("a", "press", 0.04, key="z")
    pages.stay("a", 0.5)
    assert [step(), step(), step()][-1] == [""]
    assert pages.shown()["task"]["step"] == "Every goal is met"


def test_reach_is_judged_from_where_the_torso_is_or_may_go():
    pages = Pages(scene="low_shelf")
    assert pages.shown()["task"]["control"] == "auto"
    pages.ask("a", "assist", mode="auto")
    assert "out of reach" not in pages.shown()["task"]["step"]
    pages.ask("a", "assist", mode="hold")
    assert pages.shown()["task"]["step"].startswith("block is out of reach")
    pages.harness.command |= {"torso_joint1": 1.1, "torso_joint2": -2.1, "torso_joint3": 1.4}
    pages.wait(0.3)  # From this crouch, the low shelf is within reach, but the table is not.
    assert pages.shown()["task"]["step"].startswith("The place for block is out of reach")


def test_the_guide_takes_a_drawers_goals_in_order_and_leads_along_its_slide(tmp_path):
    lines = (CHECKOUT / "config/drawer_waypoints.yaml").read_text().splitlines()
    (grip := tmp_path / "grip.yaml").write_text("\n".join(lines[:5]))
    pages = SimulatedPages("drawer", script=read_waypoints(grip))

    def shown():
        for _ in range(3):
            pages.stay("a", 0.2)
            task = pages.shown()["task"]
        states = [goal["state"] for goal in task["goals"]]
        return states, task["step"], *(move["words"] for move in task["moves"])

    first = ["next", "later", "later"]
    assert shown() == (first, "Grip drawer by its handle, or push it, until it is at 115 mm")
    pages.ask("a", "press", key="t")
    while pages.sender.view.runs_script:
        pages.stay("a", 0.2)
    pages.ask("a", "select", arm="R")
    assert shown() == (first, "Choose Insert, which follows the joint of drawer")
    pages.ask("a", "select", arm="R", mode="insert")
    assert shown() == (first, "Move drawer until it is at 115 mm", "115 mm back")
    pages.drag("a", 2.0, by=(-0.115, 0.02, 0))
    states, step = shown()
    assert states == ["met", "next", "later"] and step.endswith("(to let go of drawer)")
