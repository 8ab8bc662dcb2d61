"""Waypoint files, and the switch between the operator and a script."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support.desk import Desk
from support.harness import Harness

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture
def script(tmp_path):
    def read(text, convention="ros"):
        (tmp_path / "way.yaml").write_text(text)
        return read_waypoints(tmp_path / "way.yaml", convention)

    return read


def test_a_waypoint_in_a_mode_that_takes_no_pose_is_refused(script):
    with pytest.raises(TeleopError, match=r"waypoints\[0\].mode is joints"):
        script("waypoints: [{by: [0, 0, 0.1], mode: joints}]")


def seeing(frames):
    return Harness(lookup=lambda name: frames.get(name) and Attachment("world", frames[name]))


def test_waypoints_are_visited_in_their_frames_and_the_end_releases_the_clutch(script):
    jig = Pose((0.6, 0.3, 1.0), (0.5**0.5, 0.0, 0.0, 0.5**0.5))  # turned a quarter to the left
    text = """waypoints:
      - {frame: jig, xyz: [0.05, 0, 0.1], speed: 0.3, grip: 0.25}
      - {arm: r, by: [0, 0, -0.03]}"""
    desk = Desk(seeing({"jig": jig}), script=script(text))
    right = desk.tool("R")
    desk.tap("t", then=5.0)
    assert desk.tool()[:3, 3] == pytest.approx([0.6, 0.35, 1.1], abs=2e-4)
    assert desk.moved(right, "R") == pytest.approx([0, 0, -30, 0, 0, 0], abs=0.2)
    assert desk.harness.command["left_gripper_axis1"] == pytest.approx(0.01, abs=2e-4)
    assert (desk.harness.state, desk.sent[-1]["inputs"]) == ("released", {"scripted": False})


@pytest.mark.parametrize(
    ("convention", "given"), [("ros", "170, -20, -50"), ("aim", "-170, 20, 50")]
)
def test_a_waypoints_angles_are_read_in_the_chosen_convention(script, convention, given):
    desk = Desk(script=script(f"waypoints: [{{rpy_deg: [{given}]}}]", convention))
    desk.tap("t", then=3.0)
    angles = Rotation.from_matrix(desk.tool()[:3, :3]).as_euler("ZYX", degrees=True)
    assert angles == pytest.approx([-50, -20, 170], abs=0.2)


def test_switching_to_a_script_and_back_in_mid_motion_makes_no_jump(script):
    desk = Desk(script=script("waypoints: [{by: [0, 0, -0.2]}]"))
    desk.tap("space")
    desk.tap("q", 8, then=0)
    desk.harness.mark()
    desk.tap("t", then=1.5)
    assert desk.sent[-1]["inputs"] == {"scripted": True, "own_script": True, "driver": "script"}
    desk.tap("t", then=1.5)
    heights = desk.harness.path()[:, 2, 3]
    assert 0.03 < heights[0] - heights[-1] < 0.15
    assert np.diff(heights).max() < 2e-5  # It never goes back up.
    assert desk.harness.top_speeds()[0] < 0.17
    before = desk.tool()
    desk.tap("e")
    assert desk.moved(before) == pytest.approx([0, 0, 5, 0, 0, 0], abs=0.1)


@pytest.mark.parametrize("ending", ["space", "escape", "backspace", "another's stop"])
def test_a_release_a_reset_or_any_stop_ends_a_script_for_good(script, ending):
    desk = Desk(script=script("{repeat: true, waypoints: [{by: [0, 0, -0.2]}, {home: true}]}"))
    desk.tap("t", then=1.2)
    assert desk.harness.state == "tracking"
    if ending == "another's stop":
        desk.harness.another().send_raw({"v": 1, "type": "ee_targets", "estop": 1})
    desk.tap(ending)
    assert not desk.sender.view.scripted
    desk.harness.mark()
    desk.tap("c", then=0)
    desk.tap("y", then=1.5)
    assert (desk.harness.state, desk.sender.view.scripted) == ("released", False)
    assert desk.harness.joint_travel() < 1e-6


@pytest.mark.parametrize(
    ("waypoint", "said"),
    [("{by: [2, 0, 0], speed: 0.5}", "out of reach"), ("{frame: nowhere}", "frame nowhere")],
)
def test_a_script_that_fails_says_why_and_releases(script, waypoint, said):
    desk = Desk(script=script(f"waypoints: [{waypoint}, {{arm: R, by: [0, 0, 0.1]}}]"))
    right = desk.tool("R")
    desk.tap("t", then=6.0)
    assert said in desk.sender.view.notice
    assert desk.harness.state == "released"
    assert desk.moved(right, "R") == pytest.approx([0] * 6, abs=0.01)


def test_with_no_file_t_runs_the_scenes_assembly():
    desk = Desk(seeing(layout(load_scene("gearbox"))))
    desk.tap("t", then=4.5)
    assert desk.tool("R")[:2, 3] == pytest.approx([0.58, -0.25], abs=0.003)  # over gear_1


def test_with_no_file_and_no_scene_t_says_so_and_the_operator_drives_on():
    desk = Desk()
    desk.tap("space")
    desk.tap("t", then=2.2)
    assert "no script" in desk.sender.view.notice
    assert desk.harness.state == "tracking"
    assert desk.harness.joint_travel() < 1e-5


def test_for_a_loop_with_its_own_script_t_only_releases_and_flips_the_flag():
    desk = Desk(script=None)
    desk.tap("space")
    for scripted in (True, False):
        desk.tap("t")
        latest = desk.harness.receiver.latest(desk.harness.now)
        assert (latest.clutch, latest.inputs) == (False, f'{{"scripted":{scripted}}}'.lower())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("waypoints: []", "waypoints is empty"),
        ("waypoints: [{xzy: [0, 0, 0]}]", r"waypoints\[0\].xzy is not a known key"),
        ("waypoints: [{xyz: [600, 0, 1000]}]", r"xyz\[0\] is 600; expected metres"),
        ("waypoints: [{by: [0, 0, .nan]}]", r"by\[2\] is nan"),
        ("waypoints: [{}, {by: [0, 0, 0], home: true}]", r"waypoints\[1\] may have only one"),
        ("waypoints: [{arm: left}]", "expected L, R or both"),
        ("waypoints: [{speed: 0}]", "expected m/s"),
    ],
)
def test_a_faulty_file_is_refused_with_its_key(script, text, said):
    with pytest.raises(TeleopError, match=said):
        script(text)


def test_a_waypoints_mode_may_be_in_any_case_as_on_the_wire(script):
    desk = Desk(script=script("waypoints: [{mode: INSERT, wait: 5}]"))
    desk.tap("t", then=2.0)
    assert desk.harness.converter.status().arms["L"].mode == "insert"


BEHIND = "{xyz: [-0.25, 0.55, 1.3], rpy_deg: [0, -90, 0], mode: Travel, grip: 0.5}"


def test_waypoints_travel_behind_the_robot_and_home_again(script):
    desk = Desk(script=script(f"waypoints: [{BEHIND}, {{home: true}}, {{by: [0, 0, -0.02]}}]"))
    home = desk.tool()
    desk.tap("t")
    desk.until(lambda: desk.harness.command["left_gripper_axis1"] < 0.03)
    assert desk.tool()[:3, 2:].T.flatten() == pytest.approx([-1, 0, 0, -0.25, 0.55, 1.3], abs=1e-3)
    desk.until(lambda: not desk.sender.view.scripted)
    assert desk.sender.view.notice == "The script has finished"
    assert desk.moved(home) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.2)


def test_a_waypoint_with_no_path_fails_by_name_and_moves_nothing(script):
    desk = Desk(script=script("waypoints: [{}, {xyz: [2, 0, 1], mode: travel}]"))
    desk.tap("t")
    desk.until(lambda: not desk.sender.view.scripted)
    assert "waypoints[1]: there is no path for arm L: " in desk.sender.view.notice
    desk.wait(0.3)
    assert desk.harness.joint_travel() < 1e-4 and desk.harness.state == "released"


def test_a_travel_is_judged_on_the_measured_tool(script):
    desk = Desk(script=script("waypoints: [{by: [0, 0, -0.02], mode: travel}]"))
    desk.harness.measure = lambda _: desk.harness.robot.home
    desk.tap("t")
    desk.until(lambda: not desk.sender.view.scripted)
    assert "waypoints[0]" in desk.sender.view.notice and "20 mm short" in desk.sender.view.notice


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("turn_too_far", r"waypoints\[[23]\]: arm L is \d+ degrees from its goal: .*joint"),
        ("insert_off_axis", r"waypoints\[1\]: arm L would end 60 mm from it, because insert"),
        ("home_in_rotate", r"waypoints\[1\]: arm L would end 3\d\d mm.* because rotate holds the"),
    ],
)
def test_a_waypoint_that_its_mode_cannot_reach_fails_with_the_cause(name, said):
    run = LockStep()
    with pytest.raises(ScriptFailure, match=said):
        run.run(read_waypoints(CASES / f"scripts/{name}.yaml")(run.context))


def test_a_shift_in_insert_may_stray_a_little_from_the_tools_axis_but_not_far(script):
    run = LockStep()
    run.run(script("waypoints: [{by: [0, 0, 0.01], mode: insert}]")(run.context))
    with pytest.raises(ScriptFailure, match="because insert moves only along"):
        run.run(script("waypoints: [{by: [0, 0, 0.1], mode: insert}]")(run.context))


def test_a_script_fails_if_the_fingers_push_the_tool_off_its_last_waypoint(script):
    desk = Desk(script=script("waypoints: [{grip: 0}]"))

    def pushed(command):
        is_shut = command["left_gripper_axis1"] < 0.02
        return command | {"left_arm_joint1": command["left_arm_joint1"] + 0.03 * is_shut}

    desk.harness.measure = pushed
    desk.tap("t")
    desk.until(lambda: not desk.sender.view.scripted)
    assert re.search(r"waypoints\[0\]: arm L is [\d.]+ mm from", desk.sender.view.notice)
