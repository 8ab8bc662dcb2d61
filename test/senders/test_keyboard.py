"""The keys, through the client, the wire and the real control stages."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.link.session import Session
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.devices.keyboard import Key
from aim_teleop_ros.senders.requests import Engage
from aim_teleop_ros.senders.terminal.key_codes import KeyDecoder
from support.desk import Desk
from support.harness import Harness

STILL = pytest.approx([0] * 6, abs=0.05)


@pytest.fixture
def desk():
    desk = Desk()
    desk.tap("space")
    return desk


def test_it_starts_released_and_neither_keys_nor_engaging_move_anything():
    desk = Desk()
    desk.tap("w", 5)
    desk.tap("x", 5)
    assert desk.harness.state == "released"
    desk.tap("space")
    assert desk.harness.state == "tracking"
    assert desk.harness.joint_travel() < 1e-5
    assert desk.harness.command["left_gripper_axis1"] == pytest.approx(0.04)


def test_a_tap_is_5_mm_or_2_degrees_along_level_axes(desk):
    pairs = [("w", "s"), ("a", "d"), ("e", "q"), ("u", "o"), ("i", "k"), ("j", "l")]
    for axis, keys in [*enumerate(pairs), (0, ("up", "down")), (1, ("left", "right"))]:
        for key, sign in zip(keys, (1, -1), strict=True):
            before = desk.tool()
            desk.tap(key)
            expected = np.eye(6)[axis] * sign * (5 if axis < 3 else 2)
            assert desk.moved(before) == pytest.approx(expected, abs=0.05), key


def test_precision_and_shift_each_give_a_fifth(desk):
    before = desk.tool()
    desk.tap("e", shift=True, then=1.0)
    desk.tap("p")
    desk.tap("j")
    assert desk.moved(before) == pytest.approx([0, 0, 1, 0, 0, 0.4], abs=0.02)
    assert desk.sent[-1]["precision"] == 1


def test_aim_angles_turn_the_other_way():
    desk = Desk(convention="aim")
    before = desk.tool()
    desk.tap("space")
    desk.tap("j")
    assert desk.moved(before) == pytest.approx([0, 0, 0, 0, 0, -2], abs=0.05)


def test_a_held_key_moves_evenly_and_stops_soon_after_its_last_repeat(desk):
    desk.tap("q", 10, then=0)
    desk.harness.mark()
    desk.tap("q", 10, then=0)
    speeds = -np.diff(desk.harness.path()[:, 2, 3]) / 0.01
    assert speeds.min() > 0.1 and speeds.max() < 0.15  # 5 mm every 40 ms is 0.125 m/s
    desk.wait(0.5)
    before = desk.tool()
    desk.wait(1.0)
    assert desk.moved(before) == pytest.approx([0] * 6, abs=0.2)


def test_a_burst_of_keys_from_a_stalled_link_moves_3_cm_at_most(desk):
    before = desk.tool()
    for _ in range(200):
        desk.press(Key("q"))
    desk.wait(2.0)
    assert desk.moved(before)[2] == pytest.approx(-30, abs=0.1)


def test_pushing_out_of_reach_stores_no_motion_and_backing_off_acts_at_once(desk):
    hand, leads = desk.sender.view.hands["L"], []
    desk.each_cycle.append(lambda _: leads.append(hand.pose.distance_to(hand.tool)))
    desk.tap("w", 150)
    assert hand.clamped
    assert max(leads) < 0.055
    before = desk.tool()
    desk.tap("s", 2)
    assert desk.moved(before)[0] < -5


def test_tab_changes_the_arm_and_x_closes_only_its_gripper(desk):
    left, right = desk.tool("L"), desk.tool("R")
    desk.tap("tab", then=0)
    desk.tap("e", 2, then=0)
    desk.tap("x", 5)
    assert desk.moved(left) == STILL
    assert desk.moved(right, "R") == pytest.approx([0, 0, 10, 0, 0, 0], abs=0.05)
    assert desk.harness.command["right_gripper_axis1"] == pytest.approx(0.02, abs=1e-4)
    assert desk.harness.command["left_gripper_axis1"] == pytest.approx(0.04)


def test_v_points_the_tool_down_on_the_spot_and_h_brings_it_home_even_if_held(desk):
    home = desk.tool()
    desk.tap("q", 20)
    lowered = desk.tool()
    desk.tap("v", then=2.0)
    assert desk.tool()[:3, 2] == pytest.approx([0, 0, -1], abs=2e-3)
    assert desk.moved(lowered)[:3] == pytest.approx([0, 0, 0], abs=0.2)
    desk.tap("h", 50)
    assert desk.moved(home) == pytest.approx([0] * 6, abs=0.2)


def test_going_round_the_modes_leaves_nothing_to_catch_up(desk):
    desk.tap("m")
    start = desk.tool()
    desk.tap("a", 10)
    desk.tap("i", 10)
    assert np.linalg.norm(desk.moved(start)[:3]) > 2
    before = desk.tool()
    desk.tap("m")
    assert desk.sent[-1]["arms"][0]["mode"] == "rotate"
    desk.tap("w", 10)
    desk.tap("m", then=1.5)
    assert desk.sent[-1]["arms"][0]["mode"] == "free"
    assert desk.moved(before) == pytest.approx([0] * 6, abs=0.1)


def test_engaging_again_in_mid_motion_does_not_go_back_to_an_old_answer(desk):
    desk.tap("q", 12, then=0.03)
    desk.harness.mark()
    desk.tap("space", 2, then=1.5)
    assert desk.harness.state == "tracking"
    heights = desk.harness.path()[:, 2, 3]
    assert heights[-1] - heights.min() < 1e-4


def test_a_reset_is_held_for_100_ms_and_acts_once(desk):
    desk.sent.clear()
    desk.harness.mark()
    desk.tap("backspace")
    times = [packet["t"] for packet in desk.sent if packet["reset"]]
    assert times[-1] - times[0] == pytest.approx(0.1, abs=0.025)
    assert desk.harness.converter.status().reset_count == 1
    assert desk.harness.joint_travel() < 1e-5


def test_a_stop_is_repeated_until_it_is_heard_and_cleared_only_when_confirmed(desk):
    desk.connected = False
    desk.tap("escape", then=0.3)
    desk.connected = True
    desk.wait(0.3)
    for key in ("y", "c", "n", "y", "space"):
        desk.tap(key, then=0.3)
        assert desk.harness.state == "estopped", key
    desk.tap("c", then=0.1)
    desk.tap("y")
    assert desk.harness.state == "released"
    desk.tap("space")
    assert desk.harness.state == "tracking"


def test_a_sender_that_loses_the_link_or_is_held_up_must_be_engaged_again(desk):
    desk.connected = False
    desk.wait(2.0)
    desk.connected = True
    desk.wait(0.3)
    assert desk.harness.state == "released"
    desk.tap("space")
    desk.harness.wait(1.2)
    desk.wait(0.3)
    assert desk.harness.state == "released"


def test_beside_an_owner_it_keeps_quiet_and_takes_over_only_once_that_one_has_released():
    harness = Harness()
    other = harness.operator
    other.send()
    desk = Desk(harness)
    desk.each_cycle.append(lambda _: other.send())
    desk.wait(0.3)
    refused = harness.receiver.refusals()["not_owner"]
    desk.wait(1.0)
    assert harness.receiver.refusals()["not_owner"] == refused
    desk.tap("space")
    assert not desk.sender.view.clutch
    assert "another sender" in desk.sender.view.notice
    other.fields["clutch"] = 0
    desk.tap("space")
    assert harness.converter.status().owner == desk.session.id


def test_it_drives_a_signed_receiver_and_a_one_armed_robot(tmp_path):
    (tmp_path / "key").write_text("ab" * 32)
    desk = Desk(Harness(robot="so101", key_file=str(tmp_path / "key")), key=b"\xab" * 32)
    before = desk.tool()
    for key in ("tab", "space", "e", "e"):
        desk.tap(key)
    assert desk.moved(before)[:3] == pytest.approx([0, 0, 10], abs=0.5)
    assert not desk.harness.receiver.refusals()


def decoded(*chunks):
    decoder = KeyDecoder()
    keys = [key for at, chunk in enumerate(chunks) for key in decoder.feed(chunk, at * 0.01)]
    return keys + decoder.feed("", len(chunks) * 0.01 + 0.06)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("\x1b[A\x1bOD", [Key("up"), Key("left")]),
        ("\x1b[1;2B", [Key("down", True)]),
        ("W \t\x7f", [Key("w", True), Key("space"), Key("tab"), Key("backspace")]),
        ("\x1b", [Key("escape")]),
        ("w\x1bw", [Key("w"), Key("escape"), Key("w")]),
        ("\x1b\x1b[C", [Key("escape"), Key("right")]),
        ("\x1bOO", [Key("escape"), Key("o", True), Key("o", True)]),
        ("\x1b[15~\x1bOP\x1b[H\x1b[[A", []),
        ("\x1b[200~git status\x1b[201~e", [Key("e")]),
    ],
)
def test_keys_are_read_alike_whether_they_come_whole_or_byte_by_byte(text, keys):
    assert decoded(text) == decoded(*text) == keys


@given(st.text("\x1b[O;012~ABw ", max_size=12))
def test_esc_is_a_stop_whatever_came_before_it(text):
    assert decoded(text + "\x1b")[-1] == Key("escape")


def test_the_first_answer_with_poses_makes_it_ready_however_soon_it_follows_one_without():
    client = TeleopClient(session := Session(lambda _: None, "world"))
    pose = {"p": [0.5, 0.3, 1.0], "q": [1, 0, 0, 0]}
    arm = dict(pose, id="L", ee_frame="tool", grip=1, clamped=[], home=pose, measured=pose)
    for now, state, arms in ((1.0, "waiting_for_robot", []), (1.01, "idle", [arm])):
        answer = {"type": "ee_state", "t": now, "frame": "world", "state": state, "arms": arms}
        session.receive(json.dumps(answer).encode(), now)
        client.step(now)
    client.submit(Engage())
    assert client.view.clutch
