"""One stack, started on the stored files: its topics, services and parameters, and a stored script."""

from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from aim_teleop.msg import TeleopStatus
from support.isolation import free_port
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for

FILES = Path(__file__).parent / "files"
JOINT_STATE, TARGETS = "sensor_msgs/msg/JointState", "aim_teleop/msg/EeTargets"
PUBLISHED = {
    "/joint_command": JOINT_STATE,
    "/joint_states": JOINT_STATE,
    "/teleop/targets": TARGETS,
    "/teleop/filtered_targets": TARGETS,
    "/teleop/left/target": "geometry_msgs/msg/PoseStamped",
    "/teleop/right/target": "geometry_msgs/msg/PoseStamped",
    "/teleop/status": "aim_teleop/msg/TeleopStatus",
    "/teleop/tick": "aim_teleop/msg/Tick",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
    "/robot_description": "std_msgs/msg/String",
    "/clock": "rosgraph_msgs/msg/Clock",
    "/sim/seated": "std_msgs/msg/String",
    "/twin/arm_states": JOINT_STATE,
    "/twin/robot_description": "std_msgs/msg/String",
    "/twin/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
LATCHED = ("/tf_static", "/robot_description", "/sim/seated", "/twin/robot_description")
SUBSCRIBED = {"/teleop/targets_in": TARGETS, "/joint_states": JOINT_STATE}
SERVICES = {
    "/teleop/estop": "std_srvs/srv/Trigger",
    "/teleop/clear_estop": "std_srvs/srv/Trigger",
    "/sim/reset_scene": "aim_teleop/srv/ResetScene",
}
DUMP = yaml.safe_load((FILES / "parameters.yaml").read_text())
NOT_LIVE = {
    "robot",
    "timeout",
    "fixtures",
    "record_ticks",
    *DUMP["/ee_targets_ingress"]["ros__parameters"],
}


@pytest.fixture(scope="module")
def given():
    return {"port": free_port(), "state_port": free_port(), "key_file": "test.key", "replay": True}


@pytest.fixture(scope="module")
def watcher(given):
    words = [f"{name}:={str(value).lower()}" for name, value in given.items()]
    words += ["params_file:=parameters.yaml", "console:=false", "twin:=synthetic"]
    words += ["twin_config:=config.json", "twin_calibration:=calibration.json"]
    with Probe() as node, Process("aim-teleop", "up", *words, cwd=FILES) as stack:
        node.statuses = node.collect(TeleopStatus, "/teleop/status")
        wait_for(lambda: node.statuses and node.statuses[-1].arms, 120, lambda: stack.output)
        yield node


def parameters_of(watcher, node, names):
    request = GetParameters.Request(names=list(names))
    values = watcher.call(GetParameters, f"{node}/get_parameters", request).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))


def test_every_topic_has_its_type_and_suits_the_same_subscribers(watcher):
    for topic, kind in PUBLISHED.items():
        for each in wait_for(lambda t=topic: watcher.get_publishers_info_by_topic(t), what=topic):
            assert each.topic_type == kind
            assert each.qos_profile.reliability == ReliabilityPolicy.RELIABLE, topic
            if topic in LATCHED:
                assert each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL, topic
    for topic, kind in SUBSCRIBED.items():
        found = wait_for(lambda t=topic: watcher.get_subscriptions_info_by_topic(t), what=topic)
        assert {each.topic_type for each in found} == {kind}


def test_every_service_has_its_type(watcher):
    for name, kind in SERVICES.items():
        kinds = wait_for(
            lambda n=name: dict(watcher.get_service_names_and_types()).get(n), what=name
        )
        assert kinds == [kind]


@pytest.mark.parametrize("node", DUMP)
def test_a_node_takes_every_parameter_of_its_dump_and_the_live_ones_stay_live(watcher, given, node):
    dumped = {name: given.get(name, value) for name, value in DUMP[node]["ros__parameters"].items()}
    today = parameters_of(watcher, node, dumped)
    assert today == dumped
    assert list(map(type, today.values())) == list(map(type, dumped.values()))
    request = DescribeParameters.Request(names=sorted(dumped.keys() - NOT_LIVE))
    live = watcher.call(DescribeParameters, f"{node}/describe_parameters", request).descriptors
    assert [each.name for each in live if not each.read_only] == request.names


def test_the_twin_has_its_parameters_and_diagnostics(watcher):
    released = {"source": "synthetic", "config": "config.json", "calibration": "calibration.json"}
    released |= dict.fromkeys(
        ("endpoint", "joint_names", "ca_file", "username", "password_file"), ""
    )
    released["tls"] = "auto"
    assert parameters_of(watcher, "/twin/iot_twin", released) == released
    reports = watcher.collect(DiagnosticArray, "/twin/diagnostics")
    entries = {each.name: each for each in wait_for(lambda: reports)[-1].status}
    assert {"twin/iot_twin: connection", "twin/iot_twin: gripper"} <= set(entries)
    assert {each.key for each in entries["twin/iot_twin: telemetry"].values} >= {
        *("age", "rate", "accepted", "not_json", "wrong_shape", "too_large", "older", "repeated"),
        *("retained", "overtaken", "unusable_joints"),
    }


def test_the_stored_waypoints_are_driven_with_the_stored_key(watcher, given):
    start = watcher.statuses[-1].arms[0].measured.position.z
    command = ("aim-teleop", "send", "script", "waypoints.yaml", "--key-file", "test.key")
    with Process(*command, "--port", given["port"], cwd=FILES) as script:
        assert script.wait(120) == 0
    wait_for(lambda: watcher.statuses[-1].state != "tracking")
    left = watcher.statuses[-1].arms[0]
    # 30 mm up the z axis of the torso, which leans by 0.2 rad, and 3 mm along its x.
    assert left.measured.position.z - start == pytest.approx(0.0288, abs=0.002)
    assert left.grip == pytest.approx(0.5, abs=0.02)
