"""Stalls, resets, strays and rivals, around drives that trail: the command never asks for a jump."""

import functools

import numpy as np
import pytest

from support.harness import Harness, entry, moved
from support.makers import separation
from support.rig import TOP_SPEED, Rig

ELBOW = "left_arm_joint3"


def lifted(rig, by=0.15):
    """Take the left tool up, and leave the clutch engaged."""
    home = rig.tool()
    rig.engage({"arms": [entry("L", moved(home, (0, 0, by)), grip=0.5)]})
    rig.run(2.5)
    return home


def zeros(rig):
    return dict.fromkeys(rig.robot.names, 0.0)


def stays(rig, seconds):
    before = rig.robot.q.copy()
    for _ in range(round(seconds / 0.1)):
        rig.run(0.1)
        assert np.abs(rig.robot.q - before).max() < 1e-3


@pytest.mark.parametrize("beside", ["the simulator's", "a stalled simulator"])
def test_states_with_stamp_0_during_a_stop_move_nothing_and_are_reported(beside):
    rig = Rig()
    lifted(rig)
    rig.asks.add("stop")
    rig.run(0.3)
    rig.stray, rig.publishers = (rig.model.home, 0.0), 2
    if beside != "the simulator's":
        rig.robot.frozen_until = rig.now + 2.0
    stays(rig, 0.5)
    assert rig.status.state == "estopped"
    assert ("disagree" if beside == "the simulator's" else "leapt") in rig.status.message
    rig.stray = None
    stays(rig, 4.0)
    assert rig.commands[-1][0] > rig.now - 0.02


def test_zeros_that_are_heard_before_the_robot_are_never_commanded():
    def stray_first(rig):
        rig.stray, rig.listeners = (zeros(rig), 5.0), 0
        rig.robot.frozen_until = rig.robot.deaf_until = rig.now + 3.0

    rig = Rig(before=stray_first)
    rig.run(1.6)
    rig.listeners, rig.publishers = 1, 2  # DDS has matched the robot, which has yet to speak.
    stays(rig, 2.0)
    assert "two publishers of the joint states disagree" in rig.status.message
    rig.engage({"arms": []})
    stays(rig, 1.0)
    rig.stray = None  # Its publisher lives on, or was killed.
    stays(rig, 3.0)
    assert rig.status.state == "released"
    home = lifted(rig, 0.05)
    assert rig.tool()[2, 3] == pytest.approx(home[2, 3] + 0.05, abs=1e-3)


def test_a_stray_does_not_become_the_robot_while_the_simulator_is_paused():
    rig = Rig()
    lifted(rig)
    rig.stray, rig.publishers = (zeros(rig), 5.0), 2
    rig.run(0.3)
    rig.robot.frozen_until = rig.now + 8.0
    rig.run(6.0)
    rig.engage({"arms": []})
    stays(rig, 3.0)


@pytest.mark.parametrize(("stray", "pause"), [(0.3, 1.0), (0.95, 1.0), (3.0, 4.0)])
def test_a_stray_that_comes_and_goes_while_the_simulator_resets_is_never_commanded(stray, pause):
    rig = Rig()
    lifted(rig)
    rig.robot.reset(rig.now, pause, rewinds=False)
    rig.stray, rig.publishers, began = (zeros(rig), 0.0), 2, rig.now
    rig.run(stray)
    rig.stray, rig.publishers = None, 1
    stays(rig, 4.0)
    assert np.abs(rig.since(began)[:, 1]).min() > 1.0
    assert rig.commands[-1][0] > rig.now - 0.02


def test_a_stray_that_outlasts_two_resets_of_the_simulator_is_never_commanded():
    rig = Rig()
    lifted(rig)
    rig.stray, rig.publishers, began = (zeros(rig), 0.0), 2, rig.now
    for seconds in (4.0, 0.7):
        rig.robot.reset(rig.now, 1.0, rewinds=True)
        rig.run(seconds)
    rig.stray, rig.publishers = None, 1
    stays(rig, 4.0)
    assert np.abs(rig.since(began)[:, 1]).min() > 1.0


def test_arms_and_grippers_may_have_different_publishers():
    def fingers_apart(rig):
        rig.stray, rig.publishers = ({"left_gripper_axis1": 0.04}, 3.0), 2

    rig = Rig(before=fingers_apart)
    home = rig.tool()
    rig.engage({"arms": [entry("L", moved(home, (0, 0, 0.05)))]})
    rig.run(1.5)
    assert rig.tool()[2, 3] == pytest.approx(home[2, 3] + 0.05, abs=1e-3)


@pytest.mark.parametrize("stall", [0.05, 0.2, 0.45, 0.7, 2.0])
@pytest.mark.parametrize(("speed", "spin"), [(0.5, 0.0), (0.0, 3.0)])
def test_after_a_stall_in_mid_sweep_the_robot_keeps_its_speed_limits(stall, speed, spin):
    rig = Rig()
    home = rig.tool()

    def hand(t):
        t = min(t, 0.7)
        return moved(home, (-0.4 * speed * t, 0, 0.9 * speed * t), home[:3, 2] * spin * t)

    rig.engage(lambda t: {"arms": [entry("L", hand(t))]})
    rig.run(0.45)
    rig.robot.frozen_until = rig.now + stall
    path = []
    for _ in range(round((stall + 3.5) / 0.02)):
        rig.run(0.02)
        path.append(rig.tool()[:3, 3])
    assert rig.robot.fastest < 1.1 * TOP_SPEED
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / 0.02 < 1.0
    assert separation(rig.tool(), hand(1.0))[0] < 0.001


def test_a_stall_that_a_lagging_state_hides_does_not_let_the_command_run_away():
    rig = Rig()
    rig.state_lag, home = 0.2, rig.tool()
    rig.run(1.0)
    rig.engage(lambda t: {"arms": [entry("L", moved(home, turn=home[:3, 2] * 2.9 * min(t, 0.8)))]})
    rig.run(0.45)
    rig.robot.frozen_until = rig.now + 1.0
    rig.run(3.0)
    assert rig.robot.fastest < 1.1 * TOP_SPEED


@pytest.mark.parametrize("stall", [0.2, 2.0])
def test_a_stall_does_not_lose_a_senders_place_in_insert(stall):
    rig = Rig()
    home = rig.tool()

    def hand(t):
        return moved(home, home[:3, 2] * -0.05 * min(t, 1.5))

    rig.engage(lambda t: {"arms": [entry("L", hand(t), mode="insert")]})
    rig.run(0.5)
    rig.robot.frozen_until = rig.now + stall
    rig.run(stall + 2.5)
    assert separation(rig.tool(), hand(2.0))[0] < 0.001


def test_stalls_neither_lower_a_sagging_arm_nor_loosen_its_grip():
    rig = Rig(sag=0.02)
    rig.robot.stuck = {"left_gripper_axis1": 0.04}
    lifted(rig, 0.05)
    rig.fields, began = {"clutch": 0}, rig.now
    for _ in range(5):
        rig.robot.frozen_until = rig.now + 0.8
        rig.run(1.5)
    assert np.ptp(rig.since(began), axis=0).max() < 1e-6
    assert rig.commands[-1][1]["left_gripper_axis1"] == pytest.approx(0.02)


@pytest.mark.parametrize(("pause", "rewinds"), [(1.0, False), (1.0, True), (0.3, False)])
@pytest.mark.parametrize("by", [0.01, 0.15])
def test_a_true_reset_recovers_by_itself_fingers_and_all(pause, rewinds, by):
    rig = Rig()
    lifted(rig, by)
    rig.fields = {"clutch": 0}
    rig.run(0.2)
    rig.robot.reset(rig.now, pause, rewinds)
    stays(rig, pause + 0.6)
    at, command = rig.commands[-1]
    assert (rig.status.state, at) == ("released", pytest.approx(rig.now, abs=0.01))
    assert command == pytest.approx({name: rig.model.home[name] for name in command}, abs=1e-6)


def test_a_robot_that_is_still_moving_is_not_started_from():
    def drifting(rig):
        rig.each_step.append(lambda: rig.robot.target.__iadd__(0.0003))

    rig = Rig(before=drifting)
    assert (rig.commands, rig.status.state) == ([], "waiting_for_robot")
    assert "stand still" in rig.status.message
    rig.each_step.clear()
    rig.run(0.6)
    assert rig.status.state == "idle"


def test_commands_pause_for_a_rival_and_start_again_from_where_it_left_the_arms():
    rig = Rig()
    lifted(rig)
    rig.rival = "another node commands these joints"
    rig.run(0.02)
    paused = len(rig.commands)
    rig.robot.command({ELBOW: -0.9}, rig.now)
    rig.run(1.5)
    assert len(rig.commands) == paused and rig.rival in rig.status.message
    rig.rival = ""
    stays(rig, 1.0)  # with the clutch still held
    assert rig.commands[-1][1][ELBOW] == pytest.approx(-0.9, abs=1e-3)
    assert rig.commands[-1][1]["left_gripper_axis1"] == pytest.approx(0.02)


@pytest.mark.parametrize("driven", [False, True])
def test_a_joint_that_something_else_moves_is_reported_and_each_reset_closes_the_gap(driven):
    rig = Rig()
    if driven:
        lifted(rig, 0.05)
    for _ in range(2):
        rig.fields = {"clutch": 0}
        rig.run(1.0)
        rig.robot.stuck = {ELBOW: rig.robot.positions[ELBOW] + 0.25}
        rig.run(1.0)
        assert rig.status.arms["L"].clamped == ("displaced",)
        rig.fields = {"clutch": 0, "reset": 1}
        rig.run(0.2)
        arm = rig.status.arms["L"]
        assert (arm.clamped, arm.commanded.distance_to(arm.measured)) == (
            (),
            pytest.approx(0, abs=1e-4),
        )


def test_a_plain_converter_also_reports_and_closes_such_a_gap():
    harness = Harness()
    harness.wait(1.0)
    pushed = harness.command[ELBOW] + 0.25
    harness.measure = lambda command: command | {ELBOW: pushed}
    harness.operator.stream(1.0, clutch=1)
    assert harness.result["L"].clamped == ("displaced",)
    harness.operator.stream(0.1, reset=1)
    assert (harness.result["L"].clamped, harness.command[ELBOW]) == ((), pushed)


@pytest.mark.parametrize(("sag", "steps"), [(0.03, 0), (0.2, 1)])
def test_resets_do_not_walk_a_sagging_arm_down(sag, steps):
    rig = Rig(sag=sag)
    rig.run(1.0)
    began = rig.now - 0.1
    for pause in (0.05, 0.05, 0.3, 1.0, 1.0, 0.7, 0.05, 1.0):
        for reset in (1, 0):
            rig.fields = {"clutch": 0, "reset": reset}
            rig.run(pause)
    assert np.ptp(rig.since(began), axis=0).max() == pytest.approx(steps * sag, abs=0.01)


def test_a_reset_in_mid_motion_does_not_start_from_a_lagging_state():
    rig = Rig()
    rig.state_lag, home = 0.3, rig.tool()
    rig.run(1.0)
    rig.engage(lambda t: {"arms": [entry("L", moved(home, (0, 0, 0.3 * t)))]})
    rig.run(0.35)
    began, rig.fields = rig.now, {"clutch": 0, "reset": 1}
    rig.run(2.0)
    assert rig.status.reset_count == 1
    assert np.abs(np.diff(rig.since(began), axis=0)).max() < TOP_SPEED * 0.009


def test_a_robot_that_does_not_follow_is_blocked_with_the_command_on_its_leash():
    rig = Rig()
    home, rig.robot.stuck = rig.tool(), rig.robot.positions
    rig.engage(lambda t: {"arms": [entry("L", moved(home, turn=home[:3, 2] * 0.5 * t))]})
    rig.run(3.0)
    assert rig.status.arms["L"].clamped == ("blocked",)
    assert np.ptp(rig.since(0), axis=0).max() < 0.31


@pytest.mark.parametrize("stall", [0.2, 0.45, 2.0])
def test_a_plain_converter_also_waits_for_a_robot_that_stalls(stall):
    harness = Harness()
    home, real = harness.tool(), dict(harness.command)
    fastest = 0.0
    for step in range(400):
        frozen = 45 <= step < 45 + 100 * stall
        if not frozen:
            speeds = {name: (harness.command[name] - q) / 0.095 for name, q in real.items()}
            real = {name: q + 0.01 * speeds[name] for name, q in real.items()}
            fastest = max(fastest, *map(abs, speeds.values()))
        harness.measure = functools.partial(lambda seen, _: seen, {} if frozen else real)
        rise = 0.005 * min(step, 70)
        harness.operator.stream(0.01, entry("L", moved(home, (-0.4 * rise, 0, 0.9 * rise))))
    assert fastest < 1.1 * TOP_SPEED


def test_a_stray_that_is_near_the_robot_is_not_taken_for_it_as_a_stall_begins():
    rig = Rig()
    lifted(rig)
    rig.robot.frozen_until = rig.now + 1.5
    rig.run(0.1)
    near = rig.robot.positions
    near["left_arm_joint1"] += 0.2
    rig.stray, rig.publishers = (near, rig.robot.time), 2
    rig.run(0.06)
    rig.fields, began = {"clutch": 0, "reset": 1}, rig.now
    rig.run(3.0)
    assert np.ptp(rig.since(began - 1.0)[:, 0]) < 0.001


@pytest.mark.parametrize(("width", "pause"), [(0.038, 1.0), (0.0315, 0.05)])
def test_a_scene_reset_opens_a_gripper_however_wide_its_part_and_short_the_pause(width, pause):
    rig = Rig()
    rig.robot.stuck = {"left_gripper_axis1": width}
    lifted(rig)
    rig.fields, rig.robot.stuck = {"clutch": 0}, {}
    rig.robot.reset(rig.now, pause, rewinds=False)
    rig.run(2.5)
    assert rig.robot.positions["left_gripper_axis1"] == pytest.approx(0.04, abs=1e-3)
