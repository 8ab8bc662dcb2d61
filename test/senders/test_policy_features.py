"""A policy's keys, cameras and units, as its server or its user gives them."""

import math

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.policy.playing import Options
from support.harness import Harness
from support.makers import CHECKOUT
from support.outside import R1_HOME
from support.policies import creeping, policy_server, reply_with
from support.watched import Watched

SO101_HOME = [0.0, -0.5, 0.4, 1.0, 0.0]
JAW = (-0.174533, 1.74533)  # rad, in the maker's model. LeRobot calls these 0 and 100.
RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 200
COLOURS = {"head": RED, "left_hand": GREEN, "right_hand": BLUE}


def pictures(camera):
    return np.tile(COLOURS[camera], (240, 320, 1))


def written(folder, text):
    (folder / "policy.yaml").write_text(text)
    return Options.parsed(str(folder / "policy.yaml"), "")


def test_an_so101s_policy_is_told_degrees_and_percent_and_is_obeyed_in_them():
    seen = []
    with policy_server(
        lambda observation: seen.append(observation) or reply_with([[20, -30, 25, 60, -45, 25]] * 8)
    ) as url:
        desk = Watched(url, Harness(robot="so101"))
        desk.sees(lambda: seen)
        desk.wait(2.0)
    opening = 100 * (1.2 - JAW[0]) / (JAW[1] - JAW[0])
    assert seen[0]["observation.state"] == pytest.approx([*np.degrees(SO101_HOME), opening], 1e-4)
    joints = [desk.harness.command[name] for name in desk.harness.robot.commanded_joints]
    jaw = JAW[0] + 0.25 * (JAW[1] - JAW[0])
    assert joints == pytest.approx([*np.radians([20, -30, 25, 60, -45]), jaw], abs=1e-3)


def test_an_so101s_policy_in_radians_moves_nothing_until_its_units_are_given(tmp_path):
    with policy_server(lambda _: reply_with([[0.3, *SO101_HOME[1:], 1.0]] * 8)) as url:
        desk = Watched(url, Harness(robot="so101"))
        desk.sees(lambda: "look like radians" in desk.sender.view.notice)
        assert desk.moved(desk.start) == pytest.approx([0] * 6, abs=0.05)
        options = written(tmp_path, "angles: radians\ngrip: opening")
        desk = Watched(url, Harness(robot="so101"), options=options)
        desk.sees(lambda: desk.harness.command["shoulder_pan"] == pytest.approx(0.3, abs=1e-3))


def test_the_aloha_example_gives_a_stock_openpi_server_its_keys_and_follows_its_actions():
    def aloha(request):
        seen.append(request)
        actions = np.tile(request["state"], (50, 1))
        actions[:, [5, 13]] = 0.5, 0.25
        return reply_with(actions)

    seen, options = [], Options.parsed(str(CHECKOUT / "examples/openpi_aloha.yaml"), "")
    with policy_server(aloha, reset_pose=[0, -1.5, 1.5, 0, 0, 0], version="pi0") as url:
        desk = Watched(url, pictures=pictures, options=options)
        desk.sees(lambda: desk.harness.command["left_arm_joint6"] == pytest.approx(0.5, abs=1e-3))
        desk.sees(lambda: desk.harness.command["right_gripper_axis1"] == pytest.approx(0.01))
    assert seen[0].keys() == {"state", "images", "prompt"} and seen[0]["prompt"] == "tidy up"
    images = seen[0]["images"]
    assert {name: each.shape for name, each in images.items()} == dict.fromkeys(
        ("cam_high", "cam_left_wrist", "cam_right_wrist"), (3, 240, 320)
    )
    assert [each[:, 9, 9].argmax() for each in images.values()] == [0, 1, 2]


def test_a_state_can_be_split_a_grip_reversed_and_a_picture_scaled(tmp_path):
    def closes_left(request):
        seen.append(request)
        return reply_with([np.insert(request["joints"], [6, 12], [1.0, 0.0])] * 8)

    seen = []
    text = """
    grip: closure
    sizes: {head: [224, 224]}
    request:
      joints: observation.state.joints
      gripper: observation.state.grips
      base_rgb: observation.images.head
    """
    with policy_server(closes_left, cameras=["absent"]) as url:
        desk = Watched(url, task="", pictures=pictures, options=written(tmp_path, text))
        desk.sees(lambda: desk.harness.command["left_gripper_axis1"] == pytest.approx(0.0))
    assert desk.harness.command["right_gripper_axis1"] == pytest.approx(0.04)
    assert seen[0].keys() == {"joints", "gripper", "base_rgb"}
    home = [R1_HOME[f"{side}_arm_joint{n}"] for side in ("left", "right") for n in range(1, 7)]
    assert seen[0]["joints"] == pytest.approx(home, abs=1e-5)
    assert seen[0]["gripper"].tolist() == [0, 0] and seen[0]["base_rgb"].shape == (224, 224, 3)


@pytest.mark.parametrize(
    ("text", "metadata", "words"),
    [
        ("action: joints", {"action": "poses"}, "says that action is poses"),
        ("fps: 50", {"fps": 20}, "says that fps is 20"),
        ("names: [shoulder_pan.pos, gripper.pos]", {}, "for another robot"),
        ("request: {parts: observation.environment_state}", {}, "list no parts"),
        ("{}", {"request": {"x": "\x1b[2Jstate"}}, "request has"),
        ("{}", {"fps": math.nan}, "fps"),
    ],
)
def test_features_that_do_not_fit_are_named_and_move_nothing(tmp_path, text, metadata, words):
    with policy_server(creeping(0, 0.1), **metadata) as url:
        desk = Watched(url, options=written(tmp_path, text))
        desk.sees(lambda: words in desk.sender.view.notice)
    assert desk.sender.view.notice.isprintable()
    assert desk.moved(desk.start) == pytest.approx([0] * 6, abs=0.05)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("camera: [head]", "did you mean cameras"),
        ("request: {state: state}", "expected observation.images.CAMERA, observation.state"),
        ("request: {image: observation.images.a/b}", "letters, digits"),
        ("dataset: .", "has no features.json"),
        ("version: 2", "version is 2"),
        ("", "empty"),
    ],
)
def test_a_faulty_features_file_is_refused_with_its_cause(tmp_path, text, words):
    with pytest.raises(TeleopError, match=words):
        written(tmp_path, text)


@pytest.mark.parametrize("text", ["0", "nan", "soon"])
def test_a_wait_that_is_not_a_number_of_seconds_is_refused(text):
    with pytest.raises(TeleopError, match="from 1 to 3600"):
        Options.parsed("", text)
