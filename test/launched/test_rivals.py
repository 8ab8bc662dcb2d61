"""Other stacks, commanders and publishers of joint states, in a launched stack's namespace."""

import contextlib
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.robot import load_robot
from support.makers import Reference
from support.outside import R1_HOME, EchoRobot, RawSender, launch_stack, set_torso_mode
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for

R1 = Reference(load_robot("r1").urdf.text)
ZEROS = dict.fromkeys(R1_HOME, 0.0)


def by_name(message):
    return dict(zip(message.name, message.position, strict=True))


def lift(message):
    """Metres above its home at which a JointState has the left tool."""
    now, home = (
        R1.pose("left_gripper_tcp", R1_HOME | joints)[2, 3] for joints in (by_name(message), {})
    )
    return now - home


def spread(commands):
    """The most that any joint's command varies, in radians."""
    return np.ptp([each.position for each in commands], axis=0).max()


def wait_for_more(messages, count):
    last = len(messages) + count
    wait_for(lambda: len(messages) >= last, what=f"{count} more messages")


@contextlib.contextmanager
def stray(topic, positions):
    """A node that repeats `positions` with a stamp of 0. It yields the list of what it has sent."""
    with Probe() as node:
        publisher, sent = node.create_publisher(JointState, topic, 10), []
        message = JointState(name=list(positions), position=list(positions.values()))
        node.create_timer(0.02, lambda: sent.append(publisher.publish(message)))
        yield sent


@pytest.mark.parametrize("composed", ["true", "false"])
def test_a_second_stack_gives_way_passes_on_a_stop_and_can_be_used_after_the_first(probe, composed):
    commands = probe.collect(JointState, "/joint_command")
    states = probe.collect(JointState, "/joint_states")
    statuses = probe.collect(TeleopStatus, "/teleop/status")
    with contextlib.ExitStack() as running:

        def start():
            stack = running.enter_context(launch_stack(sim="mujoco", composed=composed))
            return stack, running.enter_context(RawSender(stack.arguments["port"]))

        first, to_first = start()
        to_first.wait_for_state("idle")
        to_first.lift(0.08)
        wait_for_more(commands, 60)
        held = len(commands) - 1
        second, to_second = start()
        wait_for(lambda: "an earlier stack" in second.output or spread(commands[held:]) > 0.01)
        assert spread(commands[held:]) < 0.01
        to_second.wait_for_message("an earlier stack")
        arm = to_first.fields["arms"][0]
        lower = to_first.fields | {"arms": [arm | {"p": [*arm["p"][:2], arm["p"][2] - 0.05]}]}
        settled = len(statuses)
        for to_second.fields in ({"clutch": 0}, lower):
            wait_for_more(commands, 70)
        assert spread(commands[held:]) < 0.01
        assert lift(states[-1]) == pytest.approx(0.08, abs=0.002)
        # The console and the recorder must not be told of two robots in turn.
        assert statuses[settled:] and not any("earlier" in s.message for s in statuses[settled:])
        to_second.fields = None

        for sender, up in ((to_second, 0.04), (to_first, 0.06)):
            sender.stop()
            to_first.wait_for_state("estopped", 10.0)
            wait_for_more(commands, 60)
            wait_for(lambda: probe.call(Trigger, "/teleop/clear_estop").success)
            to_first.lift(up)

        to_first.fields, to_second.fields = None, {"clutch": 0}
        wait_for_more(commands, 20)
        to_second.fields = lower  # A clutch that is held meanwhile is no engage.
        first.popen.kill()
        wait_for(lambda: lift(states[-1]) < 0.04, what="the second simulator")
        wait_for(lambda: to_second.ask().get("state") in ("released", "tracking", "estopped"))
        wait_for_more(states, 100)
        assert lift(states[-1]) == pytest.approx(0.0, abs=0.002)
        to_second.lift(0.03)
        assert lift(states[-1]) == pytest.approx(0.03, abs=0.002)


def test_a_simulator_that_hears_late_of_an_earlier_one_forgets_what_it_obeyed(probe):
    states = probe.collect(JointState, "/joint_states")
    commands = probe.create_publisher(JointState, "/joint_command", 10)
    claims = probe.create_publisher(Header, "/sim/_claim", 1)
    joint = "left_arm_joint1"
    command = JointState(name=[joint], position=[R1_HOME[joint] - 0.2])
    with Process("ros2", "run", "aim_teleop", "mujoco_sim") as simulator:
        wait_for(lambda: states)
        with probe.retrying(commands, command):
            wait_for(lambda: by_name(states[-1])[joint] < R1_HOME[joint] - 0.15)
        with probe.retrying(claims, Header(frame_id="the first")):
            simulator.wait_for_output("silent while an earlier simulator (the first)")
        wait_for_more(states, 30)
        assert by_name(states[-1])[joint] == pytest.approx(R1_HOME[joint], abs=0.01)


class TestBesideTheSimulator:
    @pytest.fixture(scope="class")
    @staticmethod
    def sender():
        with launch_stack() as stack, RawSender(stack.arguments["port"]) as sender:
            yield sender

    @pytest.fixture(scope="class")
    @staticmethod
    def simulators(sender):
        """They are not the launch's, so that one can be killed and another started."""
        with contextlib.ExitStack() as running:
            started = []

            def start():
                command = ("ros2", "run", "aim_teleop", "mujoco_sim")
                started.append(running.enter_context(Process(*command)))

            start()
            sender.wait_for_state("idle")
            yield started, start

    @pytest.fixture
    def commands(self, probe, sender, simulators):
        """Those since the left tool came to rest 8 cm above its home."""
        commands = probe.collect(JointState, "/joint_command")
        sender.clear()
        sender.lift(0.08)
        wait_for(lambda: len(commands) > 30 and spread(commands[-30:]) < 1e-4)
        del commands[:-1]
        return commands

    def test_stray_joint_states_during_a_stop_move_nothing_and_are_reported(
        self, probe, sender, commands
    ):
        diagnostics = probe.collect(DiagnosticArray, "/diagnostics")
        sender.stop()
        sender.wait_for_state("estopped")
        with stray("/joint_states", R1_HOME):
            wait_for(lambda: "disagree" in str(diagnostics[-2:]) or spread(commands) > 0.01, 20.0)
        wait_for_more(commands, 50)
        assert spread(commands) < 0.001
        assert sender.ask()["state"] == "estopped"

    def test_another_publisher_of_the_command_is_named_and_one_that_commands_is_given_way(
        self, sender, commands
    ):
        ours = by_name(commands[-1])  # Later, the last may be the stray's.
        with stray("/joint_command", {"torso_joint4": 0.0}):
            sender.wait_for_message("/joint_command has another publisher (probe_")
            sender.lift(0.06)
            sender.lift(0.08)
        with stray("/joint_command", ours) as sent:
            sender.wait_for_message("another node commands these joints")
            told = time.time()
            wait_for_more(sent, 50)
            stamps = [each.header.stamp for each in commands.copy()]
            assert max(each.sec + each.nanosec * 1e-9 for each in stamps) < told
        sender.lift(0.05)

    def test_another_nodes_torso_commands_are_a_conflict_in_auto(self, probe, sender, commands):
        with stray("/joint_command", {"torso_joint4": 0.0}):
            set_torso_mode(probe, "auto")
            sender.wait_for_message("another node commands these joints")
            set_torso_mode(probe, "hold")
            sender.lift(0.05)

    def test_a_simulator_that_is_killed_and_started_again_is_taken_up_where_it_stands(
        self, probe, sender, simulators, commands
    ):
        started, start = simulators
        started[-1].child("mujoco_sim").kill()
        sender.wait_for_state("robot_stale")
        states = probe.collect(JointState, "/joint_states")
        start()
        sender.wait_for_state("released")
        wait_for_more(states, 100)
        assert max(abs(lift(each)) for each in states[::5]) < 0.002  # with the clutch still held
        sender.lift(0.03)
        assert lift(states[-1]) == pytest.approx(0.03, abs=0.002)


def test_stray_zeros_that_are_heard_before_the_robot_are_not_commanded_from(probe):
    with launch_stack() as stack, RawSender(stack.arguments["port"]) as sender:
        with stray("/joint_states", ZEROS) as sent:
            sender.wait_for_state("idle")
            wait_for_more(sent, 75)
            robot = EchoRobot(probe)
            wait_for(lambda: "disagree" in sender.message() or len(robot.commands) > 300)
            wait_for_more(sent, 150)
            assert robot.positions == pytest.approx(R1_HOME, abs=0.001)
            sender.wait_for_message("disagree")
        sender.lift(0.03)
    assert lift(robot.commands[0]) == pytest.approx(0.0, abs=0.001)
    assert lift(robot.commands[-1]) == pytest.approx(0.03, abs=0.002)
