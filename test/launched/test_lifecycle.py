"""Starting wrongly, stopping at any moment, and losing a process."""

import json
import os
import signal
import socket

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from aim_teleop.msg import TeleopStatus
from support.bad_link import BadLink, Proxy
from support.isolation import free_port
from support.outside import EchoRobot, RawSender, launch_stack
from support.processes import Process
from support.waiting import wait_for


def errors(output):
    return [line for line in output.splitlines() if "error" in line.lower()]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"sim": "gazebo"}, "sim:=gazebo is not valid; expected one of mujoco, isaac, none"),
        ({"robto": "r1"}, "did you mean robot"),
        ({"robot": "r2"}, "robot r2 is not found; expected r1, so101"),
        ({"port": "70000"}, "port is '70000'; expected 1 to 65535"),
        ({"key_file": "/no/such.key"}, "/no/such.key: No such file"),
        (
            {"params_file": "/**: {ros__parameters: {free_linear_sped: 1}}"},
            "did you mean free_linear_speed",
        ),
        ({"robot": "{urdf: r.urdf, arms: {L: {joints: []}}}"}, "arms.L.tool is missing"),
    ],
    ids=range(7),
)
def test_a_wrong_argument_parameter_or_profile_gets_one_line_and_starts_nothing(
    arguments, words, tmp_path
):
    ((name, value),) = arguments.items()
    if "{" in value:
        (tmp_path / "typed.yaml").write_text(value)
        value = tmp_path / "typed.yaml"
    with launch_stack(**{name: value}) as stack:
        assert stack.wait() != 0
    (line,) = errors(stack.output)
    assert words in line
    assert "Traceback" not in stack.output
    assert "process started" not in stack.output


def test_a_port_in_use_is_named_and_ends_the_launch():
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        with launch_stack(port=port) as stack:
            assert stack.wait() != 0
    assert f"UDP port {port} is in use" in errors(stack.output)[0]
    assert "Traceback" not in stack.output


@pytest.mark.parametrize("moment", ["start-up", "mid-stream"])
@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM"])
def test_stopping_leaves_no_traceback_and_no_orphan(how, moment):
    with launch_stack(sim="mujoco") as stack, RawSender(stack.arguments["port"]) as sender:
        stack.wait_for_output("[mujoco_sim-")
        if moment == "mid-stream":
            sender.fields = {"clutch": 1}
            sender.wait_for_state("tracking")
        children = stack.children()
        assert len(children) >= 3
        locks = [f.path for child in children for f in child.open_files() if f.path.endswith("_el")]
        segments = [lock.removesuffix("_el") for lock in locks if "port" not in lock]
        stack.interrupt() if how == "Ctrl-C" else stack.popen.send_signal(signal.SIGTERM)
        # Launch escalates after 5 s. How long it really takes is in the benchmarks.
        stack.wait(4.5)
        wait_for(lambda: all(map(is_gone, children)), 4.5, "every child to end")
    assert not any(map(os.path.exists, segments))
    assert "Traceback" not in stack.output


def test_a_frozen_console_or_recorder_holds_up_neither_commands_nor_a_stop(probe, tmp_path):
    robot = EchoRobot(probe)
    arguments = {"console": "true", "console_port": free_port(), "record": tmp_path / "bag"}
    with launch_stack(**arguments) as stack, RawSender(stack.arguments["port"]) as sender:
        sender.fields = {"clutch": 1}
        sender.wait_for_state("tracking")
        stack.wait_for_output("the console is at")
        wait_for(lambda: probe.count_subscribers("/teleop/tick"))
        bystanders = [stack.child("console"), stack.child("recorder")]
        for fate in (psutil.Process.suspend, psutil.Process.kill):
            for bystander in bystanders:
                fate(bystander)
            enough = len(robot.commands) + 300  # more than any queue to them holds
            wait_for(lambda enough=enough: len(robot.commands) > enough)
        sender.fields = {"estop": 1}
        sender.wait_for_state("estopped")
        stack.wait_for_output("recorder died (signal 9); the rest goes on")


def test_if_control_dies_the_launch_ends_and_says_why():
    with launch_stack() as stack:
        stack.wait_for_output("listening for ee_targets")
        stack.child("teleop").kill()
        assert stack.wait() != 0
    assert "teleop died (signal 9), so everything is stopped" in stack.output


def test_if_an_earlier_node_hangs_the_last_one_holds_and_can_still_be_stopped(probe):
    robot, statuses = EchoRobot(probe), probe.collect(TeleopStatus, "/teleop/status")
    with launch_stack(composed="false") as stack, RawSender(stack.arguments["port"]) as sender:
        sender.wait_for_state("idle")
        arm = sender.ask()["arms"][0]
        arm["p"][2] += 0.3
        sender.fields = {"clutch": 1, "precision": 1, "frame": "world", "arms": [arm]}
        wait_for(lambda: statuses and statuses[-1].arms and statuses[-1].arms[0].following)
        stack.child("pose_filter").suspend()
        wait_for(lambda: statuses[-1].state == "timed_out")
        robot.wait_until_still()
        assert statuses[-1].arms[0].commanded.position.z < arm["p"][2] - 0.1
        assert probe.call(Trigger, "/teleop/estop").success
        stack.child("pose_filter").resume()


def test_control_recovers_when_simulation_time_pauses_and_jumps_back(probe):
    robot, clock = EchoRobot(probe), probe.create_publisher(Clock, "/clock", 10)
    time = {"now": 500.0, "step": 0.02}

    def stamp():
        time["now"] += time["step"]
        clock.publish(Clock(clock=Time(seconds=time["now"]).to_msg()))
        return Time(seconds=time["now"]).to_msg()

    robot.stamp = stamp
    with launch_stack(use_sim_time="true") as stack, RawSender(stack.arguments["port"]) as sender:
        sender.fields = {"clutch": 1}
        sender.wait_for_state("tracking")
        wait_for(lambda: robot.commands and 500 <= robot.commands[-1].header.stamp.sec < 700)
        time["step"], sender.fields = 0.0, None
        sender.wait_for_state("timed_out")  # The deadman does not freeze with the clock.
        time.update(now=1.0, step=0.02)
        arm = sender.ask()["arms"][0]
        arm["p"][2] += 0.03
        sender.fields = {"clutch": 1, "frame": "world", "arms": [arm]}
        wait_for(
            lambda: abs(sender.ask().get("arms", [{"p": [0] * 3}])[0]["p"][2] - arm["p"][2]) < 0.001
        )
        assert robot.commands[-1].header.stamp.sec < 500
        with Process(
            "ros2", "topic", "echo", "--once", "--no-daemon", "/tf", "tf2_msgs/msg/TFMessage"
        ) as echo:
            echo.wait_for_output("sec: ")
        assert int(echo.output.split("sec: ")[1].split()[0]) < 500


def test_signed_verbs_stop_clear_and_drive_through_a_bad_link(probe, tmp_path):
    def verb(*words, port):
        with Process(
            "aim-teleop", *words, "--port", port, "--key-file", tmp_path / "key"
        ) as process:
            return process.wait(), process.output

    with Process("aim-teleop", "keygen", tmp_path / "key") as keygen:
        assert keygen.wait() == 0
    robot, statuses = EchoRobot(probe), probe.collect(TeleopStatus, "/teleop/status")
    with launch_stack(key_file=tmp_path / "key") as stack:
        port = stack.arguments["port"]
        wait_for(lambda: statuses and statuses[-1].state == "idle", 90)
        with Process("aim-teleop", "estop", "--port", port) as unsigned:
            assert unsigned.wait() != 0
        assert "NOT confirmed" in unsigned.output
        assert statuses[-1].state == "idle"
        assert verb("estop", port=port)[0] == 0
        wait_for(lambda: statuses[-1].state == "estopped")
        assert verb("clear-estop", port=port)[0] == 0

        arm = {"id": "L", "p": [0.55, 0.38, 0.33], "q": [-0.065, 0.784, -0.423, 0.45]}
        goal = json.dumps({"frame": "torso", "clutch": 1, "arms": [arm]}) + "\n"
        (tmp_path / "up.jsonl").write_text('{"clutch": 0}\n' * 60 + goal * 180)
        reports = probe.collect(DiagnosticArray, "/diagnostics")
        with Proxy(port, BadLink(1, loss=0.3, jitter=0.1, duplication=0.1)) as proxy:
            assert verb("send", "script", tmp_path / "up.jsonl", port=proxy.port)[0] == 0
        robot.wait_until_still()
    # `torso` is at (0.095, 0, 1.061), pitched 0.2 rad.
    tool = statuses[-1].arms[0].measured.position
    assert (tool.x, tool.y, tool.z) == pytest.approx((0.6996, 0.38, 1.2752), abs=0.001)
    entries = (entry for report in reports for entry in report.status)
    figures = [{pair.key: pair.value for pair in entry.values} for entry in entries]
    for key, least in (("loss_percent", 25), ("jitter_ms", 5), ("added_delay_ms", 10)):
        assert max(float(each.get(key, 0)) for each in figures) > least, key
