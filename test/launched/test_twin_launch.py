"""twin.launch.py, as users start it."""

import json
import math
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_ros import Buffer, TransformListener

from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.ros.middleware.spinning import LATCHED
from support.aws_front import AwsFront
from support.broker import JOINTS, Broker, telemetry
from support.isolation import free_port
from support.makers import Reference, matrix, separation
from support.metadata import Metadata
from support.processes import Process, launch
from support.waiting import wait_for

TOOL = "gripper_frame_link"
SHIPPED = Reference(CONFIG / "robots" / "so101.urdf")


def twin(env=None, **arguments):
    return launch("twin.launch.py", env, console="false", **arguments)


def listen_to_tf(probe):
    buffer = Buffer()
    probe.tf_listener = TransformListener(buffer, probe)
    return buffer


def tool_pose(tf, prefix=""):
    frames = (f"{prefix}base_link", f"{prefix}{TOOL}", Time())
    if not tf.can_transform(*frames):
        return None
    transform = tf.lookup_transform(*frames).transform
    p, q = transform.translation, transform.rotation
    return [matrix((p.x, p.y, p.z), (q.w, q.x, q.y, q.z))]


def status(diagnostics, name):
    found = (each for message in diagnostics[-1:] for each in message.status)
    return next((each for each in found if each.name == f"iot_twin: {name}"), DiagnosticStatus())


def test_2048_ticks_from_aws_arrive_as_pi_with_the_true_shape_and_are_never_republished(probe):
    states = probe.collect(JointState, "/joint_states")
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics")
    tf = listen_to_tf(probe)
    payload = telemetry(2048, gripper={"position": 2048, "velocity": 0x8000 | 1024, "temp": 55})
    with Broker() as broker, AwsFront(broker) as front, Metadata() as metadata:
        front.keys = metadata.issue("instance")
        with twin(front.environment | metadata.environment) as process:
            process.wait_for_output("subscribed to dt/lerobot/arm-001/telemetry")
            wait_for(
                lambda: (
                    broker.publish(payload)
                    or (
                        states
                        and tool_pose(tf)
                        and status(diagnostics, "gripper").level == DiagnosticStatus.WARN
                    )
                )
            )
            assert front.admitted == ["instance"]
            assert (states[0].name, list(states[0].position)) == (list(JOINTS), [math.pi] * 6)
            assert list(states[0].velocity) == [0, 0, 0, 0, 0, -math.pi / 2]
            assert max(separation(*tool_pose(tf), SHIPPED.pose(TOOL, {}))) < 1e-6
            figures = {each.key: each.value for each in status(diagnostics, "elbow_flex").values}
            assert (figures["temperature"], figures["load"], figures["current"]) == (
                "31",
                "12",
                "120",
            )
            process.wait_for_output("calibration:=centered")

            for _ in range(2000):
                broker.publish(payload)
            broker.publish(telemetry(2000, gripper={"position": 2000}))
            wait_for(lambda: states[-1].position[0] < math.pi)
            assert not states[-1].velocity
            published = len(states)
            wait_for(lambda: status(diagnostics, "telemetry").level == DiagnosticStatus.STALE)
            assert len(states) == published

            process.interrupt()
            assert process.wait() == 0
            assert "Traceback" not in process.output


def test_twins_run_side_by_side_with_their_own_topics_frames_and_names(probe, tmp_path):
    config = tmp_path / "config.json"
    iot = {"topicPrefix": "cell", "deviceId": "b"}
    config.write_text(json.dumps({"iot": iot, "ros2": {"jointStatesTopic": "/state"}}))
    a, b = probe.collect(JointState, "/a/joint_states"), probe.collect(JointState, "/b/state")
    descriptions = probe.collect(String, "/b/robot_description", LATCHED)
    tf = listen_to_tf(probe)
    options = {"source": "mqtt", "config": config, "joint_names": "usd", "namespace": "b"}
    with (
        Broker() as broker,
        Process("aim-teleop", "twin", "source:=synthetic", "namespace:=a", "console:=false"),
        twin(endpoint=broker.endpoint, **options),
    ):
        wait_for(
            lambda: (
                broker.publish(telemetry(2560), "cell/b/telemetry")
                or (
                    len(a) > 3
                    and b
                    and descriptions
                    and tool_pose(tf, "a/")
                    and tool_pose(tf, "b/")
                )
            )
        )
        assert a[0].position != a[3].position
        assert b[0].name == ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"]
        true = SHIPPED.pose(TOOL, dict.fromkeys(JOINTS, math.pi / 4))
        described = Reference(descriptions[0].data).pose(
            TOOL, dict(zip(b[0].name, b[0].position, strict=True))
        )
        assert max(*separation(*tool_pose(tf, "b/"), true), *separation(described, true)) < 1e-6
        wanted = {
            (name, space)
            for name in ("iot_twin", "robot_state_publisher")
            for space in ("/a", "/b")
        }
        wait_for(lambda: wanted <= set(probe.get_node_names_and_namespaces()))


@pytest.mark.parametrize("fault", ["no credentials", "bad config"])
def test_a_fault_that_waiting_cannot_cure_ends_the_launch_with_its_cause(fault, tmp_path):
    config = tmp_path / "config.json"
    config.write_text('{"aws": {"region": "us-east-1"}, "iot": {"topicPrefix": "dt"}}')
    arguments, words = {
        "no credentials": ({}, "no AWS credentials were found"),
        "bad config": ({"config": config}, "iot.deviceId is missing"),
    }[fault]
    with twin(
        {"AWS_ACCESS_KEY_ID": ""}, endpoint=f"127.0.0.1:{free_port()}", **arguments
    ) as process:
        assert process.wait() != 0
        assert words in process.output
        assert "Traceback" not in process.output


def test_a_closed_port_and_a_wrong_secret_are_named_while_the_twin_keeps_trying():
    with Broker() as broker:
        front = AwsFront(broker)
        env = front.environment | {"AWS_SECRET_ACCESS_KEY": "wrong"}
        with twin(env, endpoint=front.endpoint) as process:
            with front:
                process.wait_for_output(
                    "refused the signed request; check that the access key and secret"
                )
            process.wait_for_output(f"{front.endpoint} does not answer (connection refused)")
            assert (front.admitted, process.popen.poll()) == ([], None)
            assert "Traceback" not in process.output


@pytest.mark.parametrize(
    ("units", "sim", "shift"),
    [("auto", "none", 0.0), ("degrees", "none", 0.0), ("auto", "isaac", math.pi)],
)
def test_degrees_give_the_true_shape_and_are_named(probe, units, sim, shift):
    payload = (Path(__file__).parents[1] / "twin/files/degrees_payload.json").read_bytes()
    true = {name: math.radians(e["position"]) for name, e in json.loads(payload)["joints"].items()}
    states = probe.collect(JointState, "/joint_states")
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics")
    tf = listen_to_tf(probe)
    with Broker() as broker, twin(source="mqtt", endpoint=broker.endpoint, units=units, sim=sim):

        def shown():
            broker.publish(payload)
            return (
                states
                and "in degrees" in status(diagnostics, "telemetry").message
                and tool_pose(tf)
            )

        (pose,) = wait_for(shown)
    assert max(separation(pose, SHIPPED.pose(TOOL, true))) < 1e-6
    for state in states:
        assert [each - shift for each in state.position] == pytest.approx(list(true.values()))


def test_another_robots_state_publisher_is_never_given_the_twins_model(probe):
    theirs = '<robot name="theirs"><link name="floor"/></robot>'
    descriptions = probe.collect(String, "/robot_description", LATCHED)
    states = probe.collect(JointState, "/joint_states")
    command = ("ros2", "run", "aim_teleop", "tf_publisher", "--ros-args", "-p")
    with Broker() as broker, Process(*command, f"robot_description:={theirs}"):
        wait_for(lambda: descriptions)
        with twin(source="mqtt", endpoint=broker.endpoint) as process:
            wait_for(lambda: broker.publish(telemetry(22.5)) or states)
            process.wait_for_output("another robot_state_publisher shares this namespace")
    assert list(states[0].position) == pytest.approx([math.pi * 1.125] * 6)
    assert len({each.data for each in descriptions} - {theirs}) <= 1
