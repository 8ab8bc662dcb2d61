"""The mode `joints`: an arm's joint positions on the wire, in place of a pose."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.control.tick.messages import targets_from_message
from aim_teleop_ros.ros.conversions import targets_message
from support.harness import Harness, entry


def joints(values, **fields):
    return {"id": "L", "mode": "joints", "joints": list(values), **fields}


def test_joints_are_met_with_no_lunge_and_a_pose_then_carries_on_from_there():
    run = Harness(robot="so101")
    wanted = [0.6, -0.2, 0.1, 0.5, -1.0]
    run.operator.stream(4.0, joints(wanted, grip=0.0))
    assert run.joints()[-1] == pytest.approx(wanted, abs=1e-4)
    assert run.command["gripper"] == pytest.approx(-0.17, abs=0.01)
    assert run.top_speeds()[0] < 0.3 and np.median(np.abs(run.joint_speeds()).max(axis=1)) < 1.1
    run.mark()
    run.operator.stream(0.5, entry("L", run.tool()))
    assert run.joint_travel() < 1e-3


@settings(max_examples=6)
@given(st.lists(st.lists(st.floats(-4, 4), min_size=5, max_size=5), min_size=1, max_size=2))
def test_whatever_joints_are_sent_the_limits_and_the_clearance_hold(goals):
    run = Harness(robot="so101")
    for goal in goals:
        run.operator.stream(2.5, joints(goal))
        assert run.least_clearance() > 0.008
    run.assert_within_joint_limits()


@pytest.mark.parametrize("values", [[0.1] * 4, [0.1] * 6, [], [0.1] * 4 + ["1"], [0.1] * 4 + [1e3]])
def test_joints_that_do_not_fit_the_arm_are_refused(values):
    run = Harness(robot="so101")
    run.operator.stream(0.1, joints(values))
    assert run.state == "idle" and "arms[].joints" in run.receiver.last_refusal


def test_the_receiver_names_each_arms_joints_in_order():
    answer = Harness().operator.ask(about="joints")
    assert answer["joints"]["R"] == [f"right_arm_joint{n}" for n in range(1, 7)]


def test_joints_come_whole_through_the_message_that_is_recorded():
    run, wanted = Harness(robot="so101"), (0.1, -1e-7, 1 / 3, 0.0, -2.5)
    run.operator.send(joints(wanted))
    message = targets_message(run.receiver.latest(run.now), run.now, Time(), "")
    assert targets_from_message(message, run.now).arms[0].joints == wanted
