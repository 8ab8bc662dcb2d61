"""Tracked hands, from the app's bytes to the tool."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from aim_teleop_ros.senders.devices import tracking_streamer
from aim_teleop_ros.senders.devices.visionpro import VisionPro, heading_of
from support.desk import Desk
from support.tracking_streamer import NOT_TRACKING, Wearer


class Worn(Desk):
    def __init__(self, facing=0.0, scale=1.0):
        super().__init__(anchor="on_engage")
        self.wearer, self.device = Wearer(facing), VisionPro(self.sender, scale)
        self.streaming = True
        self.each_cycle.append(self._cycle)
        self.devices.append(self.device)
        self.wait(0.1)

    def _cycle(self, now):
        if self.streaming:
            self.device.see(tracking_streamer.decode(self.wearer.update()), now)

    def tilt(self, degrees, seconds=0.6):
        self.wearer.tilt = degrees
        self.wait(seconds)
        self.wearer.tilt = 0.0
        self.wait(0.2)

    def move(self, arm="L", by=(0, 0, 0), turn=(0, 0, 0)):
        for _ in range(20):
            self.wearer.wrists[arm] += np.array(by) / 20
            self.wearer.turns[arm] += np.array(turn) / 20
            self.wait(0.01)
        self.wait(0.6)

    def pinch(self, metres):
        self.wearer.pinch["L"] = metres
        self.wait(0.8)
        return self.harness.command["left_gripper_axis1"] / 0.04


@pytest.mark.parametrize("facing", [0, 90, -160])
def test_the_tool_follows_the_wrist_to_scale_whichever_way_the_operator_faces(facing):
    desk = Worn(facing, scale=0.5)
    left, right = desk.tool("L"), desk.tool("R")
    desk.tilt(30)
    assert desk.harness.joint_travel() < 1e-3
    desk.move(by=(0.02, -0.04, -0.1), turn=(4, -6, 10))
    assert desk.moved(left) == pytest.approx([10, -20, -50, 4, -6, 10], abs=0.2)
    assert desk.moved(right, "R") == pytest.approx([0] * 6, abs=0.2)
    assert desk.sent[-1]["anchor"] == "on_engage"


@given(st.floats(-179, 179), st.floats(-40, 110))
@example(facing=0.0, nod=108.0)
def test_forward_is_found_even_with_the_head_bent_straight_down(facing, nod):
    wearer = Wearer(facing)
    wearer.nod = nod
    heading = np.degrees(heading_of(tracking_streamer.decode(wearer.update()).head))
    assert (heading - facing) % 360 == pytest.approx(90, abs=0.01)  # The room's -z becomes y.


def test_a_tilt_to_the_right_engages_and_to_the_left_releases_but_a_glance_does_neither():
    desk, states = Worn(), []
    for degrees, seconds in [(30, 0.2), (15, 1.0), (30, 0.6), (30, 0.6), (-30, 0.2), (-30, 0.6)]:
        desk.tilt(degrees, seconds)
        states.append(desk.harness.state == "tracking")
    assert states == [False, False, True, True, False, False]


@pytest.mark.parametrize(
    ("how", "seconds", "aside"),
    [("frozen", 0.3, 0.03), ("identity", 0.03, 0.03), ("frozen", 0.1, 0.095)],
)
def test_a_lost_hand_holds_its_arm_and_gripper_and_comes_back_anchored_anew(how, seconds, aside):
    desk = Worn()
    desk.tilt(30)
    before = desk.tool()
    desk.wearer.lost["L"], desk.wearer.pinch["L"] = how, 0.0
    desk.wearer.wrists["L"] += (0.0, aside, 0.0)
    desk.wait(seconds)
    assert desk.harness.command["left_gripper_axis1"] == pytest.approx(0.04)
    del desk.wearer.lost["L"]
    desk.wait(0.6)
    assert desk.moved(before) == pytest.approx([0] * 6, abs=0.3)
    desk.move(by=(0, 0, -0.03))
    assert desk.moved(before) == pytest.approx([0, 0, -30, 0, 0, 0], abs=0.3)


def test_engaging_with_an_open_hand_does_not_drop_what_the_gripper_holds():
    desk = Worn()
    desk.tilt(30)
    assert desk.pinch(0.0475) == pytest.approx(0.5, abs=0.01)
    assert desk.pinch(0.01) == pytest.approx(0.0, abs=0.01)
    desk.tilt(-30)
    desk.pinch(0.07)
    desk.tilt(30)
    assert desk.pinch(0.065) == pytest.approx(0.0, abs=0.01)
    desk.pinch(0.01)
    assert desk.pinch(0.09) == pytest.approx(1.0, abs=0.01)


def test_a_headset_that_falls_silent_releases_the_clutch():
    desk = Worn()
    desk.tilt(30)
    desk.streaming = False
    desk.wait(0.6)
    desk.streaming = True
    desk.wait(0.5)
    assert desk.harness.state == "released"


def test_h_takes_a_tracked_arm_home_and_the_hand_carries_on_from_there():
    desk = Worn()
    home = desk.tool()
    desk.tilt(30)
    desk.move(by=(0, -0.05, -0.05))
    desk.tap("h", then=2.0)
    desk.move(by=(0.02, 0, 0))
    assert desk.moved(home) == pytest.approx([20, 0, 0, 0, 0, 0], abs=0.4)


def test_a_wrist_neither_ends_nor_outlasts_its_arms_travel_and_the_other_wrist_still_drives():
    desk = Worn()
    desk.tilt(30)
    desk.move(by=(-0.1, -0.05, -0.15))
    desk.sender.precision, right = True, desk.tool("R")
    desk.tap("h", then=0.3)
    desk.move("L", by=(0, 0.1, 0))
    desk.move("R", by=(0, 0, -0.02))
    assert desk.sender.progress("L") == "moving"
    assert desk.moved(right, "R") == pytest.approx([0, 0, -4, 0, 0, 0], abs=0.2)
    desk.tap("e", then=1.0)
    before = desk.tool()
    desk.move("L", by=(0.02, 0, 0))
    assert desk.moved(before) == pytest.approx([4, 0, 0, 0, 0, 0], abs=0.2)


def test_replies_that_are_not_tracking_and_wrists_that_are_not_numbers_are_set_aside():
    assert tracking_streamer.decode(NOT_TRACKING) is tracking_streamer.decode(b"") is None
    wearer = Wearer()
    wearer.wrists["L"][0] = wearer.pinch["R"] = np.nan
    hands = tracking_streamer.decode(wearer.update()).hands
    assert hands["L"].wrist is hands["R"].pinch is None
    assert hands["R"].wrist.p == pytest.approx((0.2, 0.4, 1.1), abs=1e-4)


def test_a_long_tilt_to_the_right_links_the_hands_and_one_to_the_left_unlinks_them():
    desk = Worn()
    for degrees, seconds, linked in [
        (30, 1, False),
        (30, 3, True),
        (-30, 1, True),
        (-30, 3, False),
    ]:
        desk.tilt(degrees, seconds)
        assert (desk.sender.clutch, desk.sender.linked) == (degrees > 0, linked)
