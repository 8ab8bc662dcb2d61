"""Sliding along limits, singularities and obstacles, and saying why."""

import math

import numpy as np
import pytest

from support.harness import Harness, entry, moved
from support.makers import matrix, separation

DOWN = (0.0, 0.879, -0.477, 0.0)  # pointing down, heading -57 degrees


def clamped(harness, arm="L"):
    return harness.result[arm].clamped


def engaged(**options):
    harness = Harness(**options)
    harness.operator.stream(0.1, entry("L", harness.tool()))
    return harness, harness.operator, harness.tool()


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0.8, 0, -0.6)])
def test_a_target_far_out_brings_the_arm_to_rest_and_it_returns(direction):
    harness, operator, home = engaged()
    far = entry("L", moved(home, 1.5 * np.array(direction)))
    operator.stream(11.0, far)
    harness.assert_within_joint_limits()
    harness.mark()
    operator.stream(1.0, far)
    assert np.abs(harness.joint_speeds()).max() < 0.01
    assert "unreachable" in clamped(harness)
    assert (harness.tool()[:3, 3] - home[:3, 3]) @ direction > 0.2
    operator.stream(6.0, entry("L", home))
    assert separation(harness.tool(), home)[0] < 0.001
    assert clamped(harness) == ()


def test_a_target_two_metres_out_held_for_20_s_leaves_no_wind_up():
    harness, operator, home = engaged()
    operator.stream(20.0, entry("L", moved(home, (2, 0, 0))))
    assert operator.ask()["arms"][0]["clamped"][0] == "unreachable"
    harness.mark()
    operator.stream(3.0, entry("L", home))
    assert separation(harness.tool(), home)[0] < 0.001
    assert harness.top_speeds()[0] < 0.2


@pytest.mark.parametrize("miss", [0.0, 0.002, 0.01])
@pytest.mark.parametrize("wrist", [0.1, 1.2])
def test_a_path_through_the_wrist_singularity_is_followed_calmly(miss, wrist):
    singular = {"left_arm_joint5": 0.0, "left_arm_joint4": wrist}
    probe = Harness(start=singular)
    middle = probe.tool()
    # Along this direction joint 5 changes fastest, with the orientation held.
    hinge = probe.reference.pose("left_arm_link5", probe.command)[:3, 2]
    along = np.cross(hinge, middle[:3, 2])
    middle = moved(middle, hinge * miss)
    harness = Harness(start=singular, position_time_constant=0, orientation_time_constant=0)
    harness.operator.stream(3.0, entry("L", moved(middle, -0.06 * along)))
    harness.mark()

    def hand(t):
        return moved(middle, (0.1 * t - 0.06) * along)

    harness.operator.stream(1.2, lambda t: entry("L", hand(t + 0.01)))
    errors = [separation(tool, hand(0.01 * i))[0] for i, tool in enumerate(harness.path())]
    assert np.abs(harness.joints()[:, 4]).min() < 0.03
    assert max(errors) < 0.003
    assert np.abs(harness.joint_speeds()).max() < 1.5


@pytest.mark.parametrize("miss", [0.0005, 0.002, 0.005, 0.012])
def test_a_wrist_that_swings_just_past_its_singularity_does_not_whip_round(miss):
    """Followed exactly, this 10 cm/s arc would spin joints 4 and 6 through half a turn."""
    harness = Harness(
        start={"left_arm_joint5": 0.4}, position_time_constant=0, orientation_time_constant=0
    )
    start = dict(harness.command)
    hinge = harness.reference.pose("left_arm_link5", start)[:3, 2]

    def hand(t):
        return moved(harness.tool(command=start | {"left_arm_joint5": 0.4 - 0.4 * t}), miss * hinge)

    harness.operator.stream(1.0, entry("L", hand(0)))
    harness.mark()
    harness.operator.stream(2.0, lambda t: entry("L", hand(t + 0.01)))
    assert max(separation(tool, hand(0.01 * i))[0] for i, tool in enumerate(harness.path())) < 0.003
    assert np.abs(harness.joint_speeds()).max() < 1.5


@pytest.mark.parametrize(
    "start",
    [
        {"left_arm_joint5": 0.0},
        {"left_arm_joint5": 1.6581},
        {"left_arm_joint5": 1.6681},
        {"left_arm_joint2": 3.2389},
        {"left_arm_joint3": -2.87, "left_arm_joint5": 0.3},
        {f"left_arm_joint{i}": 0.0 for i in range(1, 7)},
    ],
    ids=[
        "wrist singular",
        "on a limit",
        "beyond a limit",
        "shoulder beyond",
        "stretched",
        "all zero",
    ],
)
def test_an_arm_that_starts_singular_or_at_a_limit_moves_out_with_no_jump(start):
    harness = Harness(start=start)
    harness.wait(0.2)
    assert harness.joint_travel() == 0.0
    home = harness.robot.home
    goal = harness.tool(command={name: (q + home[name]) / 2 for name, q in harness.command.items()})
    harness.operator.stream(8.0, entry("L", goal))
    assert separation(harness.tool(), goal)[0] < 0.001
    harness.assert_within_joint_limits()


def test_the_tool_slides_along_the_table_and_reports_it():
    harness, operator, _ = engaged()
    above = matrix((0.58, 0.2, 0.95), DOWN)
    operator.stream(4.0, entry("L", above))
    operator.stream(1.0, lambda t: entry("L", moved(above, (0, 0, -0.1 * t))))
    assert clamped(harness) == ("collision",)
    operator.stream(1.0, lambda t: entry("L", moved(above, (0, 0.15 * t, -0.1))))
    operator.stream(0.5, entry("L", moved(above, (0, 0.15, -0.1))))
    assert harness.tool()[1, 3] == pytest.approx(0.35, abs=0.004)
    assert 0.009 <= harness.least_clearance() <= 0.011


def test_one_arm_driven_into_the_other_stops_and_does_not_push_it():
    harness = Harness()
    left, right = (
        matrix((0.58, 0.2, 1.0), DOWN),
        matrix((0.58, -0.05, 1.0), (0.0, 0.879, 0.477, 0.0)),
    )
    harness.operator.stream(5.0, entry("L", left), entry("R", right))
    harness.operator.stream(
        2.0, lambda t: entry("L", moved(left, (0, -min(t, 0.25), 0))), entry("R", right)
    )
    assert "collision" in clamped(harness)
    assert separation(harness.tool("R"), right)[0] < 0.001
    assert harness.least_clearance() >= 0.009


def test_a_wrist_turned_past_its_limit_reports_it_and_the_tool_stays_near():
    harness, operator, home = engaged()
    operator.stream(5.0, lambda t: entry("L", moved(home, turn=home[:3, 2] * min(t, 3.0))))
    assert harness.command["left_arm_joint6"] == pytest.approx(2.8798, abs=1e-4)
    assert "joint_limit" in clamped(harness)
    assert separation(harness.tool(), home)[0] < 0.03


def test_fast_but_possible_motion_is_not_reported_as_clamped():
    harness, operator, home = engaged()
    for step in range(300):
        t = step * 0.01
        operator.stream(
            0.01, entry("L", moved(home, (0, 0.1 * math.sin(6 * t), 0.05 * math.sin(4 * t))))
        )
        assert clamped(harness) == ()
    assert harness.top_speeds()[0] > 0.4


def test_with_five_joints_position_comes_before_orientation():
    harness, operator, home = engaged(robot="so101")
    goal = moved(home, (-0.03, 0.08, 0.02), (0.5, 0.0, -0.4))
    operator.stream(3.0, entry("L", goal))
    distance, angle = separation(harness.tool(), goal)
    assert distance < 0.001
    assert angle > 0.1


def test_a_five_joint_arm_pressed_into_the_table_does_not_keel_over():
    harness, operator, home = engaged(robot="so101")
    operator.stream(3.0, lambda t: entry("L", moved(home, (0, 0, -min(0.15, 0.1 * t)))))
    assert clamped(harness) == ("collision",)
    assert separation(harness.tool(), home)[1] < 0.05


def test_a_qp_with_no_answer_brakes_the_arm_and_says_so(monkeypatch):
    harness, operator, home = engaged()
    monkeypatch.setattr(
        "daqp.solve", lambda hessian, *_: (np.full(len(hessian), np.nan), 0.0, 1, {})
    )
    operator.stream(2.0, lambda t: entry("L", moved(home, (0, 0, -0.5 * t))))
    assert "no answer" in harness.converter.status().arms["L"].message
    assert harness.converter.ik.limiter.at_rest
    harness.assert_within_joint_limits()
