"""An operator's linked hands, through the real receiver."""

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.senders.scripting.scripts import no_script
from support.desk import Desk
from support.harness import Harness, moved

STILL = pytest.approx([0] * 6, abs=0.1)


def linked(**options):
    desk = Desk(**options)
    desk.sender.linked = desk.sender.clutch = True
    desk.wait(0.3)
    return desk


def tools(desk):
    return desk.tool("L"), desk.tool("R")


def assert_moved(desk, before, expected, within=0.3):
    for arm, pose in zip("LR", before, strict=True):
        assert desk.moved(pose, arm) == pytest.approx(expected, abs=within), arm


def test_keys_move_the_pair_in_full_turn_it_about_its_midpoint_and_work_both_grippers():
    desk = linked()
    before = tools(desk)
    middle = (before[0] + before[1])[:3, 3] / 2
    desk.tap("s", 8)
    for _ in range(3):
        desk.tap("j", then=0.1)
    desk.tap("x", 5)
    turn = moved(np.eye(4), turn=np.radians([0, 0, 6]))[:3, :3]
    for pose, after in zip(before, tools(desk), strict=True):
        place = middle + turn @ (pose[:3, 3] - middle) + [-0.04, 0, 0]
        assert after[:3, 3] == pytest.approx(place, abs=5e-4)
        assert after[:3, :3] == pytest.approx(turn @ pose[:3, :3], abs=2e-3)
    assert [arm["grip"] for arm in desk.sent[-1]["arms"]] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("anchor", ["absolute", "on_engage"])
def test_unlinking_at_a_limit_and_linking_again_move_nothing(anchor):
    desk = linked(anchor=anchor)
    desk.tap("a", 70, then=1.0)
    assert desk.sender.clamped("L") or desk.sender.clamped("R")
    before = tools(desk)
    for is_linked in (False, True):
        desk.tap("=", then=0.8)
        assert desk.sender.clutch and desk.sent[-1].get("linked", 0) == is_linked
        assert_moved(desk, before, [0] * 6)


def test_linking_in_mid_motion_waits_for_the_tools_to_rest_and_leaves_the_other_arm_still():
    desk = Desk()
    right = desk.tool("R")
    desk.tap("space", then=0.3)
    desk.tap("q", 10, then=0)
    desk.sender.linked = True
    desk.until(lambda: desk.sent[-1].get("linked"))
    left = desk.tool()
    desk.wait(0.5)
    assert desk.moved(left) == STILL and desk.moved(right, "R") == STILL


def test_the_link_outlasts_a_release_a_reset_of_the_target_and_a_stop_but_not_a_fresh_scene():
    desk = linked(script=no_script)
    for key in ("backspace", "t", "space", "escape", "c", "y", "space"):
        desk.tap(key, then=0.4)
        assert desk.sender.linked and desk.sent[-1]["linked"], key
    assert desk.harness.state == "tracking"
    desk.harness.converter.view.scene_resets += 1
    desk.wait(0.3)
    assert not desk.sender.linked and "linked" not in desk.sent[-1]


@pytest.mark.parametrize("key", "hbvm")
def test_home_down_and_modes_are_refused_with_the_cure(key):
    desk = linked()
    desk.tap(key, then=0.3)
    assert "unlink" in desk.sender.view.notice.lower()
    assert {arm["mode"] for packet in desk.sent for arm in packet["arms"]} == {"free"}


def test_two_tracked_hands_move_the_pair_by_their_mean():
    desk = linked()
    before = tools(desk)
    for step in range(-20, 100):
        share = np.clip(step / 30, 0, 1)
        desk.sender.track(Pose((0, 0, -0.06 * share)), "L")
        desk.sender.track(Pose((0, 0, -0.02 * share)), "R")
        desk.wait(0.01)
    assert_moved(desk, before, [0, 0, -40, 0, 0, 0])


def test_travel_takes_the_named_tool_to_its_goal_and_the_other_along():
    desk = linked()
    before, (p, wxyz) = tools(desk), desk.sender.tool("R")
    desk.sender.travel(Pose((p[0] - 0.05, p[1], p[2] - 0.05), wxyz), "R")
    desk.until(lambda: desk.sender.progress("L") == desk.sender.progress("R") == "arrived")
    desk.tap("e", 2)
    assert_moved(desk, before, [-50, 0, -40, 0, 0, 0], within=1.0)


def test_moving_either_arm_cancels_the_pairs_travel():
    desk = linked()
    before, (p, wxyz) = tools(desk), desk.sender.tool("R")
    desk.sender.travel(Pose((p[0] - 0.1, p[1], p[2] - 0.15), wxyz), "R")
    desk.until(lambda: desk.moved(before[1], "R")[2] < -10)
    desk.tap("e", then=1.5)
    assert desk.sender.progress("R") == "" and desk.moved(before[1], "R")[2] > -120
    assert_moved(desk, before, desk.moved(before[1], "R"), within=1.0)


def test_one_arm_cannot_be_linked():
    desk = Desk(Harness(robot="so101"))
    desk.tap("=", then=0.1)
    assert desk.sender.view.notice == "Linking needs two arms"
    with pytest.raises(TeleopError, match="two arms"):
        desk.sender.linked = True
