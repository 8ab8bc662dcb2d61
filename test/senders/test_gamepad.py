"""A virtual pad, through SDL itself."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.senders.devices.gamepad import Gamepad
from aim_teleop_ros.senders.devices.pad import shaped
from support.desk import Desk
from support.virtual_pad import VirtualPad


@pytest.fixture
def desk():
    desk = Desk()
    desk.devices.append(Gamepad(desk.sender))
    desk.pad = VirtualPad()
    desk.pad.plug()
    desk.wait(0.1)
    yield desk
    desk.pad.unplug()


def press(desk, button, seconds=0.05, then=0.5):
    desk.pad.button(button, True)
    desk.wait(seconds)
    desk.pad.button(button, False)
    desk.wait(then)


def test_untouched_triggers_and_drifting_sticks_move_nothing(desk):
    desk.pad.axis("right_trigger", 0.0)  # The left one stays mid-way.
    desk.pad.axis("left_x", 0.1)
    desk.pad.axis("right_y", -0.12)
    press(desk, "a", then=1.0)
    assert desk.harness.state == "tracking"
    assert desk.harness.joint_travel() < 1e-5


def test_each_control_moves_the_tool_along_its_own_axis(desk):
    press(desk, "a")
    for control, value, axis, amount in [
        ("left_y", -1, 0, 30),
        ("left_x", 1, 1, -30),
        ("left_trigger", 1, 2, -30),
        ("right_trigger", 1, 2, 30),
        ("right_y", -1, 4, math.degrees(0.18)),
        ("right_x", -1, 5, math.degrees(0.18)),
        ("right", None, 3, math.degrees(0.09)),
        ("down", None, 4, -math.degrees(0.09)),
    ]:
        before = desk.tool()
        if value is None:
            press(desk, control, 0.2, then=0)
        else:
            desk.pad.axis(control, value)
            desk.wait(0.2)
            desk.pad.axis(control, 0)
        desk.wait(0.8)
        assert desk.moved(before) == pytest.approx(np.eye(6)[axis] * amount, abs=0.1), control


def test_a_long_press_of_a_is_a_deadman_and_a_tap_is_a_switch(desk):
    desk.pad.button("a", True)
    desk.wait(0.6)
    states = [desk.harness.state]
    for seconds in (0.0, 0.05, 0.05):
        press(desk, "a", seconds)
        states.append(desk.harness.state)
    assert states == ["tracking", "released", "tracking", "released"]


def test_the_buttons_work_arm_grip_mode_precision_reset_and_stop(desk):
    for button in ("a", "y", "rb", "back", "b", "x"):
        press(desk, button, 0.25)
    status = desk.harness.converter.status()
    assert (status.arms["L"].mode, status.arms["R"].mode) == ("free", "insert")
    assert status.arms["R"].grip == pytest.approx(0.75, abs=0.025)
    assert (status.precision, status.reset_count) == (True, 1)
    press(desk, "start")
    assert desk.harness.state == "estopped"


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_stick_keeps_its_direction_and_never_gives_more_than_it_is_pushed(x, y):
    a, b = shaped(x, y)
    assert math.hypot(a, b) <= min(1.0, math.hypot(x, y)) + 1e-12
    assert a * y == pytest.approx(b * x) and a * x + b * y >= 0


@pytest.mark.parametrize(
    "first, second", [("left_stick", "right_stick"), ("right_stick", "left_stick")]
)
def test_clicking_both_sticks_sends_both_arms_home(desk, first, second):
    homes = {arm: desk.tool(arm) for arm in "LR"}
    press(desk, "a")
    for arm in "LR":
        desk.sender.move((0, 0, -0.03), arm=arm)
    desk.wait(0.6)
    desk.pad.button(first, True)
    desk.wait(0.3)
    press(desk, second, then=2.5)
    for arm, home in homes.items():
        assert desk.moved(home, arm) == pytest.approx([0] * 6, abs=0.2)


def test_the_d_pad_works_the_episodes_once_a_press_and_only_with_the_clutch_released(desk):
    asked = []
    desk.harness.receiver.episode_commands.start = lambda it: (
        asked.append(it.command.action),
        it.finish("done"),
    )
    for button in ("up", "right", "left", "down"):
        press(desk, button, seconds=1.0)
    assert desk.harness.joint_travel() == 0
    press(desk, "a")
    press(desk, "left")
    assert asked == ["start", "keep", "discard", "undo"]
