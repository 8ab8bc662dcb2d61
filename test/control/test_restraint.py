"""`free` makes no move that the hand did not ask for."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.harness import Harness, entry, moved
from support.makers import matrix, separation

ROLLS = ("left_arm_joint4", "left_arm_joint6")


def beside_a_straight_wrist(harness, miss):
    """The hand's pose for each bend of the wrist, all turned sideways by `miss` radians."""
    start = dict(harness.command)

    def hand(bend):
        joints = start | {"left_arm_joint5": bend}
        tool, wrist = harness.tool(command=joints), harness.reference.pose("left_arm_link5", joints)
        turn = miss * np.cross(wrist[:3, 2], tool[:3, 2])
        arm = tool[:3, 3] - wrist[:3, 3]
        return moved(tool, Rotation.from_rotvec(turn).apply(arm) - arm, turn)

    return hand


@pytest.mark.parametrize("miss", [0.15, -0.2])
@pytest.mark.parametrize("seconds", [1.5, 5.0])
def test_a_hand_that_passes_beside_a_straight_wrist_does_not_wind_it_up(miss, seconds):
    harness = Harness(start=dict.fromkeys(ROLLS, 0.0) | {"left_arm_joint5": 0.6})
    hand = beside_a_straight_wrist(harness, miss)
    harness.operator.stream(0.6, entry("L", hand(0.6)))
    harness.operator.stream(seconds, lambda t: entry("L", hand(0.6 - 1.2 * t / seconds)))
    harness.operator.stream(1.5, entry("L", hand(-0.6)))
    assert max(abs(command[name]) for _, command in harness.history for name in ROLLS) < 1.0
    assert max(separation(harness.tool(), hand(-0.6))) < 0.002


def test_a_hand_that_stops_beside_a_straight_wrist_is_still_met():
    harness = Harness(start=dict.fromkeys(ROLLS, 0.0) | {"left_arm_joint5": 0.6})
    hand = beside_a_straight_wrist(harness, 0.15)
    harness.operator.stream(0.6, entry("L", hand(0.6)))
    harness.operator.stream(2.0, lambda t: entry("L", hand(0.6 - 0.3 * t)))
    harness.operator.stream(3.0, entry("L", hand(0.0)))
    assert max(separation(harness.tool(), hand(0.0))) < 0.002


@pytest.mark.parametrize("seed", range(5))
def test_after_a_far_wander_the_arms_are_at_rest_within_2_s_and_say_if_they_fall_short(seed):
    harness, chance = Harness(), np.random.default_rng(seed)
    homes = {arm: harness.tool(arm) for arm in "LR"}
    offsets = dict.fromkeys(homes, np.zeros((2, 3)))
    for _ in range(3):
        last, offsets = offsets, {arm: chance.normal(0, [[0.3], [1.0]], (2, 3)) for arm in homes}
        for share in np.linspace(0, 1, 120):
            hands = {
                arm: moved(home, *(last[arm] + (offsets[arm] - last[arm]) * share))
                for arm, home in homes.items()
            }
            harness.operator.stream(0.01, *(entry(arm, hand) for arm, hand in hands.items()))
    still = [entry(arm, hand) for arm, hand in hands.items()]
    harness.operator.stream(2.0, *still)
    harness.mark()
    harness.operator.stream(1.0, *still)
    assert harness.joint_travel() < 0.002
    for arm, hand in hands.items():
        assert harness.result[arm].clamped or separation(harness.tool(arm), hand)[0] < 0.003


def test_an_arm_that_has_come_to_rest_against_the_table_follows_the_least_motion_along_it():
    harness, under = Harness(), matrix((0.58, 0.2, 0.85), (0.0, 0.879, -0.477, 0.0))
    harness.operator.stream(6.0, entry("L", under))
    before = harness.tool()
    harness.operator.stream(1.0, lambda t: entry("L", moved(under, (0, min(0.002, 0.004 * t), 0))))
    assert harness.tool()[1, 3] - before[1, 3] == pytest.approx(0.002, abs=0.0003)


def test_precision_is_given_the_time_that_its_speed_needs_along_the_table():
    harness, under = Harness(), matrix((0.58, 0.2, 0.89), (0.0, 0.879, -0.477, 0.0))
    harness.operator.stream(4.0, entry("L", under))
    harness.operator.fields["precision"] = 1
    harness.operator.stream(0.3, entry("L", under))
    harness.operator.stream(4.5, lambda t: entry("L", moved(under, (0, min(0.15, 0.5 * t), 0))))
    assert harness.tool()[1, 3] == pytest.approx(0.35, abs=0.004)
