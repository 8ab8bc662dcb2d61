"""Files of the release still open, and mean what they meant."""

import json
import math
import socket
import subprocess
import xml.etree.ElementTree as ET
from itertools import groupby
from pathlib import Path

import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from rosidl_runtime_py.utilities import get_message

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.twin import load_calibration, load_config, twin_urdf
from support.isolation import free_port
from support.waiting import wait_for

FILES = Path(__file__).parent / "files"


def as_json(*words):
    done = subprocess.run(["aim-teleop", *words, "--json"], capture_output=True, cwd=FILES)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def bag_records(folder=FILES):
    with open(folder / "bag/bag_0.mcap", "rb") as file:
        return list(make_reader(file).iter_messages())


def test_the_bag_reviews_clean():
    review = as_json("review", "bag")
    assert (review["version"], review["reviewed"]["bags"]) == (1, ["bag"])
    assert review["counts"].items() >= {"critical": 0, "warning": 0, "suggestion": 0}.items()
    assert (review["findings"], review["silenced"], review["notes"]) == ([], [], [])


def test_the_bag_replays_offline_under_todays_rules_and_the_report_says_so():
    result = as_json("replay", "bag", "--offline")
    assert (result["version"], result["changed"], result["ticks"]) == (1, {}, 343)
    assert result["duration"] == pytest.approx(2.9025, abs=1e-4)
    assert result["recorded_rms_acceleration"] == pytest.approx(1.08992, abs=1e-5)
    assert result["max_tool_difference"] < 0.005 and result["unmatched_ticks"] == 0
    assert any("under the control rules of" in note for note in result["notes"])


def test_the_bag_can_be_replayed_with_other_parameters():
    result = as_json("replay", "bag", "--offline", "--params-file", "parameters.yaml")
    assert result["changed"]["filter"] == "adaptive" and result["max_difference"] > 1e-3


def test_every_message_in_the_bag_is_read_by_todays_types_once_it_is_upgraded(tmp_path):
    subprocess.run(["aim-teleop", "upgrade", FILES / "bag", "-o", tmp_path / "bag"], check=True)
    messages = [
        (channel.topic, deserialize_message(message.data, get_message(schema.name)))
        for schema, channel, message in bag_records(tmp_path)
    ]
    assert len(messages) == 1673
    ticks = [message for topic, message in messages if topic == "/teleop/tick"]
    states = [state for state, _ in groupby(tick.state for tick in ticks)]
    assert states == ["idle", "tracking", "estopped", "released", "tracking", "released"]
    arms = [arm for tick in ticks for arm in tick.targets.arms]
    assert [mode for mode, _ in groupby(arm.mode for arm in arms)] == ["free", "insert", "free"]
    assert {arm.grip for arm in arms} == {1.0, 0.6}


def test_no_file_names_a_folder_of_the_machine_that_made_it():
    contents = [path.read_bytes() for path in FILES.rglob("*") if path.is_file()]
    contents += [message.data for _, _, message in bag_records()]
    folders = (b"/tmp/", b"/home/", b"/root/", b"/work/")
    assert [folder for folder in folders for content in contents if folder in content] == []


def test_the_drafted_profile_gives_its_arm_at_its_home():
    converter = Converter(Parameters().changed({"robot": str(FILES / "arm.yaml")}))
    converter.update_joints(converter.robot.home)
    assert converter.by_joint(converter.convert_targets(None, 0.0)) == pytest.approx(
        {
            "shoulder_pan": -0.01,
            "shoulder_lift": -0.42,
            "elbow_flex": 0.24,
            "wrist_flex": 1.05,
            "wrist_roll": 0.23,
            "gripper": 1.74533,
        }
    )


def test_insert_locks_to_a_stored_fixture():
    parameters = Parameters().changed({"fixtures": str(FILES / "fixtures.yaml")})
    converter = Converter(parameters)
    receiver = Receiver(converter.view, parameters)
    arm = {
        "id": "L",
        "p": [0.547, 0.379, 0.28],
        "q": [-0.065, 0.784, -0.423, 0.45],
        "mode": "insert",
    }
    for seq in range(5):
        packet = {"v": 1, "type": "ee_targets", "seq": seq, "clutch": 1, "arms": [arm]}
        receiver.handle(json.dumps(packet).encode(), ("127.0.0.1", 40000), seq / 100)
        converter.update_joints(converter.robot.home)
        converter.convert_targets(receiver.latest(seq / 100), seq / 100)
    assert converter.status().arms["L"].fixture == "peg"


def shape(value, at=""):
    """Every place in a JSON value, with the type that is there."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {place for key, each in items for place in shape(each, f"{at}/{key}")}
    return {(at, type(value).__name__)}


def test_a_reader_of_the_stored_isaac_lab_log_can_read_todays(tmp_path):
    stored = json.loads((FILES / "isaac_lab.jsonl").read_text().splitlines()[-1])
    names, positions = list(stored["command"]), list(stored["command"].values())
    p, q = stored["targets"]["arms"][0]["pose"]
    packet = {"v": 1, "type": "ee_targets", "t": 0.5, "clutch": 1, "inputs": {"pedal": 1}}
    packet["arms"] = [{"id": "L", "p": p, "q": q, "grip": 0.5}]
    log, port, steps = tmp_path / "log.jsonl", free_port(), iter(range(10**6))
    with (
        Teleop(names, log=log, port=port, state_port=free_port()) as teleop,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):

        def follows():
            step = next(steps)
            udp.sendto(json.dumps(packet | {"seq": step}).encode(), ("127.0.0.1", port))
            teleop.step(positions, step / 100)
            return any(arm.following for arm in teleop.status().arms.values())

        wait_for(follows)
    today = json.loads(log.read_text().splitlines()[-1])
    assert shape(stored) - shape(today) == set()
    for key in ("frame", "inputs", "anchor", "clutch"):
        assert today["targets"][key] == stored["targets"][key]
    assert today["targets"]["arms"][0]["pose"] == [pytest.approx(p), pytest.approx(q)]


def test_the_twins_config_gives_its_topics():
    config = load_config(FILES / "config.json")
    assert (config.region, config.device_id) == ("eu-west-1", "arm-007")
    assert (config.topic, config.joint_states_topic) == ("dt/cell/arm-007/telemetry", "arm_states")


def test_the_twins_calibration_gives_lerobots_angles():
    calibration = load_calibration(FILES / "calibration.json", "usd")
    pan, gripper = calibration.joints["shoulder_pan"], calibration.joints["gripper"]
    assert pan.radians(3000) == pytest.approx((3000 - (760 + 3300) / 2) * math.tau / 4095)
    assert [gripper.radians(2030), gripper.radians(3480)] == pytest.approx([-0.174533, 1.74533])
    assert "Jaw" in {joint.get("name") for joint in ET.fromstring(twin_urdf(calibration))}
