"""The headset's frames, without its server or a browser, on a clock that the test turns."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.console.headset.controls import HeadsetControls
from support.desk import Desk
from support.harness import DT

STILL = pytest.approx([0] * 6, abs=0.05)


class Worn(Desk):
    def __init__(self):
        super().__init__(frame="world", quiet=True)
        self.controls = HeadsetControls(self.sender)
        self.step = self.controls.step
        self.hands = {
            a: {"p": [0, 0, 1], "q": [1, 0, 0, 0], "clutch": False, "grip": 1} for a in "LR"
        }
        self.fields, self.page, self.delayed = {}, "a", None
        self.each_cycle.append(self._send)
        self.wait(0.1)

    def _send(self, now):
        text = json.dumps({"t": now - 900, "hands": self.hands, **self.fields})
        if self.delayed is not None:
            self.delayed.append(text)
        else:
            self.controls.hear(self.page, text, now)

    def squeeze(self, arm, is_closed=True):
        self.hands[arm]["clutch"] = is_closed
        self.wait(0.3)

    def press(self, *buttons, seconds=0.1):
        self.fields = {"buttons": buttons}
        self.wait(seconds)
        self.fields = {}
        self.wait(0.3)

    def lower(self, mm, then=0.8):
        """Both hands."""
        for _ in range(20):
            for hand in self.hands.values():
                hand["p"][2] -= mm / 20e3
            self.wait(DT)
        self.wait(then)


def test_each_squeeze_is_the_clutch_of_its_own_arm():
    desk = Worn()
    left, right = desk.tool("L"), desk.tool("R")
    for arm, is_closed in [("L", True), ("R", True), ("L", False), ("R", False)]:
        desk.squeeze(arm, is_closed)
        desk.lower(10)
    assert desk.moved(left) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.2)
    assert desk.moved(right, "R") == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.2)
    assert not desk.sender.clutch


def test_home_goes_on_only_while_that_arms_squeeze_is_held():
    desk = Worn()
    home = desk.tool()
    desk.squeeze("L")
    desk.lower(150)
    desk.squeeze("R")
    desk.press("home_L")
    desk.squeeze("L", False)
    desk.wait(1.5)
    assert -145 < desk.moved(home)[2] < -10 and desk.sender.clutch
    desk.squeeze("L")
    desk.press("home_L")
    desk.wait(3.0)
    assert desk.moved(home) == pytest.approx([0] * 6, abs=1)


def test_a_stop_is_cleared_only_by_a_long_press_and_a_held_squeeze_does_not_engage_after_it():
    desk = Worn()
    desk.squeeze("L")
    desk.press("stop")
    before = desk.tool()
    desk.press("mode", seconds=1.5)
    assert desk.harness.state == "estopped"
    desk.press("mode", seconds=2.5)
    desk.lower(20)
    assert desk.harness.state != "estopped" and desk.moved(before) == STILL
    assert desk.sender.view.hands["L"].mode == "free"


def test_a_short_press_clears_no_stop_however_long_after_it():
    desk = Worn()
    desk.press("stop")
    desk.press("mode")
    desk.wait(3.0)
    assert desk.harness.state == "estopped"


def test_the_stick_works_the_episodes_only_with_the_clutches_released():
    desk, asked = Worn(), []
    desk.harness.receiver.episode_commands.start = lambda it: (
        asked.append(it.command.action),
        it.finish("done"),
    )
    desk.press("start")
    desk.squeeze("R")
    desk.press("discard")
    assert asked == ["start"] and desk.sender.clutch


def test_frames_that_were_held_up_move_nothing_when_they_come_but_a_stop_among_them_acts():
    desk = Worn()
    before, desk.delayed = desk.tool(), []
    desk.wait(0.1)
    desk.squeeze("L")
    desk.lower(40, then=0.3)
    late, desk.delayed = desk.delayed, None
    for text in late:
        desk.controls.hear("a", text, desk.harness.now)
    desk.lower(20)
    assert desk.moved(before) == STILL and not desk.sender.clutch
    desk.controls.hear("a", json.dumps({"t": 0.0, "buttons": ["stop"]}), desk.harness.now)
    desk.wait(0.05)
    assert desk.harness.state == "estopped"


def test_a_page_whose_clock_stood_still_in_sleep_can_drive_again():
    desk = Worn()
    desk.each_cycle[0] = lambda now: desk.controls.hear(
        "a", json.dumps({"t": now - 960, "hands": desk.hands}), now
    )
    desk.wait(1.2)
    desk.squeeze("L")
    assert desk.harness.state == "tracking"


def test_a_page_that_falls_silent_releases():
    desk = Worn()
    desk.squeeze("L")
    desk.each_cycle.clear()
    desk.wait(0.3)
    assert desk.harness.state == "released"


def test_a_second_headset_can_stop_but_not_take_the_arms():
    desk = Worn()
    desk.squeeze("L")
    before = desk.tool("R")
    for step in range(60):
        hand = {"p": [0, 0, 1 - step / 1e3], "q": [1, 0, 0, 0], "clutch": step > 5, "grip": 0}
        frame = {"t": desk.harness.now, "hands": {"R": hand}, "buttons": ["precision"] * (step > 5)}
        desk.controls.hear("b", json.dumps(frame), desk.harness.now)
        desk.wait(DT)
    assert desk.moved(before, "R") == STILL and desk.sender.clutch and not desk.sender.precision
    desk.controls.hear("b", json.dumps(frame | {"buttons": ["stop"]}), desk.harness.now)
    desk.wait(0.05)
    assert desk.harness.state == "estopped"


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["t", "hands", "L", "p", "q", "clutch", "grip"]), inner)
    ),
)


@settings(max_examples=5)
@given(st.lists(JUNK, min_size=10, max_size=20))
def test_junk_from_a_page_moves_nothing(messages):
    desk = Worn()
    no_turn = {"hands": {"L": desk.hands["L"] | {"q": [0, 0, 0, 0], "clutch": True}}}
    for message in [no_turn | {"t": desk.harness.now - 900}, *messages]:
        desk.controls.hear("a", json.dumps(message), desk.harness.now)
        desk.wait(DT)
    assert desk.harness.state == "idle"


def test_holding_precision_links_the_hands_and_one_squeezed_hand_then_carries_both():
    desk = Worn()
    left, right = desk.tool("L"), desk.tool("R")
    desk.press("precision", seconds=1.1)
    assert desk.sender.linked and not desk.sender.precision
    desk.squeeze("R")
    desk.lower(20)
    desk.squeeze("L")
    desk.lower(20)
    assert desk.moved(left) == pytest.approx([0, 0, -40, 0, 0, 0], abs=0.3)
    assert desk.moved(right, "R") == pytest.approx([0, 0, -40, 0, 0, 0], abs=0.3)


def test_a_stick_moves_the_torso_only_if_it_is_pushed_after_the_squeeze():
    desk = Worn()

    def lift_with(stick):
        desk.fields = {"torso": stick}
        desk.wait(0.03)
        return desk.sent[-1].get("torso_lift", 0)

    desk.fields = {"torso": [1, 0]}
    desk.squeeze("L")
    sticks = ([1, 0], [0, 0], [-1, 0], [0.2, 0], [1, 0])
    assert [lift_with(stick) for stick in sticks] == [0, 0, -1, 0, 1]
    desk.delayed = []
    desk.wait(0.17)
    assert "torso_lift" not in desk.sent[-1]


def test_a_stick_that_moved_the_torso_gives_no_episode_command_as_the_squeeze_ends():
    desk = Worn()
    desk.squeeze("L")
    desk.fields = {"torso": [0, 0.8]}
    desk.wait(0.05)
    desk.squeeze("L", False)
    desk.fields = {"torso": [0, 1], "buttons": ["discard"]}
    desk.wait(0.1)
    assert desk.session.episodes.reply is None
