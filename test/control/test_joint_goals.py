"""Joint goals keep the limits that poses keep, by the harness's own kinematics and distances."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.control.tick.inputs import TickInput
from support.harness import DT, Harness, entry, moved


def pursue(harness, changes, seconds, **more):
    """Give the home joints, with `changes`, as the goal of each tick."""
    goals = harness.robot.home | changes
    for _ in range(round(seconds / DT)):
        harness.now += DT
        targets = harness.receiver.latest(harness.now)
        tick = TickInput(harness.now, targets, harness.command, joint_goals=goals, **more)
        positions = harness.converter.step(tick).positions
        harness.command = harness.command | dict(
            zip(harness.robot.commanded_joints, positions, strict=True)
        )
        harness.history.append((harness.now, harness.command))
    return harness.converter.status().arms["L"].clamped


def test_a_leap_is_followed_within_every_speed_and_ends_exactly_with_no_overshoot():
    harness = Harness(free_linear_speed=0.3)
    goal = {"left_arm_joint1": -1.0, "left_arm_joint6": 1.0, "left_gripper_axis1": 0.01}
    assert pursue(harness, goal, 4.0) == ()
    assert harness.command == pytest.approx(harness.robot.home | goal, abs=1e-8)
    assert min(command["left_arm_joint1"] for _, command in harness.history) >= -1.0 - 1e-9
    harness.assert_within_joint_limits()
    assert 0.27 < harness.top_speeds()[0] <= 0.3 + 1e-6


def test_a_goal_past_a_joints_limit_is_met_at_the_limit_and_says_so():
    harness = Harness()
    assert pursue(harness, {"left_arm_joint6": 9.0}, 4.0) == ("joint_limit",)
    upper = harness.robot.urdf.joints["left_arm_joint6"].upper
    assert harness.command["left_arm_joint6"] == pytest.approx(upper, abs=1e-4)
    harness.assert_within_joint_limits()


def test_a_goal_inside_the_other_arm_stops_at_the_clearance_and_can_be_left():
    harness = Harness()
    assert pursue(harness, {"left_arm_joint1": 2.0}, 3.0) == ("collision",)
    assert 0.009 < harness.least_clearance() < 0.012
    assert pursue(harness, {}, 3.0) == ()
    assert harness.command == pytest.approx(harness.robot.home, abs=1e-8)


@settings(max_examples=10, deadline=None)
@given(st.lists(st.lists(st.floats(-4, 4), min_size=12, max_size=12), min_size=1, max_size=3))
def test_no_run_of_goals_breaks_a_limit_or_the_clearance(goals):
    harness = Harness()
    for goal in goals:
        pursue(harness, dict(zip(harness.robot.arm_joints, goal, strict=True)), 0.8)
        assert harness.least_clearance() > 0.009
    harness.assert_within_joint_limits()


def test_a_stop_halts_it_and_a_goal_that_is_not_finite_moves_nothing():
    harness = Harness()
    pursue(harness, {"left_arm_joint1": math.nan, "left_gripper_axis1": math.inf}, 0.2)
    assert harness.command == harness.robot.home
    pursue(harness, {"left_arm_joint1": -2.0}, 0.2)
    assert np.abs(harness.joint_speeds()[-1]).max() > 0.5
    pursue(harness, {"left_arm_joint1": -2.0}, 0.15, estop=True)
    harness.mark()
    pursue(harness, {"left_arm_joint1": -2.0, "left_gripper_axis1": 0.0}, 0.5)
    assert harness.history[-1][1] == harness.history[0][1]


def test_an_operator_who_engages_takes_the_arm_from_its_joint_goal_with_no_jump():
    harness, goal = Harness(), {"left_arm_joint1": -2.0}
    pursue(harness, goal, 0.2)
    wanted = moved(harness.tool(), (0, 0, 0.03))
    for _ in range(100):
        harness.operator.send(entry("L", wanted))
        pursue(harness, goal, 0.02)
    assert harness.tool()[:3, 3] == pytest.approx(wanted[:3, 3], abs=1e-3)
    harness.assert_within_joint_limits()
