import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.twin import Settings, Subscriber, load_calibration
from aim_teleop_ros.twin.health import OK, WARN, Health
from aim_teleop_ros.twin.intake import Intake
from aim_teleop_ros.twin.link import LinkStatus
from support.broker import telemetry

DEGREES = (Path(__file__).with_name("files") / "degrees_payload.json").read_bytes()
LEROBOT = Path(__file__).parents[1] / "released/files/calibration.json"
RAW = load_calibration("raw")


def read(positions, *units):
    """For each sample, the published angle in degrees or None; and the last `telemetry` entry."""
    intake = Intake(RAW, *units)
    states = [intake.receive(telemetry(each), n / 100) for n, each in enumerate(positions)]
    reports = Health(intake, "topic", 0.0).report(LinkStatus(), len(positions) / 100)
    angles = [state and round(math.degrees(state.positions["gripper"]), 2) for state in states]
    return angles, next(each for each in reports if each.name == "telemetry")


@pytest.mark.parametrize("calibration", ["raw", "centered", LEROBOT])
def test_a_current_publishers_degrees_are_read_as_they_are_in_any_calibration(calibration):
    state = Intake(load_calibration(calibration)).receive(DEGREES, 0.0)
    assert list(map(math.degrees, state.positions.values())) == pytest.approx(
        [10.5, -80.25, 75.5, 40.75, -5.5, 20.25]
    )


def test_a_velocity_beside_degrees_is_in_degrees_a_second():
    payload = telemetry(10.5, gripper={"position": 3, "velocity": -90})
    assert Intake(RAW).receive(payload, 0.0).velocities["gripper"] == pytest.approx(-math.pi / 2)


@pytest.mark.parametrize(
    ("position", "unit"), [(-80.25, "degrees"), (2048, "ticks"), (2048.5, "ticks")]
)
def test_the_unit_is_shown(position, unit):
    _, entry = read([position])
    assert (entry.level, entry.values["units"]) == (OK, unit) and f"in {unit}" in entry.message


def test_a_sample_of_whole_degrees_does_not_flip_the_unit():
    angles, entry = read([-80.25, -80, 0, 0.5])
    assert (angles, entry.level) == ([-80.25, -80, 0, 0.5], OK)


def test_small_whole_numbers_are_ticks_with_a_warning_until_a_sample_shows_the_unit():
    angles, entry = read([-256, 0])
    assert (angles, entry.level) == ([-22.5, 0], WARN) and "units:=degrees" in entry.message
    angles, entry = read([0, 0.25, 1])
    assert (angles, entry.level) == ([0, 0.25, 1], OK)
    assert read([0, 512, 0])[1].level == OK


def test_a_publisher_that_changes_its_unit_is_dropped_and_reported_until_it_changes_back():
    angles, entry = read([1024, 45.5, 45, 1024, 256])
    assert angles == [90, None, None, 90, 22.5]
    assert (entry.level, entry.values["wrong_unit"]) == (WARN, "2")
    assert "look like degrees, but earlier ones were in ticks" in entry.message
    assert read([45.5, 1024, 256, 45.5])[0] == [45.5, None, None, 45.5]


def test_a_unit_that_is_set_needs_no_evidence_and_contrary_evidence_is_reported():
    assert [
        (angles, entry.level) for angles, entry in (read([45], "degrees"), read([256], "ticks"))
    ] == [
        ([45], OK),
        ([22.5], OK),
    ]
    angles, entry = read([127.5], "ticks")
    assert (angles, entry.level) == ([11.21], WARN) and "units:=degrees" in entry.message
    angles, entry = read([2048], "degrees")
    assert angles == [None] and "units:=ticks" in entry.message


def test_one_wild_joint_among_degrees_is_left_out_and_decides_nothing():
    intake = Intake(RAW)
    state = intake.receive(telemetry(45.5, gripper={"position": 4000}), 0.0)
    assert list(state.positions.values()) == pytest.approx([math.radians(45.5)] * 5)
    assert intake.counts["unusable_joints"] == 1


def test_degrees_that_wrap_do_not_swing_through_a_full_turn():
    assert read([179.5, -179.5, 179.5])[0] == [179.5, 180.5, 179.5]


@given(st.lists(st.integers(-360, 4095) | st.floats(-180, 180), min_size=1, max_size=12))
def test_without_a_warning_every_sample_of_a_stream_is_read_in_one_unit(positions):
    intake, units = Intake(RAW), set()
    health = Health(intake, "topic", 0.0)
    for n, position in enumerate(positions):
        state = intake.receive(
            telemetry(gripper={"position": position, "velocity": 360}, ticks=position), n
        )
        if state and health.report(LinkStatus(), n)[1].level == OK:
            units.add(round(state.velocities["gripper"], 3))
    assert units in (set(), {6.283}, {0.552})


def test_the_synthetic_arm_sends_degrees_if_asked_to():
    with Subscriber(Settings("synthetic", units="degrees")) as twin:
        state = twin.buffer.get_next(timeout=60.0)
    assert -0.86 < state.positions["shoulder_lift"] < 0.06
