import json
import os
import sys
import time

import numpy as np
import pytest

from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.requests import SwitchScript
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.sim.mujoco.world import World
from support import lab
from support.isolation import free_port
from support.outside import R1_HOME, RawSender
from support.processes import Process
from support.waiting import wait_for

HOME = dict(sorted((R1_HOME | {"left_gripper_axis2": 0.04, "fan": 0.7}).items(), reverse=True))
NAMES = list(HOME)


def test_the_example_passes_the_tour_around_mujoco_and_logs_it(tmp_path):
    """.ci/run also runs this with a Python 3.11 that has only the wheel."""
    python = os.environ.get("AIM_TELEOP_PLAIN_PYTHON")
    env = {"PYTHONPATH": "", "LD_LIBRARY_PATH": ""} if python else {}
    with Process(
        python or sys.executable, lab.__file__, free_port(), tmp_path / "log.jsonl", env=env
    ) as run:
        assert run.wait(170) == 0
    assert "gear_2 is at 0.580, 0.200" in run.output
    assert "rclpy loaded: False" in run.output
    lines = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert any(
        line["targets"] and line["targets"]["arms"] and line["filtered"]["arms"] for line in lines
    )
    assert np.ptp([line["command"]["left_arm_joint2"] for line in lines]) > 0.05


class Loop:
    """An ideal articulation."""

    def __init__(self, teleop):
        self.teleop, self.time, self.history = teleop, 0.0, [list(HOME.values())]

    def step(self, **more):
        self.time += 0.01
        self.history.append(self.teleop.step(self.history[-1], self.time, **more))
        return dict(zip(NAMES, self.history[-1], strict=True))


@pytest.fixture
def running():
    port = free_port()
    with (
        Teleop(NAMES, port=port, state_port=port, quaternions="xyzw") as teleop,
        RawSender(port) as sender,
    ):
        yield Loop(teleop), sender


def test_targets_come_in_the_articulations_order_and_a_second_finger_follows(running):
    loop, sender = running
    assert loop.step() == HOME
    sender.fields = {
        "clutch": 1,
        "frame": "world",
        "arms": [wait_for(sender.ask)["arms"][0] | {"grip": 0}],
    }
    wait_for(lambda: [loop.step() for _ in range(20)][-1]["left_gripper_axis1"] == 0)
    assert loop.step() == pytest.approx(
        HOME | {"left_gripper_axis1": 0, "left_gripper_axis2": 0}, abs=1e-6
    )


def test_a_torso_that_a_sender_turns_is_among_the_targets_and_stays_there(running):
    loop, sender = running
    loop.step()
    sender.fields = {"clutch": 1, "torso_joints": [0.5, -0.8, 0.5, 0.1]}
    wait_for(lambda: abs([loop.step() for _ in range(20)][-1]["torso_joint4"] - 0.1) < 1e-4)
    sender.fields = {"clutch": 0}
    wait_for(lambda: loop.step() and loop.teleop.status().state == "released")
    assert loop.step()["torso_joint4"] == pytest.approx(0.1, abs=1e-3)


def test_parts_are_frames_in_the_stated_quaternion_order(running):
    loop, sender = running
    loop.step(parts={"carrier": [0.6, 0, 0.9, 0, 0, 1, 0]})  # half a turn about z
    world = wait_for(lambda: sender.ask(frame="carrier"))["world"]
    assert world["p"] == pytest.approx([0.6, 0, -0.9])


def test_a_scenes_obstacles_are_frames_as_they_are_on_tf(tmp_path):
    (scene := tmp_path / "s.yaml").write_text(
        "obstacles: [{name: post, sphere: 0.1, xyz: [1, 1, 1]}]"
    )
    port = free_port()
    with (
        Teleop(NAMES, port=port, state_port=port, scene=scene) as teleop,
        RawSender(port) as sender,
    ):
        Loop(teleop).step()
        assert wait_for(lambda: sender.ask(frame="post"))["world"]["p"] == [-1, -1, -1]


def test_senders_get_the_checklist_while_every_part_is_given(running):
    loop, sender = running
    parts = {f"gear_{n}": [0.6, 0.1 + n / 10, 0.9, 0, 0, 0, 1] for n in (1, 2, 3)}

    def task():
        loop.step(parts=parts)
        return sender.ask(about="scene").get("scene", {}).get("task")

    parts["carrier"] = [0.6, 0, 0.9, 0, 0, 0, 1]
    # The nearest pin is at (46.8, 27) mm from the carrier's centre, or its mirror image.
    assert "173 mm right" in wait_for(task)["goals"][0]["advice"]
    del parts["gear_2"]
    wait_for(lambda: task() is None)


def test_t_hands_over_to_the_loops_script_and_back_with_no_jump_and_no_drop(running):
    loop, sender = running
    wanted = HOME | {"left_arm_joint1": 0.2, "left_gripper_axis1": 0.01, "left_gripper_axis2": 0.01}
    script = list(wanted.values())
    assert loop.step(script=script) == HOME
    sender.fields = {"clutch": 0, "inputs": {"scripted": True}}
    wait_for(lambda: [loop.step(script=script) for _ in range(20)][-1] == wanted)
    loop.step(script=script)
    sender.fields = {"clutch": 1, "inputs": {"scripted": False}}
    wait_for(lambda: loop.step(script=script) and loop.teleop.status().state == "tracking")
    assert loop.step(script=list(HOME.values())) == wanted
    assert np.abs(np.diff(loop.history, axis=0)).max() <= 0.005 + 1e-9


def test_a_senders_own_script_runs_and_is_not_taken_for_the_loops(tmp_path):
    (tmp_path / "way.yaml").write_text("waypoints: [{by: [0, 0, 0.03]}]")
    port, script = free_port(), list((HOME | {"right_arm_joint1": 1.0}).values())
    with Teleop(NAMES, port=port, state_port=port) as teleop, Connection(port=port) as link:
        loop, client = Loop(teleop), TeleopClient(link, read_waypoints(tmp_path / "way.yaml"))

        def until(condition):
            deadline = time.monotonic() + 20
            while not condition():
                assert time.monotonic() < deadline, client.view.notice
                link.poll(now := time.monotonic())
                client.step(now)
                loop.step(script=script)
                time.sleep(0.01)

        until(lambda: client.view.ready)
        height = teleop.status().arms["L"].measured.p[2]
        client.submit(SwitchScript())
        until(lambda: not client.view.scripted)
        assert teleop.status().arms["L"].measured.p[2] == pytest.approx(height + 0.03, abs=1e-3)
    assert loop.history[-1][NAMES.index("right_arm_joint1")] == pytest.approx(0.4, abs=1e-3)


@pytest.mark.parametrize("limited", [False, True])
def test_the_loops_script_keeps_its_own_pace_and_range_unless_it_asks_for_the_limits(limited):
    with Teleop(NAMES, port=free_port(), state_port=free_port(), limit_script=limited) as teleop:
        loop, teleop.scripted = Loop(teleop), True
        loop.step(script=list(HOME.values()))
        leap = HOME | {"left_arm_joint6": 9.0, "fan": 5.0}
        first, *_, last = (loop.step(script=list(leap.values())) for _ in range(400))
        clamped = teleop.status().arms["L"].clamped
    if limited:
        assert first == pytest.approx(HOME | {"fan": 5.0}, abs=30 * 0.01**2)
        assert last == pytest.approx(leap | {"left_arm_joint6": 2.88}, abs=0.01)
        assert clamped == ("joint_limit",)
    else:
        assert first == last == leap


def test_a_stop_ends_the_loops_script(running):
    loop, sender = running
    loop.teleop.scripted = True
    script = list((HOME | {"left_arm_joint1": 2.0}).values())
    loop.step(script=script)
    sender.fields = {"estop": 1}
    wait_for(lambda: loop.step(script=script) and not loop.teleop.scripted)
    assert loop.step(script=script) == loop.step(script=script)


class ScriptedLoop(Loop):
    """The loop's own script turns one joint for as long as it is followed."""

    def run(self, steps=5):
        for _ in range(steps):
            self.step(script=list((HOME | {"left_arm_joint1": 0.05 * self.time}).values()))
        return self.teleop.scripted

    def is_still(self):
        self.run(30)
        before = self.history[-1]
        self.run(30)
        return self.history[-1] == before


def test_the_loops_script_ends_when_the_sender_that_started_it_goes_away(running):
    loop, sender = ScriptedLoop(running[0].teleop), running[1]
    sender.fields = asks = {"clutch": 0, "inputs": {"scripted": True}}
    wait_for(loop.run)
    sender.fields = None
    wait_for(lambda: [loop.run(), loop.teleop.status().state][1] == "timed_out")
    assert not loop.run() and loop.is_still()
    sender.fields = asks  # The flag is still set, which is not a new start.
    wait_for(lambda: [loop.run(), loop.teleop.status().state][1] == "released")
    assert not loop.run()


def test_after_a_stop_a_new_session_with_the_flag_set_does_not_start_the_script(running):
    loop, sender = ScriptedLoop(running[0].teleop), running[1]

    def send_until(state, **fields):
        sender.fields = {"clutch": 0, **fields}
        wait_for(lambda: [loop.run(), loop.teleop.status().state][1] == state)

    send_until("released", inputs={"scripted": True})
    send_until("estopped", estop=1)
    send_until("released", clear_estop=1)
    sender.fields = {"clutch": 0, "session_id": "new", "inputs": {"scripted": True}}
    wait_for(lambda: [loop.run(), loop.teleop.status().owner][1] == "new")
    assert not loop.run() and loop.is_still()
    sender.fields = sender.fields | {"precision": 1, "inputs": {"scripted": False}}
    wait_for(lambda: [loop.run(), loop.teleop.status().precision][1])
    sender.fields = sender.fields | {"inputs": {"scripted": True}}
    wait_for(loop.run)


def test_an_articulation_that_lacks_a_joint_or_has_two_environments_is_refused(running):
    with pytest.raises(
        TeleopError, match=r"lacks the profile's joint left_arm_joint1; did you mean"
    ):
        Teleop([name.replace("joint", "joint_") for name in NAMES])
    with pytest.raises(TeleopError, match="one environment"):
        running[0].teleop.step(np.zeros((2, len(NAMES))), 0.0)


def test_with_a_tuned_file_the_loops_robot_does_not_sag(tmp_path):
    (file := tmp_path / "drives.yaml").write_text(
        "/**: {ros__parameters: {drive_lag: 0.095, drive_sags: true, drive_stiffness: 1050}}"
    )
    sags = []
    for options in ({}, {"params_file": file}):
        world, port = World(load_robot("r1"), sags=True), free_port()
        with Teleop(world.joint_names, port=port, state_port=port, **options) as teleop:
            for _ in range(100):
                targets = teleop.step(list(world.positions().values()), world.time)
                world.command(dict(zip(world.joint_names, targets, strict=True)))
                world.step(0.01)
        sags.append(abs(world.positions()["left_arm_joint1"] - R1_HOME["left_arm_joint1"]))
    assert sags[0] > 0.005
    assert sags[1] < 0.0002
