"""One recording of the demo, and all that can be done with it."""

import json
import time
from dataclasses import replace

import pytest
import yaml
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import JointState

from aim_teleop.msg import EeTargets, TeleopStatus
from aim_teleop_ros.cli import main
from aim_teleop_ros.resources import CONFIG
from support import bags
from support.isolation import free_port
from support.makers import Reference, separation
from support.processes import Process, launch
from support.waiting import wait_for

TOOLS = ("left_gripper_tcp", "right_gripper_tcp")


def read(folder):
    """By rosbags, from the bag's own definitions: for each topic, its times and messages."""
    topics = {}
    with AnyReader([folder]) as reader:
        for each, at, data in reader.messages():
            topics.setdefault(each.topic, []).append(
                (at / 1e9, reader.deserialize(data, each.msgtype))
            )
    return topics


def local():
    return {"port": free_port(), "state_port": free_port(), "console": "false"}


def words(**arguments):
    return [f"{name}:={value}" for name, value in arguments.items()]


def as_json(capsys, *arguments):
    code = main([*map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings") / "demo"
    with Process("aim-teleop", "demo", *words(record=folder, **local())) as process:
        assert process.wait(170) == 0
    return folder


@pytest.fixture(scope="module")
def recorded(demo):
    return read(demo)


def test_the_recording_holds_every_topic_and_the_parameters_in_force(recorded):
    assert set(recorded) == {
        *("/teleop/targets", "/teleop/filtered_targets", "/teleop/tick", "/teleop/status"),
        "/sim/task",
        *("/scene/markers", "/teleop/left/target", "/teleop/right/target"),
        *(
            "/joint_command",
            "/joint_states",
            "/tf",
            "/tf_static",
            "/robot_description",
            "/diagnostics",
        ),
    }
    ticks = [tick for _, tick in recorded["/teleop/tick"]]
    assert [tick.number for tick in ticks] == list(range(len(ticks)))
    assert json.loads(ticks[0].parameters)["parameters"]["filter"] == "lowpass"


def test_the_recording_holds_every_topic_that_rviz2_shows(recorded):
    displays = yaml.safe_load((CONFIG / "teleop.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    shown = [each[key]["Value"] for each in displays for key in each if key.endswith("Topic")]
    assert len(shown) == 4 and {f"/{topic}" for topic in shown} <= set(recorded)


def test_offline_replay_of_the_demo_gives_the_same_commands(demo, recorded, capsys):
    code, result = as_json(capsys, "replay", demo, "--offline", "--tolerance", "1e-6")
    assert (code, result["ticks"], result["notes"]) == (0, len(recorded["/teleop/tick"]), [])
    assert result["max_difference"] <= 1e-6 and result["recorded_rms_acceleration"] > 0.1


def test_offline_replay_shows_what_a_slower_filter_would_have_done(demo, capsys):
    slower = ("filter:=lowpass", "position_time_constant:=0.3", "--tolerance", "1e-6")
    code, result = as_json(capsys, "replay", demo, "--offline", *slower)
    # The tour's circle is 6 cm across, and a slower filter can lag by no more than that.
    assert code == 1 and 0.003 < result["max_tool_difference"] < 0.06
    assert result["changed"] == {"filter": "lowpass", "position_time_constant": 0.3}


def test_a_clean_demo_has_no_critical_or_warning_finding(demo, capsys):
    _, review = as_json(capsys, "review", demo)
    # On a loaded machine ticks really are late, and the reviewer is right to say so.
    about_the_machine = ("low-rate", "tick-overrun", "burst-after-stall", "gap")
    findings = [each for each in review["findings"] if each["rule"] not in about_the_machine]
    assert (findings, review["notes"]) == ([], [])


def test_a_live_replay_of_a_sqlite3_copy_ends_within_a_millimetre(recorded, tmp_path, probe):
    # The tour comes home, which a replay that did nothing would too. So the copy ends where a tool
    # first rests away from home, and holds a command that must not be obeyed.
    robot = Reference(recorded["/robot_description"][0][1].data)

    def tools(state):
        return [
            robot.pose(tool, dict(zip(state.name, state.position, strict=True))) for tool in TOOLS
        ]

    statuses = [(at, each.arms[0]) for at, each in recorded["/teleop/status"] if each.arms]
    home = statuses[0][1].measured.position.z
    end = next(
        at
        for at, arm in statuses
        if arm.following
        and arm.position_error < 2e-4
        and abs(arm.measured.position.z - home) > 0.029
    )
    resting = [state for at, state in recorded["/joint_states"] if at <= end][-1]
    name = "/teleop/targets"
    records = [(at - bags.EPOCH, name, each) for at, each in recorded[name] if at <= end]
    at, _, last = records[-1]
    # The hand stays there, so that the replay comes to rest on a machine of any speed.
    records += [(at + n / 30, name, replace(last, seq=last.seq + n)) for n in range(1, 90)]
    records.append((records[-1][0], "/joint_command", bags.joints(0, left_arm_joint1=9.0)))
    folder = bags.write_bag(tmp_path / "copy", records, "sqlite3")

    states = probe.collect(JointState, "/cell/joint_states")
    commands = probe.collect(JointState, "/cell/joint_command")
    with Process("aim-teleop", "replay", folder, *words(namespace="cell", **local())) as replay:
        assert replay.wait(150) == 0
    assert f"replayed {len(records) - 1} targets" in replay.output
    assert all(len(each.name) == 14 for each in commands)
    for now, then in zip(tools(states[-1]), tools(resting), strict=True):
        assert separation(now, then)[0] < 0.001


def test_replayed_targets_meet_the_safety_rules_at_the_rate_asked_for(tmp_path, probe):
    far = [{"id": "L", "pose": bags.pose(x=3.0), "mode": "free"}]
    records = bags.topic(
        "/teleop/targets",
        bags.times(6, 20),
        lambda t: bags.targets(t, round(t * 20), "torso", arms=far, estop=4 < t < 5),
    )
    statuses = probe.collect(TeleopStatus, "/teleop/status")
    commands = probe.collect(JointState, "/joint_command")
    played = []
    probe.create_subscription(
        EeTargets, "/teleop/targets_in", lambda _: played.append(time.monotonic()), 200
    )
    with launch(
        "replay.launch.py", bag=bags.write_bag(tmp_path / "bag", records), rate=3, **local()
    ) as replay:
        assert replay.wait(150) == 0
    assert any(each.arms and each.arms[0].clamped == ["too_far"] for each in statuses)
    assert statuses[-1].state == "estopped"
    assert list(commands[-1].position) == pytest.approx(list(commands[0].position), abs=1e-9)
    intervals = sorted(b - a for a, b in zip(played, played[1:], strict=False))  # noqa: RUF007
    assert intervals[len(intervals) // 2] < 0.04  # It was recorded at 0.05.


def test_after_kill_9_of_the_recorder_the_bag_opens_and_control_goes_on(tmp_path, probe):
    folder, commands = tmp_path / "run", probe.collect(JointState, "/joint_command")
    with launch("teleop.launch.py", record=folder, **local()) as stack:
        metadata = folder / "metadata.yaml"
        wait_for(lambda: metadata.exists() and "/joint_command" in metadata.read_text(), 120)
        # Killed just after a flush has been seen, so that a starved recorder is not held to the second.
        seen = metadata.read_text()
        killed_after = time.time()
        for _ in range(2):
            seen = wait_for(lambda seen=seen: (text := metadata.read_text()) != seen and text)
        stack.child("recorder").kill()
        stack.wait_for_output("the rest goes on without it")
        count = len(commands)
        wait_for(lambda: len(commands) > count + 100)
    topics = read(folder)
    assert max(each[-1][0] for each in topics.values()) > killed_after - 0.5
    assert topics["/teleop/tick"][0][1].number == 0


def test_a_folder_that_is_taken_stops_the_launch_and_is_left_alone(demo):
    before = {each: each.read_bytes() for each in demo.iterdir()}
    with launch("teleop.launch.py", record=demo, **local()) as stack:
        assert stack.wait() != 0
    assert "already exists and is never overwritten" in stack.output
    assert "process started" not in stack.output
    assert {each: each.read_bytes() for each in demo.iterdir()} == before
