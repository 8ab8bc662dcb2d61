import itertools
import json
import logging
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.twin import load_calibration
from aim_teleop_ros.twin.health import ERROR, OK, STALE, WARN, Health
from aim_teleop_ros.twin.intake import Intake
from aim_teleop_ros.twin.link import LinkStatus
from support.broker import telemetry

RAW = load_calibration("raw")
T0 = 1_767_225_600_000
HOUR = 3_600_000
UP = LinkStatus("subscribed", connected=True, subscribed=True)


def shown_ticks(readings, period=0.1):
    intake = Intake(RAW)
    states = (intake.receive(telemetry(t), i * period) for i, t in enumerate(readings))
    return [round(state.positions["wrist_roll"] * 2048 / math.pi) for state in states]


def live(timestamps):
    """Which of these samples, arriving at 10 Hz, are shown."""
    intake = Intake(RAW)
    return [bool(intake.receive(telemetry(timestamp=t), i / 10)) for i, t in enumerate(timestamps)]


def reports(health, now, link=UP):
    return {report.name: report for report in health.report(link, now)}


@pytest.mark.parametrize("period", [0.1, 5.0])
def test_ticks_that_wrap_do_not_swing_through_a_full_turn(period):
    assert shown_ticks([4094, 4095, 0, 1, 0, 4095], period) == [4094, 4095, 4096, 4097, 4096, 4095]
    assert shown_ticks([1, 0, 4095, 0x8002], period) == [1, 0, -1, -2]


@given(st.integers(0, 4095), st.lists(st.integers(-400, 400), max_size=40))
def test_any_motion_at_a_servos_speed_is_recovered_from_wrapped_ticks(start, steps):
    true = list(itertools.accumulate(steps, initial=start))
    assert shown_ticks([ticks % 4096 for ticks in true]) == true


def test_a_joint_that_went_from_stop_to_stop_unseen_is_not_left_a_turn_out():
    assert shown_ticks([3900, 260, 2048], period=3.0) == [3900, 260, 2048]
    assert shown_ticks([500, 3500, 2048]) == [500, 3500, 2048]


def test_a_joint_missing_from_a_sample_is_not_republished():
    intake = Intake(RAW)
    intake.receive(telemetry(2048), 0.0)
    state = intake.receive(b'{"joints": {"gripper": {"position": 1024}, "elbow_flex": null}}', 0.1)
    assert (state.positions, state.velocities) == ({"gripper": math.pi / 2}, {})
    assert intake.counts["unusable_joints"] == 1


@pytest.mark.parametrize("register", [65535, 32767, 20000, -20000])
def test_a_failed_read_of_a_servo_is_counted_and_not_published(register):
    intake = Intake(RAW)
    joints = {
        "gripper": {"position": 1024, "velocity": register},
        "elbow_flex": {"position": register},
    }
    state = intake.receive(json.dumps({"joints": joints}).encode(), 0.0)
    assert (state.positions, state.velocities) == ({"gripper": math.pi / 2}, {})
    assert intake.receive(telemetry(register), 0.1) is None
    assert (intake.counts["unusable_joints"], intake.counts["accepted"]) == (2, 1)


def test_older_and_repeated_samples_are_not_shown():
    assert live([T0, T0 + 200, T0 + 100, T0 + 200, T0 + 300]) == [True, True, False, False, True]


def test_a_retained_sample_is_not_shown_and_does_not_hold_back_live_ones():
    intake = Intake(RAW)
    assert intake.receive(telemetry(timestamp=T0 + HOUR), 0.0, retained=True) is None
    assert intake.receive(telemetry(timestamp=T0), 0.1)


@pytest.mark.parametrize("frozen", [T0, T0 - HOUR])
def test_a_sample_that_repeats_for_ever_never_becomes_live(frozen):
    assert not any(live([T0] + [frozen] * 100)[1:])


def test_stragglers_among_live_samples_are_never_taken_for_a_clock_step():
    timestamps = [T0 + 100 * i - HOUR * (i % 5 > 0) for i in range(100)]
    assert live(timestamps) == [i % 5 == 0 for i in range(100)]


def test_a_burst_of_old_samples_is_not_taken_for_a_clock_step():
    intake = Intake(RAW)
    intake.receive(telemetry(timestamp=T0 + HOUR), 0.0)
    assert not any(intake.receive(telemetry(timestamp=T0 + 100 * i), i / 1000) for i in range(100))


def test_a_clock_set_back_an_hour_is_followed_within_two_seconds(caplog):
    shown = live([T0] + [T0 - HOUR + 100 * i for i in range(40)])[1:]
    assert not shown[0]
    assert all(shown[19:])
    assert "clock was set back" in caplog.text


def test_samples_without_a_timestamp_are_live():
    assert live([None, T0, None, None]) == [True] * 4


def test_a_flood_of_bad_payloads_is_counted_in_full_and_logged_now_and_then(caplog):
    intake = Intake(RAW)
    for i in range(150):
        intake.receive(b"oops", i / 10)
    assert (intake.counts["not_json"], len(caplog.records)) == (150, 2)


def test_diagnostics_give_rate_age_and_each_servos_figures(caplog):
    caplog.set_level(logging.INFO)
    intake = Intake(RAW)
    health = Health(intake, "topic", 0.0)
    for i in range(60):
        intake.receive(telemetry(), i / 10)
    found = reports(health, 6.0)
    assert {report.level for report in found.values()} == {OK}
    assert (found["telemetry"].values["rate"], found["telemetry"].values["age"]) == (
        "10.0",
        "0.100",
    )
    assert found["gripper"].values == {
        "temperature": "31",
        "load": "12",
        "current": "120",
        "age": "0.1",
    }
    assert "receiving at 10.0 Hz" in caplog.text


def test_silence_is_reported_as_stale_and_logged_once(caplog):
    intake = Intake(RAW)
    health = Health(intake, "topic", 0.0)
    assert reports(health, 0.0)["telemetry"].level == STALE
    intake.receive(telemetry(), 1.0)
    assert [reports(health, now)["telemetry"].level for now in (1.9, 2.1, 3)] == [OK, STALE, STALE]
    assert caplog.text.count("telemetry is stale") == 1


def test_one_silent_servo_is_stale_while_the_rest_are_live():
    intake = Intake(RAW)
    intake.receive(telemetry(), 0.0)
    intake.receive(telemetry(gripper=None), 2.0)
    found = reports(Health(intake, "topic", 0.0), 2.0)
    assert (found["gripper"].level, found["wrist_roll"].level) == (STALE, OK)


def test_a_links_problem_is_an_error():
    found = reports(Health(Intake(RAW), "topic", 0.0), 1.0, LinkStatus("denied", problem=True))
    assert (found["connection"].level, found["connection"].message) == (ERROR, "denied")


@pytest.mark.parametrize(("temperature", "level"), [(50, OK), (51, WARN)])
def test_a_servo_above_50_c_is_a_warning(temperature, level):
    intake = Intake(RAW)
    intake.receive(telemetry(gripper={"position": 2048, "temp": temperature}), 0.0)
    assert reports(Health(intake, "topic", 0.0), 0.0)["gripper"].level == level


@pytest.mark.parametrize(("kind", "warnings"), [("raw", 1), ("centered", 0)])
def test_angles_that_would_pin_the_makers_model_are_pointed_out_with_the_cure(
    caplog, kind, warnings
):
    intake = Intake(load_calibration(kind))
    intake.receive(telemetry(2048), 0.0)
    reports(Health(intake, "topic", 0.0), 0.0)
    assert caplog.text.count("pinned") == caplog.text.count("calibration:=centered") == warnings
