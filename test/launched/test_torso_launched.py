"""A driven torso in a launched stack: on the joint topics, with real controllers, and in a replay."""

import contextlib
import json

import numpy as np
import pytest
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from aim_teleop_ros.cli import main
from aim_teleop_ros.resources import CONFIG
from support.driver import Driver
from support.outside import R1_HOME, RawSender, launch_stack, set_torso_mode, stack_arguments
from support.processes import Process
from support.waiting import wait_for

TORSO = [name for name in R1_HOME if "torso" in name]
ARMS = [name for name in R1_HOME if name not in TORSO]
WAIST = "torso_joint4"
TORSO_COMMANDS = "/torso/joint_trajectory"


def wait_for_torso(sender, state):
    def current():
        return sender.ask().get("torso", {}).get("state", "not_driven")

    wait_for(lambda: current() == state, what=lambda: f"{state}: {sender.ask()}")


def turn_to(sender, angle):
    sender.engage()
    sender.fields |= {"torso_joints": [0.5, -0.8, 0.5, angle]}


def waist(sender):
    return wait_for(lambda: sender.ask(about="joints").get("torso"))["measured"][3]


def wait_until_turned(sender, angle):
    wait_for(lambda: abs(waist(sender) - angle) < 0.002, what=lambda: f"{angle}: {sender.ask()}")


@contextlib.contextmanager
def with_controllers(probe, folder, named, **arguments):
    """The real manager, with a controller for the arms and one for the torso."""
    settings = {"interpolate_from_desired_state": True}
    controllers = {"arms": settings | {"joints": ARMS}, "torso": settings | {"joints": TORSO[::-1]}}
    urdf = (CONFIG / "robots/r1.urdf").read_text()
    with (
        Driver(probe, folder, urdf, R1_HOME, controllers) as driver,
        launch_stack(controllers=named, scene="none", **arguments) as stack,
        RawSender(stack.arguments["port"]) as sender,
    ):
        driver.load()
        assert driver.switch(list(controllers))
        sender.wait_for_state("idle")
        sender.stack = stack
        yield sender


def waist_to(angle, seconds=1.5):
    """Return another node's command. Its conflict lapses after 1 s, before the motion ends."""
    point = JointTrajectoryPoint(positions=[0.5, -0.8, 0.5, angle])
    point.time_from_start = Duration(seconds=seconds).to_msg()
    return JointTrajectory(joint_names=TORSO, points=[point])


def waist_commands_besides(others, messages):
    """Return the waist's angle in each of `messages` that is not the other node's command."""
    return [
        message.points[0].positions[message.joint_names.index(WAIST)]
        for message in messages
        if message != others
    ]


def test_another_node_may_use_the_torsos_controller_only_while_we_do_not_drive_it(probe, tmp_path):
    sent, command = probe.collect(JointTrajectory, TORSO_COMMANDS), waist_to(0.05)
    with with_controllers(probe, tmp_path, "arms,torso") as sender:
        other = probe.create_publisher(JointTrajectory, TORSO_COMMANDS, 1)
        wait_for(lambda: other.get_subscription_count() == 3)
        sender.engage()
        with probe.retrying(other, command):
            wait_until_turned(sender, 0.05)
        assert not waist_commands_besides(command, sent) and sender.ask()["state"] == "tracking"

        turn_to(sender, -0.05)
        wait_until_turned(sender, -0.05)
        assert waist_commands_besides(command, sent)[0] == pytest.approx(0.05, abs=0.002)

        other.publish(waist_to(0.1))
        # In hold the stack gives the torso up, so the conflict is over at once.
        wait_for(lambda: sender.ask().get("interruption") == "conflict")


def test_a_torso_that_is_moved_before_the_first_engage_is_not_pulled_back(probe, tmp_path):
    sent, command = probe.collect(JointTrajectory, TORSO_COMMANDS), waist_to(0.2, 4.0)
    with with_controllers(probe, tmp_path, "arms,torso", torso="auto") as sender:
        wait_for_torso(sender, "still")
        pendant = probe.create_publisher(JointTrajectory, TORSO_COMMANDS, 1)
        wait_for(lambda: pendant.get_subscription_count() == 3)
        with probe.retrying(pendant, command):
            wait_for(lambda: waist(sender) > 0.003)
        # The state says this for only a tick at a time, which a sender that polls can miss.
        sender.stack.wait_for_output("something else is moving torso_joint4")
        wait_until_turned(sender, 0.2)
        sender.wait_for_state("idle")
        sender.engage()
        first = wait_for(lambda: waist_commands_besides(command, sent))[0]
        assert first == pytest.approx(0.2, abs=0.006)


def test_auto_without_the_torsos_controller_says_so_and_the_arms_carry_on(probe, tmp_path):
    with with_controllers(probe, tmp_path, "arms", torso="auto") as sender:
        sender.wait_for_message("no controller has torso_joint1")
        sender.lift(0.03)
        wait_for_torso(sender, "not_driven")


def test_a_run_that_switches_and_moves_the_torso_is_replayed_and_reviewed(probe, tmp_path, capsys):
    bag, commands = tmp_path / "run", probe.collect(JointState, "/joint_command")
    with (
        launch_stack(sim="mujoco", scene="none", record=bag) as stack,
        RawSender(stack.arguments["port"]) as sender,
    ):
        sender.wait_for_state("idle")
        sender.lift(0.02)
        assert sorted(commands[-1].name) == sorted(ARMS)
        turn_to(sender, 0.15)
        wait_until_turned(sender, 0.15)
        assert commands[-1].name[-4:] == TORSO
        sender.fields = {"clutch": 0}
        set_torso_mode(probe, "auto")
        sender.engage(-0.03)
        sender.fields["arms"][0]["p"][0] += 0.25
        wait_for_torso(sender, "moving")
        began = len(commands)
        wait_for(lambda: len(commands) > began + 100)
        # On a slow machine it also pauses on its way, and a replay would be cut short elsewhere.
        wait_for(lambda: np.ptp([each.position[-4:] for each in commands[-100:]], 0).max() < 1e-3)
        sender.fields = {"clutch": 0}
        set_torso_mode(probe, "hold")
        wait_for_torso(sender, "not_driven")
        assert sorted(commands[-1].name) == sorted(ARMS)
    probe.drop(*probe.subscriptions)
    assert main(["replay", str(bag), "--offline", "--tolerance", "0"]) == 0
    capsys.readouterr()
    main(["review", str(bag), "--json"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [each for each in findings if each["severity"] == "critical"] == []
    words = [f"{name}:={value}" for name, value in stack_arguments(sim=None).items()]
    with Process("aim-teleop", "replay", bag, *words) as replay:
        assert replay.wait(120) == 0
    assert "the torso ends" in replay.output
