"""Clutch, timeout, catch-up, anchors, reset, frames and grip, from packets to joint targets."""

import math

import numpy as np
import pytest

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.resources import CONFIG
from support.harness import Harness, entry, moved
from support.makers import matrix, separation

CATCH_UP = 0.15 * 1.05  # m/s, with a margin
FINGER = "left_gripper_axis1"


@pytest.fixture
def harness():
    return Harness()


@pytest.fixture
def operator(harness):
    return harness.operator


@pytest.fixture
def home(harness):
    return harness.tool()


def assert_at(harness, goal, arm="L", frame=None):
    distance, angle = separation(harness.tool(arm, frame), goal)
    assert distance < 2e-4
    assert angle < 1e-3


def test_commands_begin_with_the_first_complete_joint_state_and_hold_it(harness):
    assert harness.state == "idle"
    harness.wait(1.0)
    assert harness.joint_travel() == 0.0
    assert list(harness.result["L"].joints.values()) == [-0.4, 1.9, -1.2, 0.1, 1.0, 0.2]
    assert harness.result["R"].gripper == 0.04


def test_a_step_is_smoothed_with_a_time_constant_of_75_ms(harness, operator, home):
    operator.stream(0.1, entry("L", home))
    operator.stream(0.15, entry("L", moved(home, (0, 0.005, 0), (0, 0, 0.02))))
    distance, angle = separation(harness.tool(), home)
    assert distance == pytest.approx(0.005 * (1 - math.exp(-2)), rel=0.01)
    assert angle == pytest.approx(0.02 * (1 - math.exp(-2)), rel=0.01)


@pytest.mark.parametrize("cause", ["clutch", "timeout", "estop"])
def test_arms_brake_within_their_limit_hold_and_forget_the_old_target(
    harness, operator, home, cause
):
    operator.fields["precision"] = int(cause == "timeout")
    operator.stream(0.25, lambda t: entry("L", moved(home, (0, 0, 0.8 * t)), grip=0.0))
    if cause == "timeout":
        harness.wait(0.51)
    else:
        operator.send(**{"clutch": {"clutch": 0}, "estop": {"estop": 1}}[cause])
    finger = harness.command[FINGER]
    harness.wait(0.12)
    assert (
        harness.state == {"clutch": "released", "timeout": "timed_out", "estop": "estopped"}[cause]
    )
    harness.assert_within_joint_limits()
    harness.mark()
    operator.stream(1.0)  # engaged again, with no pose
    assert harness.joint_travel() == 0.0
    assert harness.result["L"].gripper == finger
    assert harness.tool()[2, 3] < home[2, 3] + 0.18


def test_engaging_20_cm_away_closes_the_gap_at_catch_up_speed(harness, operator, home):
    goal = moved(home, (0, 0, 0.2), (0, 0, 0.4))
    operator.stream(2.2, entry("L", goal))
    assert 0.14 < harness.top_speeds()[0] < CATCH_UP
    assert harness.top_speeds()[1] < 1.05
    assert_at(harness, goal)


def test_a_hand_that_circles_while_the_gap_closes_is_followed_as_usual(harness, operator, home):
    operator.stream(1.0, lambda t: entry("L", moved(home, (0, 0.03 * math.sin(6 * t), 0.2))))
    path = harness.path()[:, :3, 3] - home[:3, 3]
    assert np.diff(path[:, 2]).max() / 0.01 < CATCH_UP * 1.05
    assert np.ptp(path[:, 1]) > 0.05


@pytest.mark.parametrize(
    "stray", [((0.3, 0, 0), (0, 0, 0)), ((50, 0, 0), (0, 0, 0)), ((0, 0, 0), (2, 0, 0))]
)
def test_one_stray_pose_moves_the_tool_by_under_a_millimetre(harness, operator, home, stray):
    operator.stream(0.2, entry("L", home))
    operator.stream(0.01, entry("L", moved(home, *stray)))
    operator.stream(0.5, entry("L", home))
    assert max(separation(tool, home)[0] for tool in harness.path()) < 0.001
    assert harness.joint_travel() < 0.005


@pytest.mark.parametrize("held_back", [{"precision": 1}, {"mode": "insert"}, {"mode": "rotate"}])
def test_motion_left_over_from_precision_or_a_mode_is_caught_up_with(
    harness, operator, home, held_back
):
    mode, precision = held_back.get("mode", "free"), held_back.get("precision", 0)
    operator.stream(
        0.5,
        lambda t: entry("L", moved(home, (0, 0.1 * t, 0.4 * t)), mode=mode),
        precision=precision,
    )
    goal = moved(home, (0, 0.049, 0.196))
    operator.stream(2.5, entry("L", goal))
    assert harness.top_speeds()[0] < CATCH_UP
    assert_at(harness, goal)


def test_a_link_that_drops_for_3_s_while_the_hand_moves_resumes_with_no_jump(
    harness, operator, home
):
    operator.stream(0.2, entry("L", home))
    harness.wait(3.0)
    assert harness.joint_travel() < 1e-6
    operator.stream(1.5, entry("L", moved(home, (0, 0, 0.09))))
    assert harness.top_speeds()[0] < CATCH_UP
    assert_at(harness, moved(home, (0, 0, 0.09)))


def test_a_quaternion_that_changes_sign_moves_nothing(harness, operator, home):
    plain = entry("L", home)
    flipped = plain | {"q": [-x for x in plain["q"]]}
    operator.stream(1.0, lambda t: flipped if round(t * 100) % 2 else plain)
    assert harness.joint_travel() < 1e-6


def test_engaging_over_75_cm_away_holds_that_arm_and_says_why(harness, operator, home):
    right = moved(harness.tool("R"), (0, 0, 0.03))
    operator.stream(1.0, entry("L", moved(home, (0, 0, -1.06)), grip=0), entry("R", right))
    assert_at(harness, home)
    assert_at(harness, right, "R")
    assert harness.result["L"].clamped == ("too_far",)
    assert harness.result["L"].gripper == 0.04
    message = harness.converter.status().arms["L"].message
    assert all(word in message for word in ("1.06 m", "frame", "reset"))


def test_an_arm_left_out_keeps_its_target_and_heartbeats_keep_the_link(harness, operator, home):
    goal = moved(home, (0, 0, 0.15))
    operator.stream(0.05, entry("L", goal))
    operator.stream(2.0)
    assert harness.state == "tracking"
    assert_at(harness, goal)


def test_an_arm_that_returns_after_half_a_second_engages_afresh(harness, operator, home):
    operator.stream(0.1, entry("L", home))
    operator.stream(0.6)
    operator.stream(1.0, entry("L", moved(home, (0, 0, 0.09))))
    assert harness.top_speeds()[0] < CATCH_UP


def test_one_datagram_for_each_arm_loses_neither(harness, operator):
    goals = {arm: moved(harness.tool(arm), (0, 0, 0.03)) for arm in "LR"}
    for _ in range(100):
        operator.send(entry("L", goals["L"]))
        operator.stream(0.01, entry("R", goals["R"]))
    assert_at(harness, goals["L"])
    assert_at(harness, goals["R"], "R")


@pytest.mark.parametrize("how", ["overtaken", "held high", "released", "arm comes later"])
def test_a_reset_anchors_the_senders_pose_to_the_tool_exactly_once(harness, operator, home, how):
    hand = matrix((3.0, -2.0, 0.1), (0.5, 0.5, 0.5, 0.5))
    arms = () if how == "arm comes later" else (entry("L", hand),)
    operator.send(*arms, reset=1, clutch=int(how != "released"))
    if how != "overtaken":
        harness.tick()
    operator.fields["reset"] = int(how == "held high")
    operator.stream(0.5, entry("L", hand))
    assert harness.joint_travel() < 1e-6
    operator.stream(1.0, entry("L", moved(hand, (0, 0, 0.05), (0, 0, 0.2))))
    # Up is up, and a turn about it is one.
    assert_at(harness, moved(home, (0, 0, 0.05), (0, 0, 0.2)))
    assert harness.receiver.take_reset()
    assert not harness.receiver.take_reset()


def test_with_an_absolute_anchor_a_reset_leaves_no_offset(harness, operator, home):
    goal = moved(home, (0, 0, 0.05))
    operator.stream(1.5, entry("L", goal), anchor="absolute", reset=1)
    assert_at(harness, goal)


def test_on_engage_anchors_wherever_the_hand_is_each_time(harness, operator, home):
    operator.fields["anchor"] = "on_engage"
    for start in ((5, 0, 0), (-1, 2, 0)):
        operator.stream(0.1, entry("L", matrix(start)))
        operator.stream(1.0, entry("L", moved(matrix(start), (0, 0, 0.03))))
        operator.stream(0.1, entry("L", matrix(start)), clutch=0)
    operator.stream(0.1, entry("L", matrix((0, 0, 0))))
    operator.stream(1.0, entry("L", matrix((1, 1, 1))))  # a jump
    assert_at(harness, moved(home, (0, 0, 0.06)))


def test_each_sender_keeps_its_offset_through_a_timeout_and_another_owner(harness, operator, home):
    hand = moved(home, (0.3, 0, 0))
    operator.stream(0.1, entry("L", hand), reset=1)
    harness.wait(0.6)
    harness.another().stream(1.2, entry("L", moved(home, (0, 0, 0.05))))
    assert_at(harness, moved(home, (0, 0, 0.05)))
    harness.wait(0.6)
    operator.stream(1.2, entry("L", hand))
    assert_at(harness, home)


@pytest.mark.parametrize("frame", ["torso", "base_link", "torso_link2"])
@pytest.mark.parametrize("ee_frame", ["left_gripper_tcp", "left_arm_link6", "left_realsense_link"])
def test_poses_are_of_the_named_ee_frame_in_the_named_frame(harness, operator, frame, ee_frame):
    goal = moved(
        harness.reference.pose(ee_frame, harness.command, frame), (0.02, 0.03, 0), (0, 0.1, 0)
    )
    operator.stream(1.2, entry("L", goal, ee_frame=ee_frame), frame=frame)
    assert separation(harness.reference.pose(ee_frame, harness.command, frame), goal)[0] < 1e-4


def test_a_frame_from_the_lookup_is_followed_until_it_goes_stale():
    stale = []

    def lookup(name):
        if stale:
            raise Refusal("stale_frame", name)
        return Attachment("world", Pose((1.0, 0.0, 0.0)), 5.0) if name == "bench" else None

    harness = Harness(lookup=lookup)
    goal = moved(harness.tool(), (0, 0, 0.2))
    harness.operator.stream(0.5, entry("L", moved(goal, (-1, 0, 0))), frame="bench")
    stale.append(True)
    harness.operator.stream(1.5, entry("L", moved(goal, (-1, 0, 0))), frame="bench")
    assert 0.12 < separation(harness.tool(), goal)[0] < 0.15
    assert harness.receiver.refusals() == {"stale_frame": 150}


def test_legacy_senders_aim_link6_in_base_link_with_no_clutch():
    harness = Harness(**read_parameter_file(CONFIG / "legacy_senders.yaml"))
    operator = harness.operator
    operator.fields = {"frame": "torso"}
    told = operator.ask(frame="torso")["arms"][0]
    link6 = harness.reference.pose("left_arm_link6", harness.command, "base_link")
    assert separation(matrix(told["p"], told["q"]), link6)[0] < 1e-6
    goal = moved(link6, (0, 0, 0.05))
    operator.stream(1.2, entry("L", goal, ee_frame="left_gripper_tcp"))
    assert separation(harness.reference.pose("left_arm_link6", harness.command), goal)[0] < 1e-4


@pytest.mark.parametrize(("start", "end"), [(1.0, 0.0), (0.0, 1.0)])
def test_a_slow_ramp_of_grip_reaches_the_very_end(start, end):
    harness = Harness(start={FINGER: 0.04 * start})
    home = harness.tool()
    harness.operator.stream(
        3.0, lambda t: entry("L", home, grip=start + (end - start) * min(1, t / 2.53))
    )
    assert harness.command[FINGER] == 0.04 * end


def test_grip_ignores_changes_inside_its_deadband_and_keeps_to_the_fingers_speed(
    harness, operator, home
):
    operator.stream(1.0, entry("L", home, grip=0.5))
    operator.stream(1.0, entry("L", home, grip=0.515))
    operator.stream(0.1, entry("L", home))
    assert harness.command[FINGER] == pytest.approx(0.02)
    operator.stream(1.0, entry("L", home, grip=0.53))
    assert harness.command[FINGER] == pytest.approx(0.0212)
    assert (
        np.abs(np.diff([command[FINGER] for _, command in harness.history])).max() <= 0.0007 + 1e-9
    )


@pytest.mark.parametrize(
    ("anchor", "opening"), [("on_reset", 0.0), ("on_engage", 0.0), ("absolute", 0.04)]
)
def test_a_later_owner_opens_no_gripper_until_its_grip_has_changed(
    harness, operator, home, anchor, opening
):
    operator.stream(1.0, entry("L", home, grip=0))
    harness.wait(0.6)
    later = harness.another(anchor=anchor)
    later.stream(1.0, entry("L", home, grip=1))
    assert harness.command[FINGER] == opening
    later.stream(1.0, entry("L", home, grip=0.9))
    assert harness.command[FINGER] == pytest.approx(0.036)


@pytest.mark.parametrize(
    "change",
    [
        {"filter": "adaptive"},
        {"position_time_constant": 0.02},
        {"position_time_constant": 0.5},
        {"free_linear_speed": 0.02},
    ],
)
def test_changing_a_parameter_in_mid_motion_makes_no_jump(harness, operator, home, change):
    operator.stream(0.5, lambda t: entry("L", moved(home, (0, 0, 0.05 * t))))
    harness.converter.parameters = harness.converter.parameters.changed(change)
    operator.stream(0.5, lambda t: entry("L", moved(home, (0, 0, 0.05 * (t + 0.5)))))
    harness.assert_within_joint_limits()
    assert harness.top_speeds()[0] < 0.2


def test_the_adaptive_filter_lags_less_than_half_as_much_at_5_cm_a_second():
    lags = {}
    for name in ("lowpass", "adaptive"):
        harness = Harness(filter=name)
        home = harness.tool()
        harness.operator.stream(2.0, lambda t, home=home: entry("L", moved(home, (0, 0, 0.05 * t))))
        lags[name] = 1.99 - (harness.tool()[2, 3] - home[2, 3]) / 0.05
    assert lags["lowpass"] == pytest.approx(0.07, abs=0.005)
    assert 0.0 < lags["adaptive"] < lags["lowpass"] / 2
