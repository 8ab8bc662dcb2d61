import os

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.devices.spacemouse import SpaceMouse
from support.desk import Desk
from support.harness import DT
from support.hidraw import Puck

STILL = pytest.approx([0] * 6, abs=0.05)
LEFT, RIGHT = 1, 2


def at_desk(root):
    desk = Desk()
    desk.devices.append(SpaceMouse(desk.sender, root))
    return desk


def click(desk, puck, bits, seconds=0.05):
    puck.buttons(bits)
    desk.wait(seconds)
    puck.buttons(0)
    desk.wait(0.4)


def push(desk, puck, counts, seconds=0.2):
    for _ in range(round(seconds / DT)):
        puck.push(counts)
        desk.wait(DT)


@pytest.mark.parametrize("is_split", [True, False], ids=["two reports", "one report"])
def test_each_axis_of_the_cap_moves_the_tool_as_the_hand_does(tmp_path, is_split):
    puck = Puck(tmp_path, is_split=is_split)
    desk = at_desk(tmp_path)
    click(desk, puck, LEFT)
    # Right, toward the user and down are -y, -x and -z; turns about them likewise.
    for axis, way in enumerate([1, 0, 2, 4, 3, 5]):
        before = desk.tool()
        push(desk, puck, 350 * np.eye(6, dtype=int)[axis])
        puck.push([0] * 6)
        desk.wait(0.8)
        full = 150 * 0.2 if way < 3 else np.degrees(0.9 * 0.2)
        assert desk.moved(before) == pytest.approx(-full * np.eye(6)[way], abs=0.3), axis


def test_a_resting_caps_noise_and_other_reports_move_nothing(tmp_path):
    puck = Puck(tmp_path)
    desk = at_desk(tmp_path)
    click(desk, puck, LEFT)
    before = desk.tool()
    for report in (b"\x17\x64\x00", b"\1\xff\x7f", b"\3", b"\x1c" + b"\x7f" * 12):
        puck.report(report)
    push(desk, puck, [20, -30, 25, 10, -15, 30], 0.5)
    assert desk.moved(before) == STILL and desk.sender.clutch


def test_a_push_whose_reports_stop_ends_by_itself(tmp_path):
    puck = Puck(tmp_path)
    desk = at_desk(tmp_path)
    click(desk, puck, LEFT)
    before = desk.tool()
    puck.push([0, 0, 350, 0, 0, 0])
    desk.wait(2.0)
    assert -35 < desk.moved(before)[2] < -5


def test_the_right_button_works_the_gripper_and_held_it_changes_arm(tmp_path):
    puck = Puck(tmp_path)
    desk = at_desk(tmp_path)
    click(desk, puck, LEFT)
    click(desk, puck, RIGHT, 0.7)
    click(desk, puck, RIGHT)
    desk.wait(0.8)
    grips = [desk.harness.command[f"{side}_gripper_axis1"] for side in ("left", "right")]
    assert grips == pytest.approx([0.04, 0.0], abs=1e-3)


def test_it_is_found_late_among_other_devices_and_unplugging_it_releases(tmp_path):
    Puck(tmp_path, 0, vendor=0x046D, product=0xC52B).buttons(LEFT)  # a mouse's receiver
    desk = at_desk(tmp_path)
    desk.wait(0.1)
    assert "plug one in" in desk.devices[0].status
    _, puck = (Puck(tmp_path, n, product=0xC652, is_split=False) for n in (1, 2))
    desk.wait(1.1)
    click(desk, puck, LEFT)
    push(desk, puck, [0, 0, 350, 0, 0, 0])
    assert desk.harness.state == "tracking"
    puck.unplug()
    desk.wait(0.05)
    assert desk.harness.state == "released" and "unplugged" in desk.sender.view.notice


def test_a_forbidden_device_gets_the_udev_rule_for_it_alone(tmp_path, monkeypatch):
    def refuse(path, *_):  # File modes do not hold for root, as whom CI may run.
        raise PermissionError(13, "Permission denied", path)

    Puck(tmp_path, product=0xC62E)
    desk = Desk()
    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(TeleopError) as refusal:
        SpaceMouse(desk.sender, tmp_path)
    assert 'ATTRS{idVendor}=="256f", ATTRS{idProduct}=="c62e", TAG+="uaccess"' in str(refusal.value)
    assert "/etc/udev/rules.d/70-" in str(refusal.value)


@pytest.mark.parametrize(
    "other",
    [{"product": 0xC650}, {"product": 0xC641, "usage": 2}, {"product": 0xC652, "usage": 8}],
    ids=["a CadMouse", "any mouse, by its descriptor", "a CadMouse's universal receiver"],
)
def test_a_spacemouse_is_chosen_over_the_same_makers_other_devices(tmp_path, other):
    Puck(tmp_path, 0, **other)
    puck = Puck(tmp_path, 1, usage=8)
    desk = at_desk(tmp_path)
    assert desk.devices[-1].status == "SpaceMouse: 256f:c635"
    start = desk.tool("L")
    click(desk, puck, LEFT)
    push(desk, puck, (0, 0, 350, 0, 0, 0))
    assert desk.moved(start, "L")[2] < -10


def test_holding_the_right_button_for_2_s_links_the_hands_and_changes_nothing_else(tmp_path):
    puck = Puck(tmp_path)
    desk = at_desk(tmp_path)
    click(desk, puck, LEFT)
    click(desk, puck, RIGHT, 2.1)
    assert desk.sender.linked and desk.sender.view.arm == "L"
    assert [arm["grip"] for arm in desk.sent[-1]["arms"]] == pytest.approx([1, 1])
