"""`Sender.track`, joined to the real receiver and converter."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from support.desk import Desk
from support.harness import DT

STILL = pytest.approx([0] * 6, abs=0.05)


class Tracked(Desk):
    """A tracker for each arm, far from the robot and turned anyhow."""

    def __init__(self, **options):
        super().__init__()
        self.at = {"L": np.array([3.0, -2.0, 0.4]), "R": np.array([3.0, -2.5, 0.4])}
        self.turn = dict.fromkeys("LR", Rotation.from_rotvec([0.3, -1.1, 2.0]))
        self.lost, self.options = set(), options
        self.each_cycle.append(self._report)
        self.sender.clutch = True
        self.wait(0.4)

    def _report(self, _):
        for arm, at in self.at.items():
            pose = Pose(tuple(at), tuple(self.turn[arm].as_quat(scalar_first=True)))
            self.sender.track(None if arm in self.lost else pose, arm, **self.options)

    def carry(self, by, seconds=0.5, turn=(0, 0, 0), arm="L", then=1.0):
        """With a hand's bell-shaped speed."""
        start, turned, steps = self.at[arm], self.turn[arm], round(seconds / DT)
        for step in range(1, steps + 1):
            share = (1 - math.cos(math.pi * step / steps)) / 2
            self.at[arm] = start + share * np.array(by)
            self.turn[arm] = Rotation.from_rotvec(share * np.array(turn), degrees=True) * turned
            self.wait(DT)
        self.wait(then)


def test_a_move_of_200_mm_in_half_a_second_arrives_whole():
    desk = Tracked()
    left, right = desk.tool("L"), desk.tool("R")
    desk.carry((0, -0.12, -0.16))
    assert desk.moved(left) == pytest.approx([0, -120, -160, 0, 0, 0], abs=0.2)
    assert desk.moved(right, "R") == STILL


@pytest.mark.parametrize("axis", range(3))
def test_the_scale_is_for_travel_along_each_axis_and_not_for_turns_about_it(axis):
    desk, along = Tracked(scale=0.5), np.eye(3)[axis]
    before = desk.tool()
    desk.carry(-0.08 * along, turn=10 * along)
    assert desk.moved(before) == pytest.approx([*(-40 * along), *(10 * along)], abs=0.2)


def test_engaging_again_starts_from_wherever_the_tracker_has_got_to():
    desk = Tracked()
    before, desk.sender.clutch = desk.tool(), False
    desk.carry((0.3, 0.2, 0.1), then=0.1)
    desk.sender.clutch = True
    desk.wait(0.5)
    assert desk.moved(before) == STILL
    desk.carry((0, 0, -0.03))
    assert desk.moved(before) == pytest.approx([0, 0, -30, 0, 0, 0], abs=0.2)


@settings(max_examples=8)
@given(st.tuples(*[st.floats(-3, 3)] * 3).filter(lambda by: math.hypot(*by) > 0.1), st.booleans())
def test_a_tracker_that_leaps_or_comes_back_elsewhere_moves_nothing(by, is_lost):
    desk = Tracked()
    before, desk.lost = desk.tool(), {"L"} if is_lost else set()
    desk.wait(0.05)
    desk.at["L"], desk.lost = desk.at["L"] + by, set()
    desk.wait(0.5)
    assert desk.moved(before) == STILL


def test_a_tool_that_is_far_behind_its_tracker_stops_when_that_is_lost_and_the_other_goes_on():
    desk = Tracked(scale=5.0)
    desk.sender.precision = True  # The tool then needs 3 s for these 15 cm.
    left, right = desk.tool("L"), desk.tool("R")
    desk.carry((0, 0, -0.15), 0.3, then=0)
    desk.lost = {"L"}
    desk.wait(1.5)
    assert -30 < desk.moved(left)[2] < -3
    desk.carry((0, 0, -0.02), arm="R")
    assert desk.moved(right, "R") == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.2)


def test_open_fingers_that_engage_drop_nothing_until_they_have_matched_the_gripper():
    desk = Tracked(grip=1.0)
    for grip, clutch, wanted in [(0, 1, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (1, 1, 0.04)]:
        desk.sender.clutch, desk.options = clutch, {"grip": grip}
        desk.wait(1.0)
        assert desk.harness.command["left_gripper_axis1"] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("pose", "options", "words"),
    [
        (Pose((0, 0, math.nan)), {}, "pose.p"),
        (Pose((250, 0, 0)), {}, "in metres"),
        (Pose((0, 0, 0), (0, 0, 0, 0)), {}, "unit quaternion"),
        ([0, 0, 0], {}, "expected a Pose"),
        (Pose(), {"scale": 0}, "0.05 to 10"),
        (Pose(), {"grip": math.nan}, "closed"),
    ],
)
def test_bad_values_are_refused_with_what_would_do(pose, options, words):
    with pytest.raises(TeleopError, match=words):
        Desk().sender.track(pose, **options)
