import json

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from aim_teleop.srv import ResetScene
from aim_teleop_ros.resources import CONFIG
from support.gearbox import PINS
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
    assert "FAILED: timed out waiting for the tools" in output


def with_a_stuck_sun(folder, height, tilt):
    """The whole gearbox, with its planets seated."""
    scene = yaml.safe_load((CONFIG / "scenes/gearbox_full.yaml").read_text())
    for planet, (x, y) in zip(scene["parts"][1:], PINS, strict=False):
        planet["xyz"] = [0.6 + x / 1e3, y / 1e3, 0.9106]
    scene["parts"][4] |= {"xyz": [0.6, 0.0, height], "rpy": [tilt, 0, 0], "fixed": True}
    (folder / "stuck.yaml").write_text(yaml.safe_dump(scene))
    return folder / "stuck.yaml"


def test_the_assembly_demo_fails_and_names_a_part_that_it_cannot_seat(tmp_path):
    code, output = demo("assembly", f"scene:={with_a_stuck_sun(tmp_path, 0.97, 1.2)}")
    assert code == 1
    assert "seated 3 of 6" in output
    assert "FAILED: sun has fallen over" in output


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


@pytest.mark.timeout(300)
def test_the_assembly_demo_seats_three_gears(probe):
    seated = probe.collect(String, "/sim/seated", LATCHED)
    code, output = demo("assembly")
    assert code == 0
    assert "seated 3 of 3" in output
    assert json.loads(seated[-1].data) == ["gear_1", "gear_2", "gear_3"]


@pytest.mark.timeout(300)
def test_the_assembly_demo_seats_all_six_parts_and_cranks_them():
    code, output = demo("assembly", "scene:=gearbox_full")
    assert code == 0 and "seated 6 of 6" in output
    assert float(output.partition("the ring turns at ")[2].split()[0]) == pytest.approx(
        -1 / 3, rel=0.02
    )


@pytest.mark.timeout(300)
def test_the_assembly_demo_fails_if_a_part_stays_wedged(tmp_path):
    code, output = demo("assembly", f"scene:={with_a_stuck_sun(tmp_path, 0.945, 0.35)}")
    assert code == 1 and "seated 3 of 6" in output and "FAILED: after 5 tries, sun" in output
