"""The verbs and their flags, the launch files and their arguments, and the executables."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch import LaunchContext
from launch.launch_description_sources import get_launch_description_from_any_launch_file

# A flag is followed by = if it takes a value, and then by its default, if its help gives one.
LINK = "--ip=127.0.0.1 --port=5005 --key-file="
SEND = f"{LINK} --rate=60 --frame=torso --angles={{ros,aim}}"
FLAGS = {
    "": "--version",
    "up": "-s --show-args",
    "twin": "-s --show-args",
    "demo": "-h",
    "send keyboard": f"{SEND} --script=",
    "send gamepad": f"{SEND} --script=",
    "send visionpro": f"{SEND} --script= --scale=1",
    "send script": SEND,
    "estop": LINK,
    "clear-estop": LINK,
    "keygen": "-h",
    "profile": "-o= --output= --tool=",
    "replay": "--rate=1 --params-file= --offline --json --tolerance=",
    "review": "--urdf= --angles={ros,aim} --json --html= --fail-on={critical,warning,suggestion} "
    "--fail-on=critical",
    "doctor": "--timeout=5 --robot=r1 --namespace= --source={aws,mqtt,synthetic} --source=aws "
    "--config= --endpoint= --calibration=raw --joint-names= --tls={auto,true,false} --tls=auto "
    "--ca-file= --username= --password-file=",
}
WORDS = {"demo": ("tour", "assembly"), "doctor": ("sim", "twin")}

# The default, and then the other choices.
COMMON = {
    "console": "true false",
    "console_port": "8080",
    "rviz": "false true",
    "record": "",
    "isaac_path": "",
    "usd": "",
    "headless": "false true",
    "namespace": "",
}
TELEOP = COMMON | {
    "sim": "mujoco isaac none",
    "robot": "r1",
    "bind": "127.0.0.1",
    "port": "5005",
    "state_port": "5006",
    "anchor": "on_reset absolute on_engage",
    "assume_clutch": "false true",
    "key_file": "",
    "filter": "lowpass adaptive",
    "fixtures": "",
    "replay": "false true",
    "console_script": "",
    "angles": "ros aim",
    "twin": "none aws mqtt synthetic",
    "twin_config": "",
    "twin_endpoint": "",
    "twin_calibration": "",
    "composed": "true false",
    "seed": "0",
    "sim_behaviour": "ideal bridge slow_bridge",
    "params_file": "",
    "use_sim_time": "false true",
}
TWIN = COMMON | {
    "source": "aws mqtt synthetic",
    "config": "",
    "endpoint": "",
    "calibration": "raw",
    "joint_names": "",
    "tls": "auto true false",
    "ca_file": "",
    "username": "",
    "password_file": "",
    "sim": "none isaac",
}
REPLAY = {name: TELEOP[name] for name in TELEOP if name != "replay"} | {"bag": "", "rate": "1.0"}
ARGUMENTS = {"teleop.launch.py": TELEOP, "twin.launch.py": TWIN, "replay.launch.py": REPLAY}
EXECUTABLES = (
    *("aim-teleop", "arm_ik", "console", "ee_targets_ingress", "iot_twin", "mujoco_sim"),
    *("player", "pose_filter", "recorder", "teleop", "tf_publisher"),
)


@pytest.mark.parametrize("verb", FLAGS)
def test_a_verb_has_its_flags_with_their_choices_and_defaults(verb):
    command, plain = ["aim-teleop", *verb.split(), "--help"], {"COLUMNS": "999", "NO_COLOR": "1"}
    text = subprocess.check_output(command, text=True, env=os.environ | plain)
    entries = [" ".join(each.split()) for each in re.findall(r"^  -.*(?:\n {4,}.*)*", text, re.M)]
    for released in FLAGS[verb].split():
        flag, takes_value, value = released.partition("=")
        (entry,) = [each for each in entries if re.match(rf"(-\w( \S+)?, )?{flag}[ ,]", each)]
        metavar = re.search(rf"{flag} (\{{.*?\}}|\[?[A-Z_]{{2,}}\S*)", entry)
        assert bool(metavar) == bool(takes_value), entry
        if value.startswith("{"):
            assert set(re.findall(r"\w+", value)) <= set(re.findall(r"\w+", metavar[1])), entry
        elif value:
            assert f"default: {value})" in entry
    assert [word for word in WORDS.get(verb, ()) if word not in text] == []


@pytest.mark.parametrize("file", ARGUMENTS)
def test_a_launch_file_has_its_arguments_with_their_choices_and_defaults(file):
    path = Path(get_package_share_directory("aim_teleop"), "launch", file)
    description = get_launch_description_from_any_launch_file(str(path))
    today = {each.name: each for each in description.get_launch_arguments()}
    for name, released in ARGUMENTS[file].items():
        values = released.split(" ")
        default = "".join(part.perform(LaunchContext()) for part in today[name].default_value)
        assert default == values[0], name
        assert set(values) <= set(today[name].choices or values), name


def test_every_executable_can_be_found_by_ros2_run():
    folder = Path(get_package_prefix("aim_teleop"), "lib/aim_teleop")
    assert [name for name in EXECUTABLES if not os.access(folder / name, os.X_OK)] == []
