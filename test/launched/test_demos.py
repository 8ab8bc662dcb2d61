import json
import re

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from aim_teleop.srv import ResetScene
from aim_teleop_ros.resources import CONFIG
from support.gearbox import SEATS
from support.outside import EchoRobot, RawSender, launch_stack
from support.processes import Process
from support.waiting import wait_for

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def demo(*words):
    with Process("aim-teleop", "demo", "console:=false", *words) as process:
        return process.wait(280), process.output


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    "arguments",
    [
        ["sim_behaviour:=bridge", "use_sim_time:=true", "namespace:=cell"],
        ["sim_behaviour:=slow_bridge"],
    ],
    ids=["as the bridge", "slow and stalling"],
)
def test_the_tour_passes_against_a_simulator_that_behaves_as_isaac_sims_bridge(arguments, probe):
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    code, output = demo(*arguments)
    assert code == 0
    assert "tracking error at rest" in output
    assert "latency" in output
    if "sim_behaviour:=slow_bridge" in arguments:
        messages = " ".join(status.message for report in reports for status in report.status)
        assert "joint states have stopped" in messages
        assert "not following its commands" not in messages


def test_the_demo_fails_if_the_arms_do_not_follow(probe):
    EchoRobot(probe, follows=False)
    code, output = demo("sim:=none")
    assert code == 1
    assert "FAILED: waited in vain for the tools" in output


def part_built(folder, *seated, **changes):
    """The launch argument for the whole gearbox, with those parts in their seats."""
    scene = yaml.safe_load((CONFIG / "scenes/gearbox_full.yaml").read_text())
    for part in scene["parts"]:
        if part["name"] in seated:
            x, y, z = (each / 1e3 for each in SEATS[part["name"]])
            part["xyz"] = [0.6 + x, y, 0.9003 + z]
        part |= changes.get(part["name"], {})
    (folder / "built.yaml").write_text(yaml.safe_dump(scene))
    return f"scene:={folder}/built.yaml"


@pytest.mark.timeout(300)
def test_the_assembly_demo_finishes_a_gearbox_and_the_ring_turns_at_minus_a_third(probe, tmp_path):
    seated = probe.collect(String, "/sim/seated", LATCHED)
    code, output = demo("assembly", part_built(tmp_path, *list(SEATS)[:5]))
    assert code == 0
    assert "seated 6 of 6" in output
    ratio = float(re.search(r"the ring turns at (\S+) of the sun", output)[1])
    assert ratio == pytest.approx(-1 / 3, rel=0.02)
    assert sorted(SEATS) in [sorted(json.loads(each.data)) for each in seated]


@pytest.mark.timeout(300)
def test_the_assembly_demo_fails_if_a_part_is_left_wedged(tmp_path):
    sun = {"xyz": [0.6, 0.0, 0.945], "rpy": [0.35, 0, 0], "fixed": True}
    code, output = demo("assembly", part_built(tmp_path, *list(SEATS)[:3], sun=sun))
    assert code == 1
    assert "sun: NOT seated" in output
    assert "FAILED: after 5 tries, sun is" in output


def test_resetting_the_scene_shifts_the_parts_and_control_starts_again_from_home(probe):
    def carrier():
        transforms = (each for message in reversed(tf) for each in message.transforms)
        return next(
            (each.transform.translation for each in transforms if each.child_frame_id == "carrier"),
            None,
        )

    tf, states = probe.collect(TFMessage, "/tf"), probe.collect(JointState, "/joint_states")
    arguments = {"sim": "mujoco", "sim_behaviour": "bridge", "use_sim_time": "true"}
    with launch_stack(**arguments) as stack, RawSender(stack.arguments["port"]) as sender:
        sender.wait_for_state("idle")
        arm = sender.ask()["arms"][0]
        home, arm["p"][2] = arm["p"][2], arm["p"][2] + 0.1
        sender.fields = {"clutch": 1, "frame": "world", "arms": [arm]}
        wait_for(
            lambda: (
                states
                and states[-1].header.stamp.sec >= 3
                and sender.ask()["arms"][0]["p"][2] > home + 0.09
            )
        )
        sender.fields = {"clutch": 0}
        assert wait_for(carrier).y == 0.0
        probe.call(ResetScene, "/sim/reset_scene", ResetScene.Request(seed=5))
        wait_for(lambda: carrier().y != 0.0 and states[-1].header.stamp.sec < 3)
        wait_for(lambda: abs(sender.ask()["arms"][0]["p"][2] - home) < 0.001)
        found = wait_for(
            lambda: (answer := sender.ask(frame="carrier")).get("frame") == "carrier" and answer
        )
        assert found["world"]["p"][1] == pytest.approx(-carrier().y, abs=1e-5)
