import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.twin.telemetry import PayloadError, parse_telemetry
from support.broker import JOINTS, telemetry

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def test_the_documented_payload_is_read_whole():
    sample = parse_telemetry(
        b'{"device_id":"arm-001","timestamp":1767225600123,"joints":{"shoulder_pan":'
        b'{"position":2048,"velocity":0,"load":12,"temp":31,"current":120}}}'
    )
    assert sample == (1767225600123, {"shoulder_pan": (2048, 0, 12, 31, 120)}, ())


def test_sign_bits_read_as_negative():
    servo = {"position": 0x8000 | 5, "velocity": 0x8000 | 300, "load": 0x400 | 20}
    assert parse_telemetry(telemetry(gripper=servo)).joints["gripper"][:3] == (-5, -300, -20)


def test_values_that_the_device_has_decoded_keep_their_sign():
    servo = {"position": -5, "velocity": -300, "load": -20}
    assert parse_telemetry(telemetry(gripper=servo)).joints["gripper"][:3] == (-5, -300, -20)


def test_a_number_in_a_string_is_read():
    sample = parse_telemetry(telemetry(timestamp="17", gripper={"position": "1024"}))
    assert (sample.timestamp, sample.joints["gripper"].position) == (17, 1024)


@pytest.mark.parametrize(
    "entry",
    [None, 7, [], {}]
    + [{"position": p} for p in (None, "high", True, math.nan, "inf", 65536, 10**400, [1])],
)
def test_a_faulty_joint_does_not_cost_the_others(entry):
    sample = parse_telemetry(telemetry(100, elbow_flex=entry))
    assert sample.unusable == ("elbow_flex",)
    assert [reading.position for reading in sample.joints.values()] == [100] * 5


def test_joints_come_in_the_arms_order_and_strangers_are_left_out():
    joints = {name: {"position": 1} for name in ("wheel", *reversed(JOINTS))}
    assert tuple(parse_telemetry(json.dumps({"joints": joints}).encode()).joints) == JOINTS


@pytest.mark.parametrize(
    ("payload", "kind"),
    [
        (b"", "not_json"),
        (b"\xff\xfe\xfd", "not_json"),
        (b"[" * 100_000, "not_json"),
        (b"1" * 10_000, "not_json"),
        (b"null", "wrong_shape"),
        (b'{"joints": []}', "wrong_shape"),
        (b'{"joints": {"wheel": {"position": 1}}}', "wrong_shape"),
        (telemetry().ljust(131_073), "too_large"),
    ],
    ids=range(8),
)
def test_a_bad_payload_is_refused_by_kind(payload, kind):
    with pytest.raises(PayloadError) as refusal:
        parse_telemetry(payload)
    assert refusal.value.kind == kind


def test_a_payload_of_exactly_128_kb_is_read():
    assert len(parse_telemetry(telemetry().ljust(131_072)).joints) == 6


@given(st.dictionaries(st.sampled_from(["position", "velocity", "load", "temp"]), JSON), JSON)
def test_whatever_a_joint_holds_only_finite_numbers_come_out(servo, timestamp):
    sample = parse_telemetry(telemetry(timestamp=timestamp, gripper=servo))
    numbers = [sample.timestamp, *(value for each in sample.joints.values() for value in each)]
    assert all(value is None or math.isfinite(value) for value in numbers)


@given(st.integers(0, 600), st.binary(max_size=4))
def test_a_damaged_payload_raises_nothing_but_the_one_error(place, damage):
    payload = telemetry()
    with contextlib.suppress(PayloadError):
        assert parse_telemetry(payload[:place] + damage + payload[place + 1 :]).joints
