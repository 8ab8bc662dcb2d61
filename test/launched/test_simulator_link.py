"""`sim:=isaac`, with a shell script where Isaac Sim's Python would be; and the doctor."""

import json
import re
from pathlib import Path

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.sim.checks import Observation, check_simulator
from support.outside import R1_HOME, launch_stack
from support.processes import Process, launch


def test_with_no_path_it_waits_and_says_how_to_start_isaac_sim():
    with launch_stack(sim="isaac") as stack:
        stack.wait_for_output("waiting_for_robot")
    script = Path(
        re.search(r"waiting for Isaac Sim; start it with `python.sh (\S+)`", stack.output)[1]
    )
    assert "gear_3" in json.loads(script.with_name("plan.json").read_text())["bodies"]


def test_with_a_path_it_runs_the_script_there_without_our_python_path(tmp_path):
    (tmp_path / "python.sh").write_text('#!/bin/sh\necho "given $* with [$PYTHONPATH]"\nexit 3\n')
    (tmp_path / "python.sh").chmod(0o755)
    arguments = {"source": "synthetic", "console": "false", "sim": "isaac", "namespace": "arm"}
    with launch("twin.launch.py", isaac_path=tmp_path, headless="true", **arguments) as stack:
        assert stack.wait() != 0
    script = Path(re.search(r"given (\S+) --headless with \[\]", stack.output)[1])
    assert "/arm/joint_states" in script.with_name("plan.json").read_text()
    assert "Isaac Sim died (exit code 3)" in stack.output


def doctor(*words):
    with Process("aim-teleop", "doctor", "--timeout", "60", *words) as process:
        return process.wait(), process.output


def test_the_doctor_finds_the_built_in_simulator_sound_beside_a_twin(probe):
    twin = probe.collect(JointState, "/twin/joint_states")
    with launch_stack(sim="mujoco", twin="synthetic") as stack:
        stack.wait_for_output("idle: ")
        code, output = doctor("sim")
    assert code == 0, output
    assert "all 18 of the profile's joints are published" in output
    assert "aim-teleop tune -o" in output
    assert "shoulder_pan" in twin[-1].name


def test_the_doctor_names_each_mismatch(probe):
    positions = {
        name.replace("left_arm_joint6", "left_arm_joint_6"): q for name, q in R1_HOME.items()
    }
    state = JointState(
        name=list(positions), position=list((positions | {"right_arm_joint2": 108.9}).values())
    )
    state.header.stamp.sec = 12
    publisher = probe.create_publisher(JointState, "/joint_states", 10)
    probe.create_timer(0.25, lambda: publisher.publish(state))
    probe.collect(
        JointState,
        "/joint_command",
        QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    )
    code, output = doctor("sim")
    assert code == 1
    for words in (
        r"FAIL  joint names: .*left_arm_joint6 \(it has left_arm_joint_6\)",
        r"FAIL  limits: right_arm_joint2 is at 108.900, outside 0 to 3.2289",
        r"FAIL  rate: \d Hz",
        r"FAIL  clock: .*no clock is published",
        r"FAIL  QoS: .*transient-local",
    ):
        assert re.search(words, output)


def test_with_no_joint_states_the_doctor_says_to_start_the_simulator():
    with pytest.raises(TeleopError, match="start it, with the same ROS_DOMAIN_ID"):
        next(check_simulator(load_robot("r1"), Observation(5.0)))


def test_the_doctor_says_that_auto_would_move_a_torso_that_is_away_from_home():
    upright = R1_HOME | {"torso_joint1": 0.0}
    seen = Observation(5.0, upright, {name: [0.0] for name in upright})
    *_, torso = check_simulator(load_robot("r1"), seen)
    assert "torso_joint1 is at 0.000" in torso and "home of 0.5" in torso
