"""Joint states that are late, partial, wrong or far from the command."""

import math

import pytest

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.control.tick.timing import RealTimeFactor, Schedule
from support.harness import Harness, entry, moved
from support.makers import matrix, separation

ELBOW = "left_arm_joint3"


def off_by(amount, joint=ELBOW):
    return lambda command: command | {joint: command[joint] + amount}


def test_nothing_is_commanded_until_every_joint_has_been_reported_in_whatever_parts():
    converter = Converter()
    home = converter.robot.home
    converter.update_joints(
        {name: home[name] for name in reversed(home) if "torso" not in name} | {"fan": 1}
    )
    assert converter.convert_targets(None, 1.0) == {}
    assert converter.status().state == "waiting_for_robot"
    assert "torso_joint1" in converter.status().message
    converter.update_joints({name: home[name] for name in home if "torso" in name})
    assert converter.convert_targets(None, 1.01)["L"].joints[ELBOW] == -1.2


def test_a_nan_is_ignored_and_counted():
    harness = Harness()
    harness.measure = off_by(math.nan)
    harness.operator.stream(0.3, entry("L", harness.tool()), reset=1)
    assert harness.state == "tracking"
    assert harness.joint_travel() < 1e-6
    assert (
        harness.converter.ik.supervisor.feed.not_finite,
        harness.converter.ik.supervisor.feed.last_not_finite,
    ) == (
        30,
        ELBOW,
    )


@pytest.mark.parametrize("missing", [ELBOW, "torso_joint2"])
def test_a_joint_unreported_for_half_a_second_brakes_pauses_and_reseeds(missing):
    harness = Harness()
    home = harness.tool()
    harness.measure = lambda command: {name: q for name, q in command.items() if name != missing}
    harness.operator.stream(0.52, lambda t: entry("L", moved(home, (0, 0, 0.3 * t))))
    assert harness.state == "robot_stale"
    assert harness.result or harness.converter.ik.limiter.at_rest, "it brakes before it pauses"
    harness.operator.stream(0.3, entry("L", moved(home, (0, 0, 0.156))))
    assert harness.result == {}
    harness.assert_within_joint_limits()

    harness.command, harness.measure = dict(harness.robot.home), lambda command: command
    harness.operator.stream(0.01, entry("L", moved(home, (0, 0, 0.156))))
    assert separation(harness.tool(), home)[0] < 0.001
    harness.mark()
    harness.operator.stream(0.5, entry("L", moved(home, (0, 0, 0.156))))
    assert harness.joint_travel() == 0, "the robot came back elsewhere, so it needs a new engage"
    harness.operator.send(clutch=0)
    harness.operator.stream(2.0, entry("L", moved(home, (0, 0, 0.156))))
    assert harness.top_speeds()[0] < 0.16
    assert harness.tool()[2, 3] == pytest.approx(home[2, 3] + 0.156, abs=1e-4)


@pytest.mark.parametrize("sag", [0.01, 0.03])
@pytest.mark.parametrize("edge", ["reset", "clutch"])
def test_a_sagging_arm_does_not_walk_down_over_100_resets_or_engages(sag, edge):
    harness = Harness()
    harness.measure = off_by(sag)
    operator = harness.operator
    for _ in range(100):
        told = operator.ask()["arms"][0]
        operator.stream(0.02, entry("L", matrix(told["p"], told["q"])), **{edge: 0})
        operator.stream(0.04, entry("L", matrix(told["p"], told["q"])), **{edge: 1})
    assert harness.joint_travel() < 1e-5


@pytest.mark.parametrize(("sag", "step"), [(0.015, 0.0), (0.03, 0.03)])
def test_a_reset_reseeds_a_driven_arm_once_if_it_is_over_0_02_rad_off(sag, step):
    harness = Harness()
    harness.measure, hand = off_by(sag), entry("L", moved(harness.tool(), (0, 0, 0.05)))
    harness.operator.stream(2.0, hand)
    before = harness.command[ELBOW]
    for _ in range(5):
        harness.operator.stream(0.1, hand, reset=1)
        harness.operator.stream(0.1, hand, reset=0)
    assert harness.command[ELBOW] - before == pytest.approx(step, abs=1e-5)


@pytest.mark.parametrize("turns", [1, -1])
def test_a_joint_reported_a_whole_turn_off_causes_no_full_turn(turns):
    harness = Harness()
    harness.measure = off_by(turns * math.tau, "left_arm_joint6")
    hand = entry("L", moved(harness.tool(), (0, 0, 0.03)))
    harness.operator.stream(1.0, hand)
    harness.operator.stream(0.2, hand, reset=1)
    harness.tick(0.7)  # a gap, after which it re-seeds
    harness.operator.stream(0.5, hand)
    assert harness.joint_travel() < 0.2
    assert harness.result["L"].clamped == ()


def test_a_blocked_arm_stops_integrating_and_a_reset_frees_it():
    harness = Harness()
    home, stuck = harness.tool(), dict(harness.command)
    harness.measure = lambda _: stuck
    harness.operator.stream(4.0, lambda t: entry("L", moved(home, turn=home[:3, 2] * 0.5 * t)))
    assert harness.result["L"].clamped == ("blocked",)
    assert 0.5 < harness.joint_travel() < 0.6  # 0.3 rad, and then 0.5 s
    harness.operator.stream(0.1, entry("L", home), reset=1)
    assert harness.result["L"].clamped == ()
    assert harness.command["left_arm_joint6"] == pytest.approx(0.2, abs=1e-6)


def test_an_arm_that_merely_lags_far_behind_is_not_blocked():
    harness = Harness()
    home, state = harness.tool(), dict(harness.command)

    def sluggish(command):
        state.update({name: q + (command[name] - q) * 0.015 for name, q in state.items()})
        return state

    harness.measure = sluggish
    for step in range(300):
        harness.operator.stream(
            0.01, entry("L", moved(home, turn=home[:3, 2] * min(2.0, step * 0.02)))
        )
        assert harness.result["L"].clamped == ()


def test_when_simulation_time_jumps_back_the_command_starts_from_the_robot():
    harness = Harness()
    harness.operator.stream(1.0, entry("L", moved(harness.tool(), (0, 0, 0.1))))
    home = harness.robot.home
    output = harness.converter.step(TickInput(harness.now + 0.01, None, home, restart=True))
    assert output.positions == [home[name] for name in harness.robot.commanded_joints]


def test_motion_is_scaled_by_the_simulators_pace_but_the_timeout_is_not():
    harness = Harness()
    home, converter = harness.tool(), harness.converter
    harness.operator.send(entry("L", moved(home, (0, 0, 0.3))), precision=1)
    for step in range(1, 61):
        now = harness.now + 0.01 * step
        converter.step(
            TickInput(now, harness.receiver.latest(now), harness.command, time_scale=0.3)
        )
    assert converter.status().state == "timed_out"
    assert 0.005 < converter.status().arms["L"].commanded.p[2] - home[2, 3] < 0.05 * 0.3 * 0.52


def test_the_real_time_factor_follows_the_clock_through_a_pause_and_a_jump_back():
    factor = RealTimeFactor()

    def run(start, simulated):
        return [factor.update(simulated(0.01 * i), start + 0.01 * i) for i in range(300)][-1]

    assert run(0, lambda t: 50 + 0.3 * t) == pytest.approx(0.3, abs=0.01)
    assert run(3, lambda t: 50.9) == pytest.approx(0.05)
    assert run(6, lambda t: 0.1 + t) == pytest.approx(1.0, abs=0.01)


def test_packets_tick_at_once_but_at_most_250_times_a_second_and_missed_ticks_are_skipped():
    schedule = Schedule()
    schedule.ticked(10.0)
    assert 10.008 < schedule.due() <= 10.01
    schedule.triggered = True
    assert schedule.due() <= 10.0
    schedule.ticked(10.001)
    schedule.triggered = True
    assert schedule.due() == pytest.approx(10.005)
    schedule.ticked(12.0)
    assert schedule.due() > 12.008
