"""Waypoints that move the linked pair, or run beside one another."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support.desk import Desk
from support.harness import Harness


@pytest.fixture
def script(tmp_path):
    def read(waypoints):
        (tmp_path / "way.yaml").write_text(f"waypoints: [{waypoints}]")
        return read_waypoints(tmp_path / "way.yaml")

    return read


def run_to_its_end(desk):
    desk.tap("t", then=0)
    desk.until(lambda: not desk.sender.view.runs_script)
    return desk.sender.view.notice


@pytest.mark.parametrize("mode", ["free", "travel"])
def test_both_puts_the_midpoint_there_with_that_heading_and_grips_with_both_hands(script, mode):
    waypoint = f"{{arm: Both, xyz: [0.6, 0, 1.2], rpy_deg: [0, 0, 8], grip: 0.5, mode: {mode}}}"
    desk = Desk(script=script(waypoint))
    before = desk.tool("L"), desk.tool("R")
    assert run_to_its_end(desk) == "The script has finished"
    left, right = desk.tool("L"), desk.tool("R")
    x, y, _ = (left - right)[:3, 3]
    assert (left + right)[:3, 3] / 2 == pytest.approx([0.6, 0, 1.2], abs=1e-3)
    assert np.degrees(np.arctan2(-x, y)) == pytest.approx(8, abs=0.1)
    turn = Rotation.from_matrix(left[:3, :3] @ before[0][:3, :3].T).as_rotvec(degrees=True)
    assert turn[:2] == pytest.approx([0, 0], abs=0.1)
    relative = np.linalg.inv(before[0]) @ before[1]
    assert np.linalg.inv(left) @ right == pytest.approx(relative, abs=1e-3)
    fingers = [desk.harness.command[f"{side}_gripper_axis1"] for side in ("left", "right")]
    assert fingers == pytest.approx([0.02, 0.02], abs=3e-4)
    assert desk.sender.linked


def test_a_waypoint_for_one_arm_unlinks_the_pair(script):
    desk = Desk(script=script("{arm: both, by: [0, 0, -0.02]}, {arm: R, by: [0, 0, -0.02]}"))
    left, right = desk.tool("L"), desk.tool("R")
    run_to_its_end(desk)
    assert desk.moved(left) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.3)
    assert desk.moved(right, "R") == pytest.approx([0, 0, -40, 0, 0, 0], abs=0.3)
    assert any(packet.get("linked") for packet in desk.sent) and "linked" not in desk.sent[-1]


def test_together_starts_with_the_waypoint_before_and_the_next_waits_for_both(script):
    waypoints = (
        "{by: [0, 0, -0.02]}, {arm: R, by: [0, 0, -0.1], together: true}, {by: [0, 0, 0.03]}"
    )
    desk = Desk(script=script(waypoints))
    run_to_its_end(desk)
    left, right = (1e3 * (path[:, 2, 3] - path[0, 2, 3]) for path in map(desk.harness.path, "LR"))
    assert right[np.argmax(left < -19)] < -5
    assert right[np.argmax(left > 1)] == pytest.approx(-100, abs=0.3)
    assert left[-1] == pytest.approx(10, abs=0.3)


def test_a_failure_beside_another_waypoint_names_its_own_and_ends_both(script):
    waypoints = "{wait: 60}, {arm: R, by: [0.1, 0, 0], mode: rotate, together: true}"
    desk = Desk(script=script(waypoints))
    assert "waypoints[1]: arm R" in run_to_its_end(desk)


@pytest.mark.parametrize(
    ("waypoints", "said"),
    [
        ("{together: true}", r"\[0\] has together, but no waypoint comes before"),
        ("{arm: R}, {arm: r, together: true}", r"\[1\] has together, but arm R already"),
        ("{}, {arm: R, together: true}, {together: true}", r"\[2\] has together, but arm L"),
        ("{arm: both}, {arm: R, together: true}", r"\[1\] has together, but arm R"),
        ("{arm: R}, {arm: both, together: true}", r"\[1\] has together, but arm R"),
        ("{arm: both, mode: insert}", r"\[0\].mode is insert, which linked hands cannot"),
        ("{arm: both, home: true}", r"\[0\] sends linked hands home"),
    ],
)
def test_a_bad_combination_is_refused_when_the_file_is_read(script, waypoints, said):
    with pytest.raises(TeleopError, match=said):
        script(waypoints)


def test_both_on_a_robot_with_one_arm_fails_before_anything_moves(script):
    desk = Desk(Harness(robot="so101"), script=script("{by: [0, 0, 0.02]}, {arm: both}"))
    assert "waypoints[1].arm is both, but this robot lacks arm R" in run_to_its_end(desk)
    assert not any(packet["clutch"] for packet in desk.sent)


def test_the_shipped_waypoints_carry_the_tray_to_its_goal_with_the_cup_upright():
    run = LockStep(Parameters(scene="tray"), seed=1)
    run.run(read_waypoints(CONFIG / "tray_waypoints.yaml")(run.context))
    tray, cup = (run.world.parts()[name] for name in ("tray", "cup"))
    assert tray.p == pytest.approx((0.58, 0.15, 0.9), abs=0.01)
    assert abs(tray.wxyz[0]) > np.cos(0.05 / 2) and cup.z_axis[2] > 0.999
    assert cup.p == pytest.approx((0.58, 0.15, 0.955), abs=0.04)
    run.run(run.settle())
    assert all(each.verdict.met for each in run.judge.standings)
