"""A follower arm from its start to its end, on a test's clock. MuJoCo's own joints are the judge."""

import itertools
import random

import numpy as np
import pytest

from support.follower_arm import FOLDED, UPRIGHT, FollowerArm
from support.follower_cell import FollowerCell, LedFollower, block_into_bin, is_in_bin, led
from support.servo_bus import NAMES, ServoBus

ASIDE = (0.7, -0.2, 0.1, 0.8, 0.5, 0.6)
TICK = 2 * np.pi / 4095


def said(desk):
    """What a sender is told."""
    desk.wait(0.3)
    return desk.session.answer.message


def assert_needs_a_new_engage(desk):
    """With the clutch still held and the leader elsewhere, nothing moves until a person engages."""
    desk.wait(1.5)
    assert all(desk.arm.has_torque) and desk.session.answer.interruption == "fault"
    desk.cell.mark()
    desk.lead(ASIDE, 0.3)
    assert desk.cell.travel() < 2 * TICK and not desk.arm.goal_log
    desk.engage(0.5)
    assert desk.cell.top_speed() < 1.5
    desk.until(lambda: np.abs(desk.arm.angles - ASIDE).max() < 0.03, 10.0)


@pytest.mark.parametrize("start", [UPRIGHT, FOLDED], ids=["held up by hand", "at rest"])
def test_it_starts_where_it_is_despite_stale_goals_and_waits_for_an_engage(start):
    arm = FollowerArm(start=start)
    before = list(arm.ticks)
    with led(arm) as desk:
        assert all(arm.has_torque)
        desk.lead(ASIDE, 0.3)
        assert [ticks for _, _, ticks in arm.goal_log] == pytest.approx(before, abs=2)
        assert desk.cell.travel() < 0.05  # It sags once the hand has let go.
        desk.engage()
        desk.until(lambda: np.abs(arm.angles - ASIDE).max() < 0.03)


def test_an_arm_that_is_being_moved_gets_torque_only_once_it_is_still():
    cell = FollowerCell(arm := FollowerArm())
    for step in range(230):
        arm.world.data.joint("shoulder_pan").qpos = 0.003 * step
        cell.tick()
    assert arm.writes == 0 and "stand still" in cell.status.message
    cell.wait(1.0)
    assert all(arm.has_torque) and arm.angles[0] == pytest.approx(0.687, abs=0.005)
    assert arm.faults == []


def test_a_wrist_at_the_encoders_wrap_gets_no_torque_until_it_is_turned_back():
    cell = FollowerCell(arm := FollowerArm(start=(*UPRIGHT[:4], 3.135, 1.0)))
    cell.wait(0.6)
    assert arm.writes == 0 and "wrist_roll is 4 degrees outside its range" in cell.status.message
    arm.world.data.joint("wrist_roll").qpos = 2.5
    cell.wait(0.6)
    assert all(arm.has_torque) and arm.faults == []


def test_a_goal_that_a_servo_did_not_take_never_gets_torque():
    arm = FollowerArm()
    take = arm.take
    arm.take = lambda name, at, data: (name, at) == ("elbow_flex", 42) or take(name, at, data)
    cell = FollowerCell(arm)
    cell.wait(2.5)
    assert not arm.has_torque[2] and "do not take their goals" in cell.status.message
    assert arm.faults == []


@pytest.mark.parametrize("volts", [12, 5])
def test_a_leader_puts_the_block_in_the_bin_with_a_bounded_squeeze(volts):
    with led(FollowerArm(scene="block_in_bin", volts=volts), scene="block_in_bin") as desk:
        desk.engage()
        stages, drive = block_into_bin(), desk.cell.converter.ik.drives["L"]
        for angles in stages[:2]:
            desk.lead(angles)
        assert not drive.squeezes
        for angles in stages[2:4]:
            desk.lead(angles)
        desk.wait(2.5)  # longer than the servo would bear an overload
        assert drive.squeezes and desk.arm.world.data.body("block").xpos[2] > 0.05
        assert 0.1 < -desk.arm.torques[5] / (2.94 * volts / 12) <= 0.2 + 1e-6
        for angles in stages[4:]:
            desk.lead(angles, 0.7, 0.3)
        assert is_in_bin(desk.arm) and not drive.squeezes
        assert desk.cell.status.remarks == ()


def test_a_jaw_that_moves_for_long_without_rest_never_cuts_its_own_torque():
    arm = FollowerArm(volts=5)
    arm.world.model.joint("gripper").damping[0] = 0.75  # a stiff jaw, which closes slowly
    with led(arm) as desk:
        desk.engage()
        for jaw in (-0.17, 1.2, -0.17):
            desk.lead((*UPRIGHT[:5], jaw), 0.2, 0.0)
            desk.until(lambda jaw=jaw: abs(arm.angles[5] - jaw) < 0.1, 8.0)
        assert desk.cell.state == "tracking" and desk.cell.status.remarks == ()


def test_a_jaw_that_is_closing_at_a_pause_is_left_with_its_bounded_squeeze():
    with led() as desk:
        desk.engage()
        desk.lead((*UPRIGHT[:5], -0.17), 0.01, 0.25)
        assert desk.arm.servos["gripper"]["torque_limit"] > 250
        desk.arm.servos["wrist_roll"].answers = False
        desk.wait(0.3)
        assert desk.arm.servos["gripper"]["torque_limit"] == 200


def test_a_stop_holds_the_arm_and_the_jaw_with_torque_on():
    with led() as desk:
        desk.engage()
        desk.angles = np.array((*ASIDE[:5], -0.17))
        desk.wait(0.2)
        jaw_at_stop = desk.arm.angles[5]
        desk.cell.operator.send_raw({"type": "ee_targets", "estop": 1})
        desk.wait(0.4)
        assert desk.cell.state == "estopped"
        desk.cell.mark()
        desk.wait(2.0)
        assert desk.cell.travel() < 3 * TICK and all(desk.arm.has_torque)
        assert desk.arm.angles[0] < 0.3
        # The jaw trails its command by 0.35 rad, and must not go on to reach it.
        assert desk.arm.angles[5] == pytest.approx(jaw_at_stop, abs=0.1)


def test_a_pulled_cable_pauses_it_and_it_goes_on_holding_without_sagging_further():
    with led() as desk:
        desk.engage(1.0)
        desk.cell.mark()
        desk.arm.is_plugged = False
        assert "/dev/ttyACM1 is unplugged" in said(desk) and not desk.cell.wire.is_open
        assert desk.session.answer.reasons == ("servo_fault",) and not desk.sender.clutch
        desk.arm.is_plugged = True
        desk.wait(1.0)
        assert desk.cell.travel() < 2 * TICK
        assert_needs_a_new_engage(desk)


@pytest.mark.parametrize(
    ("names", "seconds", "words"),
    [
        (NAMES, 1.5, "no servo answers on /dev/ttyACM1; check the follower's power"),
        (NAMES[3:], 0.6, "no answer from wrist_flex, wrist_roll, gripper"),
        (NAMES, 0.1, "lost power for a moment"),
        (NAMES[1:2], 0.0, "shoulder_lift lost power for a moment"),
    ],
    ids=["the supply", "a cable between servos", "briefly", "between two reads"],
)
def test_after_a_power_loss_it_holds_where_it_has_fallen(names, seconds, words):
    with led() as desk:
        desk.engage(1.0)
        desk.arm.switch_off(names)
        desk.wait(seconds)
        desk.arm.switch_on(names)
        desk.wait(0.01)
        assert words in desk.cell.status.message
        desk.wait(1.5)
        assert_needs_a_new_engage(desk)


def test_a_sender_that_ignores_the_pause_is_not_obeyed_after_it():
    cell = FollowerCell(arm := FollowerArm())
    cell.wait(1.3)

    def stream(seconds, pan):
        cell.operator.stream(seconds, {"id": "L", "mode": "joints", "joints": [pan, *UPRIGHT[1:5]]})

    stream(1.5, 0.2)
    assert arm.angles[0] == pytest.approx(0.2, abs=0.02)
    cell.runs_control = False  # The whole pause then falls between two ticks.
    arm.switch_on(["shoulder_pan"])
    cell.wait(0.3)
    assert all(arm.has_torque)
    cell.runs_control = True
    stream(1.5, 0.6)
    assert arm.angles[0] == pytest.approx(0.2, abs=0.02) and arm.faults == []


def test_another_arm_on_the_port_is_not_written_to_and_the_port_is_let_go():
    other = FollowerArm()
    other.servos["elbow_flex"]["homing_offset"] = 5
    with led() as desk:
        for arm, words in ((ServoBus(), "seems to be a leader"), (other, "now has another arm")):
            desk.arm.is_plugged = False
            desk.wait(0.1)
            desk.cell.wire.arm = arm
            desk.wait(0.6)
            assert words in desk.cell.status.message
            assert arm.writes == 0 and not desk.cell.wire.is_open


@pytest.mark.parametrize(
    "garble",
    [
        lambda answer: answer[:80],
        lambda answer: answer[:70] + answer[73:],
        lambda answer: answer[:85] + bytes([answer[85] ^ 4]) + answer[86:],
    ],
    ids=["cut off", "torn", "a bit flipped"],
)
def test_damaged_replies_pause_it_with_one_line_and_no_motion(garble):
    with led() as desk:
        desk.engage(1.0)
        desk.cell.mark()
        desk.arm.garble = garble
        desk.lead((-0.5, *UPRIGHT[1:]), 0.3, 0.0)
        assert said(desk).startswith("Not commanding: damaged replies from elbow_flex")
        assert not desk.arm.goal_log and desk.cell.travel() < TICK
        desk.arm.garble = lambda answer: answer
        assert_needs_a_new_engage(desk)


def test_a_few_damaged_replies_and_wrong_readings_only_give_a_warning():
    chance, arm = random.Random(1), FollowerArm()
    arm.garble = lambda answer: (
        answer[: chance.randrange(190)] if chance.random() < 0.15 else answer
    )

    def misread(_):
        is_wrong = chance.random() < 0.02
        arm.servos["wrist_flex"].memory[62:64] = (20, 69) if is_wrong else (120, 30)

    with led(arm) as desk:
        desk.each_cycle.append(misread)
        desk.engage()
        desk.lead(ASIDE, 1.5, 1.0)
        assert desk.cell.state == "tracking" and arm.angles == pytest.approx(ASIDE, abs=0.03)
        assert "replies are lost; check the cables" in said(desk)


def test_a_warm_servo_gives_a_warning_and_a_hot_one_a_pause_until_it_has_cooled():
    with led() as desk:
        desk.engage()
        servo = desk.arm.servos["shoulder_lift"]
        for degrees, state, words in (
            (61, "tracking", "shoulder_lift is at 61 C; rest the arm"),
            (66, "robot_stale", "Not commanding: shoulder_lift is at 66 C"),
            (62, "robot_stale", "Not commanding: shoulder_lift is at"),
        ):
            servo["temperature"] = degrees
            desk.wait(0.8)
            assert words in said(desk) and desk.cell.state == state and all(desk.arm.has_torque)
        servo["temperature"] = 50
        assert_needs_a_new_engage(desk)


def test_a_weak_supply_gives_a_warning_and_a_wrong_one_a_pause():
    with led() as desk:
        desk.engage()
        for tenths, words in (
            (90, "fallen to 9.0 V"),
            (150, "has 15.0 V, but needs 4.0 to 14.0 V"),
        ):
            for servo in desk.arm.servos.values():
                servo["voltage"] = tenths
            desk.wait(0.2)
            assert words in said(desk)
        assert desk.cell.state == "robot_stale"


def test_a_wrong_supply_at_the_start_gets_no_torque():
    cell = FollowerCell(arm := FollowerArm(volts=15))
    cell.wait(1.0)
    assert arm.writes == 0 and "15.0 V" in cell.status.message


def test_a_stalled_servo_pauses_the_arm_and_is_eased_before_it_cuts_its_torque():
    with led(free_contact_force=0) as desk:
        desk.engage()
        desk.arm.world.model.joint("shoulder_pan").range[1] = 0.1
        statuses = []
        desk.each_cycle.append(lambda _: statuses.append(desk.arm.servos["shoulder_pan"]["status"]))
        desk.lead((1.0, *UPRIGHT[1:]), 0.5, 1.5)
        assert "shoulder_pan has stalled" in said(desk)
        desk.wait(2.0)
        assert not any(statuses) and 0.0 < desk.arm.torques[0] < 0.5 * 2.94
        assert desk.cell.state != "tracking" and "It was paused" in said(desk)


def test_a_servo_that_has_cut_its_torque_does_not_spring_back_when_it_is_freed():
    with led() as desk:
        desk.engage()
        desk.arm.push[0] = 2.8
        desk.until(lambda: desk.arm.angles[0] > 0.6)
        assert "shoulder_pan" in desk.cell.status.message
        desk.arm.push[0] = 0.58  # a little under what the servo still gives
        desk.wait(0.3)
        desk.arm.push[0] = 0.0
        desk.cell.mark()
        desk.wait(3.0)
        assert desk.cell.top_speed() < 1.0 and not desk.arm.servos["shoulder_pan"]["status"]
        assert_needs_a_new_engage(desk)


def test_it_holds_after_its_end_and_a_new_run_neither_lowers_it_nor_drops_its_part():
    arm = FollowerArm(scene="block_in_bin")
    with led(arm) as desk:
        desk.engage()
        for angles in block_into_bin()[:4]:
            desk.lead(angles)
        assert "holds its position" in desk.cell.finish() and not desk.cell.wire.is_open
    before = arm.angles
    for _ in range(2):
        arm.advance(2.5)
        cell = FollowerCell(arm)
        cell.wait(1.3)
        held = [*cell.converter.measured.values()][:5]
        cell.operator.stream(0.5, {"id": "L", "mode": "joints", "joints": held})
        assert cell.state == "tracking"
        cell.finish()
    assert arm.angles == pytest.approx(before, abs=0.015) and arm.faults == []
    assert arm.world.data.body("block").xpos[2] > 0.05 and not arm.servos["gripper"]["status"]


def test_asked_to_go_limp_it_sinks_and_leaves_the_servos_as_it_found_them():
    with led() as desk:
        stored = [bytes(each.memory[:40]) for each in desk.arm.servos.values()]
        damaged = itertools.cycle([False, True, False, False, False])
        desk.arm.garble = lambda answer: answer[next(damaged) :]
        assert desk.cell.finish(goes_limp=True) == "the follower is limp"
        assert not any(desk.arm.has_torque)
        assert [each["torque_limit"] for each in desk.arm.servos.values()] == [1000] * 5 + [500]
        assert [bytes(each.memory[:40]) for each in desk.arm.servos.values()] == stored


def test_an_end_without_the_arm_does_not_claim_that_it_is_limp():
    with led() as desk:
        desk.arm.is_plugged = False
        assert "could not be reached" in desk.cell.finish(goes_limp=True)


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_faults_and_stalls_makes_it_jump(seed):
    chance, arm = random.Random(seed), FollowerArm()
    desk = LedFollower(cell := FollowerCell(arm))

    def during(begin, end):
        begin()
        desk.wait(chance.choice([0.0, 0.02, 0.1, 0.24, 0.7]))
        end()

    def without(thing, name):
        during(lambda: setattr(thing, name, False), lambda: setattr(thing, name, True))

    for _ in range(10):
        desk.engage(0.1)
        desk.angles = np.array(UPRIGHT) + [chance.uniform(-0.6, 0.0) for _ in NAMES]
        desk.wait(chance.uniform(0.1, 0.5))
        some = NAMES[chance.randrange(6) :]
        chance.choice(
            [
                lambda: without(arm, "is_plugged"),
                lambda: without(cell, "runs_bus"),
                lambda: without(cell, "runs_control"),
                lambda some=some: during(lambda: arm.switch_off(some), lambda: arm.switch_on(some)),
            ]
        )()
        desk.wait(chance.uniform(0.0, 0.8))
    assert arm.faults == [] and len(arm.goal_log) > 100
