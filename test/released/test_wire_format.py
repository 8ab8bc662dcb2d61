"""Version 1 of the protocol, as a sender that shares no code with us speaks it."""

import hmac
import json
from pathlib import Path

import pytest

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters

KEY_FILE = Path(__file__).parent / "files/test.key"
SOURCE = ("127.0.0.1", 40000)
ARM = {"id": "L", "p": [0.5, 0.25, 0.375], "q": [0.0, 1.0, 0.0, 0.0]}
PACKET = {"v": 1, "type": "ee_targets", "seq": 7, "clutch": 1, "arms": [ARM]}


def receiver_at_home(**changes):
    parameters = Parameters().changed(changes)
    converter = Converter(parameters)
    converter.update_joints(converter.robot.home)
    converter.convert_targets(None, 0.0)
    return Receiver(converter.view, parameters)


def send(receiver, message):
    answer = receiver.handle(json.dumps(message).encode(), SOURCE, 0.01)
    return answer and json.loads(answer)


def attributes(value, names):
    return {name: getattr(value, name) for name in names}


def test_every_field_of_a_packet_is_read():
    fields = {"t": 1.5, "frame": "base_link", "anchor": "on_engage", "session_id": "pad"}
    fields |= {"precision": 1, "reset": 1, "estop": 0, "clear_estop": 0}
    of_arm = {"ee_frame": "left_arm_link6", "grip": 0.25, "mode": "rotate"}
    arms = [ARM | of_arm, ARM | {"id": "R", "mode": "insert"}]
    receiver = receiver_at_home()
    assert (
        send(receiver, PACKET | fields | {"inputs": {"a": 1}, "arms": arms, "unknown": 1}) is None
    )
    targets = receiver.latest(0.01)
    assert attributes(targets, fields) == fields
    assert (targets.seq, targets.clutch, json.loads(targets.inputs)) == (7, True, {"a": 1})
    left, right = targets.arms
    assert attributes(left, of_arm) == of_arm and (right.id, right.mode) == ("R", "insert")
    assert (list(left.pose.p), list(left.pose.wxyz)) == (ARM["p"], ARM["q"])


def test_what_a_packet_leaves_out_has_its_default():
    receiver = receiver_at_home()
    send(receiver, PACKET)
    targets = receiver.latest(0.01)
    defaults = {"frame": "torso", "anchor": "on_reset", "precision": 0, "reset": 0, "estop": 0}
    assert attributes(targets, defaults) == defaults
    of_arm = {"ee_frame": "left_gripper_tcp", "grip": None, "mode": "free"}
    assert attributes(targets.arms[0], of_arm) == of_arm


def test_the_state_has_every_field():
    receiver = receiver_at_home()
    send(receiver, PACKET)
    state = send(receiver, {"type": "ee_state_request", "frame": "torso"})
    released = {"v": 1, "type": "ee_state", "frame": "torso", "state": "idle", "seq": 7}
    released |= {"owner": True, "refused": ""}
    assert {key: state[key] for key in released} == released
    assert isinstance(state["t"], float) and {"torso", "base_link", "world"} <= {*state["frames"]}
    assert (len(state["world"]["p"]), len(state["world"]["q"])) == (3, 4)
    left, right = state["arms"]
    assert (left["id"], left["ee_frame"], right["id"]) == ("L", "left_gripper_tcp", "R")
    assert (left["grip"], left["clamped"]) == (1.0, [])
    for pose in (left, left["home"]):
        assert pose["p"] == pytest.approx([0.547, 0.379, 0.280], abs=1e-3)
        assert pose["q"] == pytest.approx([-0.065, 0.784, -0.423, 0.450], abs=1e-3)
    assert send(receiver, {"type": "ee_state_request"})["frame"] == "world"


def test_the_shortest_stop_is_heeded_and_answered():
    receiver = receiver_at_home()
    assert send(receiver, {"v": 1, "type": "ee_targets", "estop": 1})["type"] == "ee_state"
    assert receiver.latest(0.01).estop_count == 1


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("too_long", {"inputs": {"a": "x" * 1200}}),
        ("not_finite", {"t": float("nan")}),
        ("missing_field", {"arms": [{"id": "L"}]}),
        ("bad_field", {"seq": "seven"}),
        ("out_of_range", {"arms": [ARM | {"p": [101, 0, 0]}]}),
        ("unknown_arm", {"arms": [ARM | {"id": "X"}]}),
        ("repeated_arm", {"arms": [ARM, ARM]}),
        ("unknown_mode", {"arms": [ARM | {"mode": "no_such_mode"}]}),
        ("no_clutch", {"clutch": None}),
        ("arm_frame", {"frame": "left_arm_link3"}),
        ("unknown_frame", {"frame": "nowhere"}),
    ],
)
def test_a_refusal_keeps_its_name(reason, change):
    receiver = receiver_at_home()
    send(receiver, PACKET | change)
    assert (receiver.refusals(), receiver.latest(0.01)) == ({reason: 1}, None)


def test_packets_signed_with_the_stored_key_are_accepted_and_answers_are_signed_with_it():
    def signed(body):
        key = bytes.fromhex(KEY_FILE.read_text())
        return body + b"\n" + hmac.new(key, body, "sha256").hexdigest().encode()

    receiver = receiver_at_home(key_file=str(KEY_FILE))
    answer = receiver.handle(signed(b'{"type":"ee_state_request"}'), SOURCE, 0.01)
    body = answer.rpartition(b"\n")[0]
    assert answer == signed(body)
    packet = PACKET | {"nonce": json.loads(body)["nonce"]}
    receiver.handle(signed(json.dumps(packet).encode()), SOURCE, 0.02)
    assert receiver.latest(0.02).seq == 7
