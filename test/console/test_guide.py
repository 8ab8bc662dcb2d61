"""The checklist and the next step, for parts placed by the gearbox's own figures."""

import math
import re

import pytest

from aim_teleop_ros.console.guiding.gripper import GripperState
from aim_teleop_ros.console.guiding.guide import Guide
from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.task import judge
from support.following import follow
from support.gearbox import PINS, SEATS, posed
from support.harness import Harness
from support.pages import Pages, SimulatedPages


def shown_with(scene, **placed):
    """Each is a place in the carrier in mm, with any degrees turned and tipped."""
    pages = Pages(Harness(scene=scene), scene)
    parts = pages.parts()
    parts |= {name: posed(parts["carrier"], *how) for name, how in placed.items()}
    pages.parts = parts.copy
    pages.shown()
    pages.wait(1.2)  # for the parts to be at rest
    return pages.shown()


def test_a_gear_that_is_fully_down_but_turned_is_not_done_and_the_checklist_says_how_to_turn_it():
    task = shown_with("gearbox", gear_1=((*PINS[0], 10.3), 14.0))["task"]
    assert [goal["state"] for goal in task["goals"]] == ["next", "later", "later"]
    assert "turn it 14 degrees clockwise" in task["goals"][0]["why"]
    task = shown_with("gearbox", gear_1=((*PINS[0], 10.3),))["task"]
    assert [goal["state"] for goal in task["goals"]] == ["met", "next", "later"]


def test_the_whole_gearbox_meets_every_goal_and_has_the_challenges_score_beside_it():
    task = shown_with("gearbox_full", **{name: (at,) for name, at in SEATS.items()})["task"]
    assert {goal["state"] for goal in task["goals"]} == {"met"}
    assert (task["step"], task["score"]) == ("Every goal is met", "RoCo score: 5 of 6")


def test_a_part_that_has_fallen_over_or_off_the_table_points_to_a_fresh_scene():
    for how in [((0, -200, 30), 0.0, 90.0), ((0, -900, -900),)]:
        assert shown_with("gearbox", gear_1=how)["task"]["control"] == "fresh"


def test_a_planet_that_is_out_of_step_is_put_right_before_the_sun_is_fetched():
    planets = {f"gear_{n}": (SEATS[f"gear_{n}"], 30.0 * n) for n in (1, 2, 3)}
    assert shown_with("gearbox_full", **planets)["task"]["part"] == "sun"
    task = shown_with("gearbox_full", **planets | {"gear_3": (SEATS["gear_3"], 6.0)})["task"]
    assert task["part"] == "gear_3" and task["step"].endswith("(gear_3 is out of step)")


@pytest.mark.parametrize(
    ("name", "tipped", "why"),
    [
        ("gear_1", 12.0, "it leans in the fingers"),
        ("sun", 0.0, "first seat gear_1, gear_2, gear_3"),
    ],
)
def test_a_held_part_that_cannot_go_in_is_put_aside_by_steps_that_say_how_far(name, tipped, why):
    scene = load_scene("gearbox_full", robot := load_robot("r1"))
    parts = {part.name: part.pose for part in scene.parts}
    parts[name] = posed(parts["carrier"], (0, 0, 80), tipped=tipped)
    tool = Pose(parts[name].apply((0.0, 0.0, 0.02)), (0.0, 1.0, 0.0, 0.0))
    home, fingers = robot.home_pose("L").p, fingers_of(robot, "L")
    hand = GripperState(
        "L", "left arm", tool, home, "free", fingers, 0.7, name, (-2.0, 2.0), False, bool
    )
    (surfaces := Surfaces(scene)).place(parts)
    _, step = Guide(scene, surfaces, judge(scene, parts), [hand]).next()
    assert step.words == f"Carry {name} aside: {why}"
    there = vector.add(parts[name].p, step.by)
    assert min(math.dist(there[:2], pose.p[:2]) for pose in parts.values()) > 0.07


def test_a_part_is_not_to_be_lifted_until_the_grip_is_firm():
    scene = load_scene("gearbox", robot := load_robot("r1"))
    parts = {part.name: part.pose for part in scene.parts}
    tool = Pose(parts["gear_1"].apply((0.0, 0.0, 0.02)), (0.0, 1.0, 0.0, 0.0))
    hand = GripperState(
        "L", "", tool, tool.p, "free", fingers_of(robot, "L"), 0.7, "gear_1", (-2, 2), False, bool
    )
    (surfaces := Surfaces(scene)).place(parts)
    for is_firm, words in ((False, "Hold Close"), (True, "Lift gear_1")):
        guide = Guide(scene, surfaces, judge(scene, parts), [hand._replace(is_firm=is_firm)])
        assert guide.next()[1].words.startswith(words)


def test_the_height_is_over_whatever_lies_below_the_fingers():
    pages = Pages(Harness(robot="so101", scene="block_in_bin"), "block_in_bin")
    parts = pages.parts()
    pages.parts = parts.copy

    def height():
        pages.wait(0.2)
        arm = pages.shown()["arms"][0]
        millimetres, _, _, name = arm["height"].split()
        return int(millimetres), name, arm["plumb"][:2]

    parts["block"] = Pose((0.0, 0.3, 0.0125))
    over_table, name, at = height()
    assert name == "table"
    parts["block"] = Pose((*at, 0.0125))
    assert height()[:2] == (pytest.approx(over_table - 25, abs=1), "block")


@pytest.mark.parametrize(("apart", "held"), [(0.062, "gear_1"), (0.076, "")])
def test_fingers_that_stall_hold_a_gear_only_if_they_are_as_close_as_its_63_mm(apart, held):
    pages = Pages(Harness(scene="gearbox"), "gearbox")
    in_the_fingers = Pose((0.0, 0.0, 0.02), (0.0, 1.0, 0.0, 0.0))
    parts = pages.parts() | {"gear_1": pages.harness.robot.home_pose("L") @ in_the_fingers}
    pages.parts = parts.copy
    pages.joints = lambda: (
        pages.harness.command | {f"left_gripper_axis{n}": apart / 2 for n in (1, 2)}
    )
    pages.ask("a", "clutch", 0.2, held=True)
    for _ in range(8):
        pages.ask("a", "press", 0.1, key="x")
        pages.shown()
    assert pages.shown()["arms"][0]["held"] == held


@pytest.mark.parametrize(("jaw", "held"), [(0.3, "something"), (-0.16, "")])
def test_with_no_part_tracked_fingers_that_stall_hold_something(jaw, held):
    pages = Pages(Harness(robot="so101"), "none")
    pages.joints = lambda: pages.harness.command | {"gripper": jaw}
    pages.ask("a", "clutch", 0.2, held=True)
    for _ in range(12):
        pages.ask("a", "press", 0.1, key="x")
        pages.shown()
    assert pages.shown()["arms"][0]["held"] == held


def test_its_steps_lead_another_robot_through_another_scene_and_show_the_grasp():
    pages, held = SimulatedPages("block_in_bin", "so101"), []

    def is_done(shown):
        held.append(shown["arms"][0]["held"])
        return shown["task"]["step"] == "Every goal is met"

    follow(pages, is_done)
    assert re.fullmatch("_+(block)+_+", "".join(each or "_" for each in held))
    block, bin_ = (pages.world.parts()[name].p for name in ("block", "bin"))
    assert block == pytest.approx(bin_, abs=0.035)
