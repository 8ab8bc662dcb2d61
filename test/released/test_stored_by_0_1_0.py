"""The bag, scene, profile, tuned parameters and collection that 0.1.0 stored open whole."""

import json
import subprocess
from collections import Counter
from itertools import groupby
from pathlib import Path

import pyarrow.parquet
import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from rosidl_runtime_py.utilities import get_message

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.parameters import Parameters
from support.isolation import free_port

FILES = Path(__file__).parent / "files/0.1.0"


def run(*words):
    done = subprocess.run(["aim-teleop", *map(str, words)], capture_output=True, cwd=FILES)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode()


def records(path):
    with open(path, "rb") as file:
        return list(make_reader(file).iter_messages())


def test_no_stored_file_names_a_folder_of_the_machine_that_made_it():
    contents = [path.read_bytes() for path in FILES.rglob("*") if path.is_file()]
    contents += [each.data for path in FILES.rglob("*.mcap") for _, _, each in records(path)]
    folders = (b"/tmp/", b"/home/", b"/root/", b"/work/")
    assert [folder for folder in folders for content in contents if folder in content] == []


def test_every_message_in_the_bag_is_read_by_todays_types_once_it_is_upgraded(tmp_path):
    run("upgrade", "bag", "-o", tmp_path / "bag")
    messages = [
        (channel.topic, deserialize_message(message.data, get_message(schema.name)))
        for schema, channel, message in records(tmp_path / "bag/bag_0.mcap")
    ]
    counts = Counter(topic for topic, _ in messages)
    assert (len(messages), counts["/teleop/tick"]) == (
        4944 - 853,
        853,
    )  # Each context joins its tick.
    assert all(each.has_reports for topic, each in messages if topic == "/teleop/tick")
    arms = [arm for topic, each in messages if topic == "/teleop/targets" for arm in each.arms]
    modes = [mode for mode, _ in groupby(arm.mode for arm in arms if arm.id == "L")]
    assert modes[:2] == ["free", "insert"] and "travel" in modes


def test_the_bag_reviews_with_no_fault():
    counts = json.loads(run("review", "bag", "--json"))["counts"]
    assert (counts["critical"], counts["warning"]) == (0, 0)


def test_the_bag_replays_under_todays_rules_and_the_report_says_so():
    result = json.loads(run("replay", "bag", "--offline", "--json"))
    assert (result["ticks"], result["unmatched_ticks"]) == (853, 0)
    assert result["max_tool_difference"] < 0.01
    assert any("recorded by aim_teleop 0.1.0" in note for note in result["notes"])


def test_the_scene_gives_its_bodies_and_fixtures():
    setup = Converter(Parameters().changed({"scene": str(FILES / "scene.yaml")})).setup
    assert setup.obstacle_names == ("shelf",)
    assert {part.name for part in setup.parts} == {"puck", "stand", "ball"}
    assert {each.name for each in setup.fixtures} == {"spot", "peg"}


def test_the_drafted_profile_gives_its_arm_at_its_home():
    converter = Converter(Parameters().changed({"robot": str(FILES / "arm.yaml")}))
    converter.update_joints(converter.robot.home)
    command = converter.by_joint(converter.convert_targets(None, 0.0))
    assert list(command.values()) == pytest.approx([0.0, -0.57, 0.45, 0.86, -0.03, 1.225])


def test_the_tuned_parameters_are_taken_up():
    home, port = Converter().robot.home, free_port()
    with Teleop(list(home), port=port, state_port=port, params_file=FILES / "drives.yaml") as loop:
        assert loop.step(list(home.values()), 0.0) == pytest.approx(list(home.values()))
        assert loop._converter.parameters.drive_lag == 0.0927


def test_the_collection_lists_and_exports_its_live_and_its_multiplied_episode(tmp_path):
    assert "2 kept, of which 2 met every goal" in run("episodes", "list", "collection")
    run(
        "episodes",
        "export",
        "collection",
        "--format",
        "lerobot",
        "--no-images",
        "-o",
        tmp_path / "d",
    )
    rows = pyarrow.parquet.read_table(tmp_path / "d/data").to_pydict()
    frames = Counter(rows["episode_index"])
    assert frames == pytest.approx({0: 20 * 11.0, 1: 20 * 10.6}, abs=3)
