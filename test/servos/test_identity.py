"""What is refused before anything is written to a servo, through a pseudo-terminal."""

import errno
import json
import os
import time
import tty

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.launch.teleop import launch_actions
from aim_teleop_ros.senders.devices.servos import Servos
from aim_teleop_ros.servos.bus import Bus, replies_in
from aim_teleop_ros.servos.drives import inspect
from aim_teleop_ros.servos.identity import read_calibration_file
from support.follower_arm import RANGES, FollowerArm
from support.follower_cell import FollowerCell
from support.servo_bus import ServoBus, packet


@pytest.fixture
def follower(tmp_path):
    with FollowerArm(tmp_path / "follower") as arm:
        yield arm
    assert arm.writes == 0


@pytest.fixture
def leader(tmp_path):
    with ServoBus(tmp_path / "leader") as arm:
        yield arm


def refusal(**arguments):
    with pytest.raises(TeleopError) as raised:
        launch_actions({"namespace": ""} | {name: str(each) for name, each in arguments.items()})
    assert "\n" not in str(raised.value)
    return str(raised.value)


def saved(arm, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(arm.calibration, indent=4))
    return path


def test_a_leaders_port_is_refused_with_no_file_and_with_either_arms(follower, leader, tmp_path):
    assert "seems to be a leader" in refusal(follower=leader.path)
    ours = saved(follower, tmp_path / "robots/so_follower/arm.json")
    words = refusal(follower=leader.path, follower_calibration=ours)
    assert "shoulder_pan's homing_offset is -1080, not 1415" in words and "leader's port" in words
    theirs = saved(leader, tmp_path / "teleoperators/so_leader/arm.json")
    assert "is a leader's file" in refusal(follower=leader.path, follower_calibration=theirs)


def test_a_file_that_matches_vouches_for_a_follower_without_lerobots_limits(follower, tmp_path):
    follower.servos["gripper"]["overload_torque"] = 80
    assert "follower_calibration:=" in refusal(follower=follower.path)
    file = read_calibration_file(str(saved(follower, tmp_path / "arm.json")))
    assert inspect(Bus(str(follower.path), "follower"), file)["drive_sags"]


def test_one_port_serves_only_the_first_of_a_leader_and_a_follower(follower):
    with Servos(str(follower.path)):
        assert "another program is reading" in refusal(follower=follower.path)
    (bus := Bus(str(follower.path), "follower")).open()
    with pytest.raises(TeleopError, match="check that this is the leader's port"):
        Servos(os.path.realpath(follower.path))
    bus.close()


@pytest.mark.parametrize(
    ("joint", "register", "value", "words"),
    [
        ("wrist_flex", "id", 9, "no answer from wrist_flex; check the power and the cables"),
        ("wrist_flex", "id", 3, "wrist_flex; check"),
        ("elbow_flex", "model", 1284, "not an STS3215"),
        (
            "elbow_flex",
            "mode",
            1,
            "elbow_flex on .* is not in position mode; run lerobot-calibrate",
        ),
        ("gripper", "phase", 28, "count whole turns"),
        ("gripper", "range_max", 0, "gripper on .* is not calibrated"),
    ],
)
def test_a_missing_or_unfit_servo_is_named(follower, joint, register, value, words):
    follower.servos[joint][register] = value
    with pytest.raises(TeleopError, match=words):
        launch_actions({"namespace": "", "follower": str(follower.path)})


def test_torn_replies_and_no_power_are_told_apart(follower):
    follower.garble = lambda answer: answer[:70] + answer[73:]
    assert "damaged replies from elbow_flex" in refusal(follower=follower.path)
    follower.switch_off()
    assert "check the follower's power" in refusal(follower=follower.path)


def test_a_machine_that_stalls_in_a_write_is_not_taken_for_a_pulled_cable(follower, monkeypatch):
    real = os.write

    def stall(descriptor, data):
        time.sleep(0.06 * data.startswith(b"\xff\xff\xfe"))  # A request goes to every servo.
        return real(descriptor, data)

    monkeypatch.setattr(os, "write", stall)
    assert inspect(Bus(str(follower.path), "follower"), None)["drive_sags"]


def test_a_wrong_port_is_refused_and_is_sent_only_reads(tmp_path):
    assert "plug the follower in" in refusal(follower=tmp_path / "ttyACM7")
    (tmp_path / "notes.txt").write_text("mine")
    assert "not a usable serial port" in refusal(follower=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    device, port = os.openpty()
    tty.setraw(port)
    assert "and that this is its port" in refusal(follower=os.ttyname(port))
    assert os.read(device, 999) == 3 * packet(bytes([0xFE, 10, 0x82, 0, 40, 1, 2, 3, 4, 5, 6]))
    os.close(device), os.close(port)


def test_a_forbidden_device_gets_its_cure(follower, monkeypatch):
    real = os.open

    def refuse(path, *more, **options):  # File modes do not hold for root, as whom CI may run.
        if path == str(follower.path):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path, *more, **options)

    monkeypatch.setattr(os, "open", refuse)
    assert "join the group dialout" in refusal(follower=follower.path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"sim": "mujoco"}, "leave out sim:=mujoco"),
        ({"sim": "isaac"}, "leave out sim:=isaac"),
        ({"controllers": "arm"}, "leave out controllers:="),
        ({"robot": "r1"}, "drives an SO-101"),
        ({"use_sim_time": "true"}, "leave out use_sim_time:="),
        ({"follower_calibration": "lost.json"}, "lost.json is not a file"),
        ({"follower": "none", "follower_exit": "limp"}, "add follower:=PORT"),
    ],
)
def test_what_contradicts_a_follower_is_refused_before_its_port_is_opened(arguments, words):
    assert words in refusal(**{"follower": "/nowhere/ttyACM0"} | arguments)


def test_a_joint_that_was_calibrated_over_part_of_its_range_gives_a_warning():
    cell = FollowerCell(FollowerArm(ranges=((1400, 2800), *RANGES[1:])))
    cell.wait(0.6)
    assert "shoulder_pan is calibrated over only 123 of its 220 degrees" in cell.status.message


@given(st.binary(min_size=26, max_size=26), st.integers(0, 31), st.integers(1, 255))
def test_a_reply_is_read_whatever_it_holds_but_not_with_a_wrong_byte(data, place, change):
    reply = bytearray(packet(bytes([4, 28, 0]) + data))
    assert replies_in(bytes(reply), 26) == {"wrist_flex": (0, data)}
    reply[place] ^= change
    assert replies_in(bytes(reply), 26) == {}


@pytest.mark.parametrize(
    ("address", "data", "fault"),
    [
        (40, [1], "jumps"),
        (42, [0, 4], "jumps"),
        (40, [128], "spoil"),
        (31, [0, 0], "spoil"),
        (55, [0], "spoil"),
    ],
)
def test_the_stand_in_fails_a_test_that_would_harm_an_arm(address, data, fault, tmp_path):
    with pytest.raises(AssertionError, match=fault), FollowerArm(tmp_path / "tty") as arm:
        arm.exchange(packet(bytes([1, len(data) + 3, 3, address, *data])))
