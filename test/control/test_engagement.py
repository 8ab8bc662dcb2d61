"""After a stop, a reset, a conflict or a long outage, nothing moves until a new engage."""

import numpy as np
import pytest
from msgspec.structs import replace

from aim_teleop_ros.control.targeting.pose_filter import as_targets
from aim_teleop_ros.control.tick.inputs import TickInput
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.targets import ArmTarget
from support.harness import Harness, entry, moved
from support.rig import Rig

LIFT = 0.113  # m


def rise(harness, start):
    return (harness.tool() - start)[2, 3]


def engaged(**fields):
    """A harness whose operator follows with a latched clutch, and the left tool's first pose."""
    harness = Harness()
    harness.operator.fields.update(fields)
    harness.operator.stream(0.3, entry("L", start := harness.tool()))
    return harness, start


def lose_packets(harness, seconds):
    harness.wait(seconds)
    harness.operator.seq += round(100 * seconds)


def lose_states(harness, seconds, *arms):
    harness.measure = lambda command: {}
    harness.operator.stream(seconds, *arms)
    harness.measure = lambda command: command


@pytest.mark.parametrize("rewinds", [False, True])
def test_after_a_simulator_reset_a_held_clutch_moves_nothing_until_it_is_engaged_again(rewinds):
    rig = Rig()
    home = rig.tool()
    lifted = {"arms": [entry("L", moved(home, (0, 0, LIFT)))]}
    rig.engage(lifted)
    rig.run(2.0)
    rig.robot.reset(rig.now, 1.0, rewinds)
    rig.run(4.0)
    assert np.abs(rig.tool() - home).max() < 1e-6
    assert rig.status.state == "released"
    assert "engage again" in rig.status.message and "reset" in rig.status.message
    rig.engage(lifted)
    rig.run(2.0)
    assert (rig.tool() - home)[2, 3] == pytest.approx(LIFT, abs=1e-3)


def test_an_announced_scene_reset_holds_the_arms_even_if_the_robot_did_not_move():
    harness, start = engaged()
    before = harness.operator.ask()
    harness.converter.view.scene_resets += 1
    harness.operator.stream(1.5, entry("L", moved(start, (0, 0, 0.05))))
    after = harness.operator.ask()
    assert rise(harness, start) == pytest.approx(0, abs=1e-6)
    assert (after["interruption"], after["state"]) == ("reset", "released")
    assert after["epoch"] != before["epoch"]


def test_a_sender_that_was_paused_during_a_reset_must_engage_even_after_another_has():
    harness, start = engaged()
    harness.wait(0.6)
    harness.converter.view.scene_resets += 1
    other = harness.another()
    other.stream(0.05, clutch=0)
    other.stream(0.1, entry("L", start))
    assert harness.state == "tracking"
    harness.wait(0.6)
    harness.operator.stream(1.5, entry("L", moved(start, (0, 0, 0.05))))
    assert rise(harness, start) == pytest.approx(0, abs=1e-6)


def test_a_sender_that_starts_after_a_reset_is_followed_from_its_first_packet():
    rig = Rig()
    home = rig.tool()
    rig.engage({"arms": [entry("L", moved(home, (0, 0, LIFT)))]})
    rig.run(1.5)
    rig.fields = None
    rig.robot.reset(rig.now, 1.0, rewinds=False)
    rig.run(2.0)
    rig.port, rig.fields = 9, {"clutch": 1, "arms": [entry("L", moved(home, (0, 0, 0.03)))]}
    rig.run(1.5)
    assert (rig.tool() - home)[2, 3] == pytest.approx(0.03, abs=1e-3)


def test_a_held_sender_does_not_keep_the_arms_from_one_that_engages():
    harness, start = engaged()
    harness.converter.view.scene_resets += 1
    other = harness.another()
    for step in range(150):
        harness.operator.send(entry("L", start))
        other.stream(0.01, entry("L", moved(start, (0, 0, 0.03))), clutch=int(step > 5))
    assert rise(harness, start) == pytest.approx(0.03, abs=1e-3)


@pytest.mark.parametrize("seconds", [1.0, 1.9, 2.2, 4.0, 120.0])
@pytest.mark.parametrize("lost", ["packets", "joint states"])
def test_an_outage_of_over_2_s_needs_a_new_engage_and_a_shorter_one_does_not(lost, seconds):
    harness, start = engaged()
    hand = entry("L", moved(start, (0, 0, 0.25)))
    if lost == "packets":
        lose_packets(harness, seconds)
    else:
        lose_states(harness, seconds, hand)
    harness.operator.stream(2.5, hand)
    if seconds > 2:
        assert rise(harness, start) == pytest.approx(0, abs=0.002)
        answer = harness.operator.ask()
        assert answer["interruption"] == "outage" and "engage again" in answer["message"]
        harness.operator.stream(0.5, entry("L", start))  # Coming back near is not an engage.
        assert harness.state == "released"
        harness.operator.send(clutch=0)
        harness.operator.stream(2.5, hand)
    assert rise(harness, start) == pytest.approx(0.25, abs=1e-3)


def test_a_sender_that_paused_by_itself_is_followed():
    harness, start = engaged()
    harness.wait(10.0)
    harness.operator.stream(1.5, entry("L", moved(start, (0, 0, 0.1))))
    assert rise(harness, start) == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("lost", ["packets", "joint states"])
@pytest.mark.parametrize(
    ("by", "turn", "is_followed"), [(0.015, 0, True), (0.025, 0, False), (0, 0.6, False)]
)
def test_after_a_long_outage_only_a_pose_near_the_tool_is_followed(lost, by, turn, is_followed):
    harness, start = engaged()
    hand = entry("L", moved(start, (0, 0, by), start[:3, 2] * turn))
    lose_packets(harness, 4.0) if lost == "packets" else lose_states(harness, 4.0, hand)
    harness.operator.stream(0.2, hand)
    assert (harness.state == "tracking") == is_followed


def test_a_heartbeat_after_a_long_outage_does_not_excuse_a_far_pose_in_the_next_packet():
    harness, start = engaged()
    lose_packets(harness, 4.0)
    harness.operator.stream(0.1)
    harness.operator.stream(1.0, entry("L", moved(start, (0, 0, 0.1))))
    assert rise(harness, start) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("by", "is_followed"), [(0.01, True), (0.1, False)])
def test_an_anchored_hand_is_judged_by_how_far_it_moved_during_the_outage(by, is_followed):
    harness = Harness()
    operator, hand = harness.operator, moved(harness.tool(), (1.0, 1.0, 0))
    operator.fields["anchor"] = "on_engage"
    operator.stream(0.3, entry("L", hand))
    lose_packets(harness, 4.0)
    operator.stream(0.2, entry("L", moved(hand, (0, 0, by))))
    assert (harness.state == "tracking") == is_followed


@pytest.mark.parametrize(("turned", "is_followed"), [(0.01, True), (0.5, False)])
def test_a_leaders_joints_are_judged_like_a_pose_after_an_outage(turned, is_followed):
    harness = Harness(robot="so101")
    joints = np.array([harness.command[name] for name in harness.robot.arm_joints])
    harness.operator.stream(0.3, {"id": "L", "mode": "joints", "joints": joints.tolist()})
    lose_packets(harness, 4.0)
    joints[0] += turned
    harness.operator.stream(0.2, {"id": "L", "mode": "joints", "joints": joints.tolist()})
    assert (harness.state == "tracking") == is_followed


def test_an_engage_during_a_conflict_does_not_count_once_it_is_over():
    rig = Rig()
    home = rig.tool()
    rig.rival = "another node commands these joints"
    rig.run(0.5)
    rig.engage({"arms": [entry("L", moved(home, (0, 0, LIFT)))]})
    rig.run(0.5)
    rig.rival = ""
    rig.run(2.0)
    assert np.abs(rig.tool() - home).max() < 1e-6
    rig.port += 1  # A sender that restarts with its clutch latched is no engage either.
    rig.run(2.0)
    assert np.abs(rig.tool() - home).max() < 1e-6


def test_targets_that_are_lost_for_long_between_two_stages_need_a_new_engage():
    harness, start = engaged()
    converter, accepted = harness.converter, harness.receiver.latest(harness.now)
    far = ArmTarget("L", Pose(tuple(start[:3, 3] + (0, 0, 0.2)), converter.ik.tool("L").wxyz))
    for step in range(400):
        now = harness.now + 0.01 * (step + 1)
        targets = as_targets(replace(accepted, received=now), (far,)) if step > 300 else accepted
        output = converter.step(TickInput(now, targets, harness.command, filtered=True))
    assert output.state == "released" and "lost" in converter.status().message


def test_a_released_target_after_such_a_gap_does_not_void_the_engage_that_follows_it():
    harness, _ = engaged()
    converter, accepted = harness.converter, harness.receiver.latest(harness.now)
    before = converter.ik.supervisor.interruptions
    for step in range(310):
        now = harness.now + 0.01 * (step + 1)
        targets = replace(accepted, received=now, clutch=False) if step > 300 else accepted
        converter.step(TickInput(now, targets, harness.command, filtered=True))
    assert converter.ik.supervisor.interruptions == before
