"""Each `clamped` cause is told in words that name the joint or the obstacle."""

import json

import pytest

from aim_teleop_ros.link import signing
from aim_teleop_ros.link.terms import Remark
from support.harness import Harness, entry, moved
from support.makers import matrix

DOWN = {"L": (0.0, 0.879, -0.477, 0.0), "R": (0.0, 0.879, 0.477, 0.0)}


def why(harness, arm="L"):
    told = harness.operator.ask()["arms"]["LR".index(arm)].get("why", "")
    assert told == harness.converter.status().arms[arm].message
    return told


def with_shelf(folder, name="shelf", **options):
    shelf = f"{{name: {name}, box: [0.3, 1.2, 0.02], xyz: [0.7, 0, 1.12]}}"
    (folder / "scene.yaml").write_text(f"version: 1\nobstacles: [{shelf}]\n", "utf-8")
    return Harness(scene=str(folder / "scene.yaml"), **options)


def test_an_arm_that_is_not_clamped_has_no_why():
    assert "why" not in Harness().operator.ask()["arms"][0]


@pytest.mark.parametrize(("turn", "side"), [(1, "upper"), (-1, "lower")])
def test_a_joint_at_its_limit_is_named_with_the_side(turn, side):
    harness = Harness(start={"left_arm_joint6": 2.7 * turn})
    home = harness.tool()
    harness.operator.stream(1.0, entry("L", moved(home, turn=0.3 * turn * home[:3, 2])))
    assert why(harness).startswith(f"left_arm_joint6 is at its {side} limit; ")


def test_an_obstacle_is_named_with_the_link_that_is_near_it(tmp_path):
    harness = with_shelf(tmp_path)
    harness.operator.stream(1.2, entry("L", moved(harness.tool(), (0, 0, -0.1))))
    assert why(harness).startswith("left_arm_link6 is too near shelf; ")


def test_each_of_two_arms_that_meet_names_its_own_link_first():
    harness = Harness()
    harness.operator.stream(4.0, *(entry(arm, matrix((0.58, 0, 1.0), DOWN[arm])) for arm in "LR"))
    for arm, ours, theirs in (("L", "left", "right"), ("R", "right", "left")):
        assert why(harness, arm).startswith(ours)
        assert f" is too near {theirs}_" in why(harness, arm)


@pytest.mark.parametrize(("gap", "words"), [(0.2, "rests 0.20 rad"), (0.5, "is not following")])
def test_a_joint_that_is_held_back_is_named(gap, words):
    harness = Harness()
    harness.wait(1.2)
    harness.measure = lambda command: command | {"left_arm_joint3": -1.2 + gap}
    harness.wait(1.2)
    assert why(harness).startswith(f"left_arm_joint3 {words}")


def test_a_singular_wrist_names_the_joints_that_are_in_line():
    harness = Harness(start={"left_arm_joint5": 0.0})
    tool, wrist = harness.tool(), harness.reference.pose("left_arm_link5", harness.command)
    said = set()
    for step in range(60):
        turned = moved(tool, turn=0.02 * step * wrist[:3, 1])
        harness.operator.stream(0.01, entry("L", turned))
        said.add(harness.converter.status().arms["L"].message)
    assert any("left_arm_joint4 and left_arm_joint6 move the tool alike" in each for each in said)


@pytest.mark.parametrize("name", ["shelf", "s" * 60])
def test_the_words_never_push_a_signed_answer_past_the_size_limit(name, tmp_path):
    key = tmp_path / "key"
    key.write_text("ab" * 32)
    harness = with_shelf(tmp_path, name)
    signed = with_shelf(tmp_path, name, key_file=str(key))
    signed.receiver._robot = harness.converter.view
    inside = [entry(arm, moved(harness.tool(arm), (0, 0, -0.1)), mode="travel") for arm in "LR"]
    harness.operator.stream(1.9, *inside)
    harness.converter.remarks = (
        Remark("slow_loop", "The control loop is slow (12 of 100 ticks a second)"),
    ) * 3
    request = signing.sign(b'{"type":"ee_state_request"}', signing.read_key(str(key)))
    answer = signed.receiver.handle(request, ("127.0.0.1", 1), 0.0)
    assert len(answer) <= 1200
    arms = json.loads(signing.verified(answer, signing.read_key(str(key))))["arms"]
    assert [arm["clamped"] for arm in arms] == [["no_path"]] * 2
