import json
import math
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.twin import load_calibration, ticks_to_radians, twin_urdf
from aim_teleop_ros.twin.intake import Intake
from aim_teleop_ros.twin.synthetic import synthetic_payload
from support.broker import JOINTS, telemetry
from support.makers import Reference, maker_urdf, separation

SERVO = {"id": 1, "drive_mode": 0, "homing_offset": -1400, "range_min": 900, "range_max": 3100}
SHIPPED = Reference(CONFIG / "robots" / "so101.urdf")


@pytest.fixture
def lerobot(tmp_path):
    def write(**changes):
        path = tmp_path / "follower.json"
        servos = {joint: SERVO | changes.get(joint, {}) for joint in JOINTS}
        path.write_text(json.dumps(servos))
        return path

    return write


def published(calibration, ticks=2048, **joints):
    return Intake(calibration).receive(telemetry(ticks, **joints), 0.0)


def limits(urdf):
    found = ((j.get("name"), j.find("limit")) for j in ET.fromstring(urdf).findall("joint"))
    return {n: (float(e.get("lower")), float(e.get("upper"))) for n, e in found if e is not None}


def test_2048_ticks_is_pi():
    assert [ticks_to_radians(t) for t in (0, 1024, 2048, 0x8400)] == [
        0,
        math.pi / 2,
        math.pi,
        -math.pi / 2,
    ]
    assert published(load_calibration()).positions == dict.fromkeys(JOINTS, math.pi)


def test_centered_is_zero_at_2048_ticks():
    state = published(load_calibration("centered"), gripper={"position": 3072, "velocity": 512})
    assert list(state.positions.values()) == [0, 0, 0, 0, 0, math.pi / 2]
    assert state.velocities["gripper"] == math.pi / 4


def test_lerobot_angles_are_about_the_middle_and_ignore_drive_mode_and_homing_offset(lerobot):
    state = published(load_calibration(lerobot(elbow_flex={"drive_mode": 1})), 2455)
    assert [math.degrees(state.positions[j]) for j in JOINTS[:5]] == pytest.approx([40.0] * 5)


@pytest.mark.parametrize(
    ("drive_mode", "ticks", "angle"),
    [(0, 900, -0.1745), (0, 2000, 0.7854), (0, 3100, 1.7453), (0, 3500, 1.7453), (1, 900, 1.7453)],
)
def test_lerobots_gripper_range_maps_onto_the_limits(lerobot, drive_mode, ticks, angle):
    state = published(load_calibration(lerobot(gripper={"drive_mode": drive_mode})), ticks)
    assert state.positions["gripper"] == pytest.approx(angle, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"range_max": 900}, "gripper.range_min is not below range_max"),
        ({"range_min": "low"}, "gripper.range_min is 'low'"),
        ({"drive_mode": 2}, "gripper.drive_mode is 2"),
    ],
)
def test_a_bad_calibration_file_names_the_joint_and_the_key(lerobot, change, words):
    with pytest.raises(TeleopError, match=words):
        load_calibration(lerobot(gripper=change))


def test_a_misspelt_calibration_lists_the_kinds():
    with pytest.raises(TeleopError, match="expected raw, centered or a LeRobot"):
        load_calibration("centred")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("usd", ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"]),
        ("gripper = claw, shoulder_pan=base", ["base", *JOINTS[1:5], "claw"]),
    ],
)
def test_joints_are_published_under_the_users_names(text, names):
    assert list(published(load_calibration("raw", text)).positions) == names


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("griper=Jaw", "did you mean gripper"),
        ("Jaw", "pairs such as"),
        ("gripper=a,gripper=b", "given twice"),
        ("gripper=wrist_roll", "two joints would be named"),
        ("gripper=gripper_frame_joint", "two joints would be named"),
    ],
)
def test_a_bad_renaming_is_refused(text, words):
    with pytest.raises(TeleopError, match=words):
        load_calibration("raw", text)


@pytest.mark.parametrize("names", ["", "usd", "gripper=wrist_roll,wrist_roll=gripper"])
@pytest.mark.parametrize("kind", ["raw", "centered"])
@settings(max_examples=10)
@given(st.lists(st.integers(0, 4095), min_size=6, max_size=6))
def test_the_urdf_has_the_true_shape_at_the_published_values(kind, names, ticks):
    calibration = load_calibration(kind, names)
    by_joint = dict(zip(JOINTS, ticks, strict=True))
    state = published(calibration, **{joint: {"position": t} for joint, t in by_joint.items()})
    true = {joint: math.radians((t - 2048) * 360 / 4096) for joint, t in by_joint.items()}
    twin = Reference(twin_urdf(calibration))
    for link in SHIPPED.joints:
        assert max(separation(twin.pose(link, state.positions), SHIPPED.pose(link, true))) < 1e-7


def test_an_arm_at_mid_range_has_the_makers_zero_pose(lerobot):
    maker = Reference(maker_urdf("so101"))
    for kind, ticks in (("raw", 2048), ("centered", 2048), (lerobot(), 2000)):
        calibration = load_calibration(kind)
        pose = Reference(twin_urdf(calibration)).pose(
            "gripper_link", published(calibration, ticks).positions
        )
        assert max(separation(pose, maker.pose("gripper_link", {}))) < 1e-4


def test_raw_limits_move_with_the_angles():
    assert limits(twin_urdf(load_calibration("raw")))["elbow_flex"] == pytest.approx(
        (1.4516, 4.8316), abs=1e-4
    )


def test_the_synthetic_arm_stays_within_its_limits_and_above_the_table(lerobot):
    for kind in ("raw", "centered", lerobot(gripper={"drive_mode": 1})):
        calibration = load_calibration(kind)
        urdf, intake = twin_urdf(calibration), Intake(calibration)
        twin, bounds = Reference(urdf), limits(urdf)
        for t in range(60):
            angles = intake.receive(synthetic_payload(calibration, 1.3 * t, t), t).positions
            assert all(low < angles[name] < high for name, (low, high) in bounds.items())
            assert twin.pose("gripper_frame_link", angles)[2, 3] > 0.01


def test_a_file_in_lerobots_old_format_is_named_with_the_cure():
    with pytest.raises(TeleopError, match=r"LeRobot's old calibration format.*lerobot-calibrate"):
        load_calibration(Path(__file__).with_name("files") / "old_calibration.json")
