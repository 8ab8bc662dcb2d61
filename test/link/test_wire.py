import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.link import wire
from aim_teleop_ros.link.fields import Refusal

ARM = {"id": "L", "p": [0.5, 0.3, 0.2], "q": [1, 0, 0, 0]}
GOOD = {"v": 1, "type": "ee_targets", "seq": 7, "clutch": 1, "arms": [ARM]}


def parse(data):
    return wire.parse(wire.decode(data if isinstance(data, bytes) else json.dumps(data).encode()))


def with_arm(**fields):
    return GOOD | {"arms": [ARM | fields]}


def test_what_is_absent_takes_its_default():
    packet = parse(GOOD)
    assert (packet.frame, packet.precision, packet.reset, packet.t, packet.anchor) == (
        "torso",
        False,
        False,
        None,
        None,
    )
    assert (packet.arms[0].grip, packet.arms[0].mode, packet.arms[0].ee_frame) == (None, "free", "")
    assert packet.arms[0].pose == ((0.5, 0.3, 0.2), (1.0, 0.0, 0.0, 0.0))


@pytest.mark.parametrize(
    "variant",
    [
        GOOD | {"clutch": True, "precision": False, "v": 1.0, "seq": 7.0},
        GOOD | dict.fromkeys(["t", "frame", "reset", "anchor", "inputs", "session_id", "estop"]),
        GOOD | {"battery": [1, {}]},
        GOOD | {"cells": [[]] * 200},
        with_arm(id="l", mode="FREE", grip=None, colour="red"),
        with_arm(q=[2, 0, 0, 0]),
        with_arm(q=[0.5, 0, 0, 0]),
        b"\xef\xbb\xbf \r\n" + json.dumps(GOOD).encode() + b"\n",
        json.dumps(GOOD).encode().ljust(1200),
    ],
)
def test_ordinary_variants_read_as_the_plain_packet(variant):
    assert parse(variant) == parse(GOOD)


@pytest.mark.parametrize(("grip", "read"), [(-3, 0.0), (0.25, 0.25), (7, 1.0)])
def test_grip_is_clamped(grip, read):
    assert parse(with_arm(grip=grip)).arms[0].grip == read


def without(key):
    return {name: value for name, value in GOOD.items() if name != key}


@pytest.mark.parametrize(
    ("data", "reason", "words"),
    [
        (b"", "not_json", "object"),
        (b"[]", "not_json", "object"),
        (b"null", "not_json", "object"),
        (b"[" * 1100, "not_json", "object"),
        (b'{"a":' + b"[" * 1100 + b"}", "not_json", "object"),
        (b'{"type":' + b"[" * 500 + b"]" * 500 + b"}", "bad_field", "type is [[[...]]];"),
        (b'{"a":"\xff"}', "not_json", "UTF-8"),
        (json.dumps(GOOD).encode().ljust(1201), "too_long", "1200"),
        (with_arm(p=[float("nan"), 0, 0]), "not_finite", "finite"),
        (GOOD | {"inputs": {"x": float("inf")}}, "not_finite", "finite"),
        (b'{"t":1e999}', "not_finite", "finite"),
        (with_arm(p=[1e308, 0, 0]), "out_of_range", "100"),
        (with_arm(p=[0, -100.1, 0]), "out_of_range", "arms[].p"),
        (with_arm(p=[10**400, 0, 0]), "out_of_range", "arms[].p"),
        (with_arm(p=[0, 0]), "bad_field", "[x,y,z]"),
        (with_arm(p=[True, 0, 0]), "bad_field", "[x,y,z]"),
        (with_arm(p=["0", 0, 0]), "bad_field", "[x,y,z]"),
        (with_arm(q=[0.4, 0, 0, 0]), "out_of_range", "0.5 to 2"),
        (with_arm(q=[2, 1, 0, 0]), "out_of_range", "0.5 to 2"),
        (with_arm(q=None), "missing_field", "arms[].q"),
        (with_arm(id="left"), "unknown_arm", "L or R"),
        (with_arm(mode="screw"), "unknown_mode", "travel or joints"),
        (with_arm(grip="1"), "bad_field", "grip"),
        (GOOD | {"arms": [ARM, ARM | {"id": "l"}]}, "repeated_arm", "twice"),
        (GOOD | {"arms": ARM}, "bad_field", "list"),
        (GOOD | {"v": 2}, "bad_field", "v is 2"),
        (GOOD | {"v": True}, "bad_field", "v is"),
        (GOOD | {"seq": -1}, "bad_field", "seq"),
        (GOOD | {"seq": 2**63}, "bad_field", "seq"),
        (GOOD | {"seq": 1.5}, "bad_field", "seq"),
        (GOOD | {"clutch": 2}, "bad_field", "0 or 1"),
        (GOOD | {"estop": "1"}, "bad_field", "0 or 1"),
        (GOOD | {"anchor": "relative"}, "bad_field", "on_engage"),
        (GOOD | {"inputs": [1]}, "bad_field", "object"),
        (GOOD | {"session_id": "a\0b"}, "bad_field", "session_id"),
        (without("seq"), "missing_field", "seq"),
        (without("type"), "missing_field", "ee_targets"),
    ],
)
def test_a_refusal_names_the_field_and_what_would_do(data, reason, words):
    with pytest.raises(Refusal) as refusal:
        parse(data)
    assert refusal.value.reason == reason
    assert words in str(refusal.value)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
FIELDS = [*GOOD, "t", "frame", "session_id", "anchor", "inputs", "reset", "estop"]


@given(st.sampled_from(FIELDS), st.sampled_from([*ARM, "grip", "mode", "ee_frame"]), VALUES)
def test_any_value_in_any_field_gives_a_sound_packet_or_a_refusal(field, arm_field, value):
    for message in (GOOD | {field: value}, with_arm(**{arm_field: value})):
        try:
            packet = parse(message)
        except Refusal:
            continue
        for arm in packet.arms:
            assert max(map(abs, arm.pose.p)) <= 100
            assert sum(x * x for x in arm.pose.wxyz) == pytest.approx(1)
