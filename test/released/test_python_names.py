"""The names on docs/python.md exist, and calls return the documented fields."""

import importlib
import json
import math
import socket

import pytest

from aim_teleop_ros.control.converter import ArmCommand, Converter
from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link import ArmTarget, Receiver, Targets
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.twin import ArmState, LatestBuffer, Settings, Subscriber, ticks_to_radians
from support.isolation import free_port

PUBLIC = {
    "senders": "Sender",
    "testing": "Stack",
    "embedded": "Teleop",
    "twin": "Settings Subscriber ArmState LatestBuffer load_config load_calibration "
    "ticks_to_radians twin_urdf",
    "link": "Receiver Targets ArmTarget",
    "control.converter": "Converter ArmCommand",
    "parameters": "Parameters",
    "geometry": "Pose",
    "errors": "TeleopError",
}
ACCEPTED = {
    "timeout": (0.05, 5),
    "port state_port": (1, 65535),
    "anchor": ("absolute", "on_reset", "on_engage"),
    "filter": ("lowpass", "adaptive"),
    "position_time_constant orientation_time_constant grip_time_constant": (0, 2),
    "adaptive_cutoff": (0.1, 30),
    "adaptive_linear_beta": (0, 2000),
    "adaptive_angular_beta": (0, 500),
    "grip_deadband": (0, 0.5),
    "catch_up_linear_speed free_linear_speed precision_linear_speed insert_linear_speed": (
        0.001,
        3,
    ),
    "catch_up_angular_speed free_angular_speed precision_angular_speed": (0.01, 10),
    "insert_angular_speed rotate_angular_speed": (0.01, 10),
}


@pytest.mark.parametrize("module", PUBLIC)
def test_a_documented_name_can_be_imported(module):
    found = importlib.import_module(f"aim_teleop_ros.{module}")
    assert [name for name in PUBLIC[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("names", ACCEPTED)
def test_a_parameter_accepts_its_released_range(names):
    for name in names.split():
        for value in ACCEPTED[names]:
            assert getattr(Parameters().changed({name: value}), name) == value


def test_a_fault_that_the_user_can_cure_is_a_teleop_error():
    with pytest.raises(TeleopError, match="timeout"):
        Parameters().changed({"timeout": "soon"})


def assert_fields(value, **kinds):
    assert [
        name for name, kind in kinds.items() if not isinstance(getattr(value, name), kind)
    ] == []


def assert_is_status(status):
    assert_fields(status, state=str, message=str, owner=str, precision=bool, reset_count=int)
    arm = status.arms["L"]
    assert_fields(arm, id=str, mode=str, following=bool, clamped=tuple, message=str, grip=float)
    assert_fields(arm, target=Pose, commanded=Pose, measured=Pose, seed_count=int)
    assert_fields(arm, fixture=str, fixture_offset=float)
    p, wxyz = arm.commanded
    assert (p, wxyz) == (arm.commanded.p, arm.commanded.wxyz) and (len(p), len(wxyz)) == (3, 4)


def test_a_receiver_and_a_converter_return_the_released_types():
    converter = Converter()
    receiver = Receiver(converter.view)
    assert receiver.latest(0.0) is None and converter.convert_targets(None, 0.0) == {}
    joints = dict(converter.robot.home)
    arm = {"id": "L", "p": [0.55, 0.38, 0.33], "q": [-0.065, 0.784, -0.423, 0.45], "grip": 0.5}
    for seq in range(1, 200):
        packet = {"v": 1, "type": "ee_targets", "seq": seq, "clutch": 1, "arms": [arm]}
        receiver.handle(json.dumps(packet).encode(), ("127.0.0.1", 40000), seq / 100)
        converter.update_joints(joints)
        targets = receiver.latest(seq / 100)
        arms = converter.convert_targets(targets, seq / 100)
        joints |= converter.by_joint(arms)
    assert isinstance(targets, Targets) and isinstance(targets.arms[0], ArmTarget)
    assert (targets.owner, receiver.take_reset(), receiver.refusals()) == (
        "127.0.0.1:40000",
        False,
        {},
    )
    assert isinstance(arms["L"], ArmCommand) and list(arms) == ["L", "R"]
    assert list(arms["L"].joints) == [f"left_arm_joint{n}" for n in range(1, 7)]
    assert (arms["L"].gripper, arms["L"].clamped) == (pytest.approx(0.02), ())
    assert converter.status().state == "tracking"
    assert_is_status(converter.status())


def test_the_adapter_returns_a_list_of_targets_and_a_status():
    home = Converter().robot.home
    with Teleop(list(home), port=free_port(), state_port=free_port()) as teleop:
        assert teleop.scripted is False
        targets = teleop.step(list(home.values()), 0.0, {"carrier": [0.5, 0, 0.9, 1, 0, 0, 0]})
        assert isinstance(targets, list) and targets == pytest.approx(list(home.values()))
        assert_is_status(teleop.status())
        teleop.scripted = True


def test_a_sender_has_its_attributes_before_the_robot_answers():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        with Sender(*silent.getsockname()) as sender:
            assert (sender.clutch, sender.precision) == (False, False)
            assert (sender.state, sender.arms) == ("", ())
            sender.clutch, sender.precision = False, True


def test_the_twin_returns_the_released_types():
    seen = []
    with Subscriber(Settings("synthetic"), seen.append) as twin:
        state = twin.buffer.get_next(timeout=60.0)
        assert_fields(twin.status, text=str, connected=bool, subscribed=bool, problem=bool)
        assert_fields(twin.config, region=str, device_id=str, topic=str, joint_states_topic=str)
    assert isinstance(twin.buffer, LatestBuffer) and isinstance(twin.buffer.last_timestamp, float)
    assert isinstance(state, ArmState) and state in seen
    assert_fields(state, positions=dict, velocities=dict, device_timestamp=float)
    assert ticks_to_radians(2048) == pytest.approx(math.pi)
