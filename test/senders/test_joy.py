"""Joy messages as `game_controller_node` gives them: left and up are positive, a pulled trigger is -1."""

import math

import numpy as np
import pytest

from aim_teleop_ros.senders.devices.joy import Joy
from support.desk import Desk

A, Y, BACK, START = 0, 3, 4, 6
STILL = pytest.approx([0] * 6, abs=0.05)


class Joyful(Desk):
    def __init__(self, *held):
        super().__init__(quiet=True)
        self.axes, self.held, self.is_heard = [0.0] * 6, set(held), True
        self.devices.append(joy := Joy(self.sender))
        buttons = lambda: [int(n in self.held) for n in range(21)]  # noqa: E731
        self.each_cycle.append(lambda now: self.is_heard and joy.hear(self.axes, buttons(), now))
        self.wait(0.1)

    def hold(self, *buttons):
        self.held = set(buttons)
        self.wait(0.4)


@pytest.mark.parametrize(
    ("axis", "value", "way", "sign"),
    [(0, 1, 1, 1), (1, -1, 0, -1), (2, 1, 5, 1), (3, 1, 4, 1), (4, -1, 2, -1), (5, -1, 2, 1)],
)
def test_each_axis_moves_the_tool_its_own_way(axis, value, way, sign):
    desk = Joyful()
    before = desk.tool()
    desk.hold(A)
    desk.axes[axis] = value
    desk.wait(0.25)
    desk.axes[axis] = 0.0
    desk.wait(0.8)
    assert sign * desk.moved(before)[way] > 10
    assert np.delete(desk.moved(before), way) == pytest.approx([0] * 5, abs=0.3)


def test_silence_releases_and_a_button_that_is_held_through_it_does_not_engage():
    desk = Joyful()
    desk.hold(A)
    desk.axes[1], desk.is_heard = -0.6, False
    desk.wait(1.0)
    before, desk.is_heard = desk.tool(), True
    desk.wait(1.0)
    assert not desk.sender.clutch and desk.moved(before) == STILL


def test_start_stops_even_if_it_is_down_in_the_first_message():
    assert Joyful(START).harness.state == "estopped"


@pytest.mark.parametrize(
    ("axes", "words"),
    [([0, 0, 1, 0, 0, 1, 0, 0], "game_controller_node"), ([math.nan] * 6, "-1 to 1")],
)
def test_another_layout_or_a_bad_axis_is_ignored_with_the_cure(axes, words):
    assert words in Joy(Desk().sender).hear(axes, [0] * 15, 0.0)


def torso_speeds(desk):
    return [desk.sent[-1].get(name, 0) for name in ("torso_lift", "torso_turn")]


def test_with_back_held_the_triggers_and_the_right_stick_move_the_torso_and_never_the_arm():
    desk = Joyful()
    desk.hold(A)
    desk.hold(A, BACK)
    desk.axes[5] = -1.0
    desk.wait(0.05)
    assert torso_speeds(desk) == [1, 0]
    desk.axes[5], desk.axes[2] = 0.0, -1.0
    desk.wait(0.05)
    assert torso_speeds(desk) == [0, -1]
    desk.held = {A}  # The stick is still pushed over.
    desk.wait(0.01)
    assert torso_speeds(desk) == [0, 0]
    desk.wait(0.3)
    hand = desk.sender.view.hands["L"]
    assert hand.pose.angle_to(hand.tool) < 0.002 and hand.mode == "free"
    assert desk.moved(desk.harness.path()[0]) == pytest.approx([0] * 6, abs=0.5)


def test_the_torso_brakes_before_silence_releases_the_clutch():
    desk = Joyful()
    desk.hold(A, BACK)
    desk.axes[4] = -1.0
    desk.wait(0.05)
    assert torso_speeds(desk) == [-1, 0]
    desk.is_heard = False
    desk.wait(0.25)
    assert desk.sender.clutch and torso_speeds(desk) == [0, 0]


def test_holding_y_links_the_hands_once_and_keeps_the_active_arm():
    desk = Joyful()
    desk.hold(Y)
    assert not desk.sender.linked
    desk.wait(2.0)
    desk.hold()
    assert desk.sender.linked and desk.sender.view.arm == "L"
