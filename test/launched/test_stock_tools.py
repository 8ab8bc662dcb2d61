"""What ROS 2's own tools meet in a launched stack."""

import subprocess
import sys

import pytest
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from sensor_msgs.msg import JointState

from support.isolation import free_port
from support.outside import R1_HOME, RawSender, launch_stack
from support.probe import Probe
from support.processes import Process
from support.waiting import wait_for


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = {"episodes": folder / "episodes", "record": folder / "bag", "scene": "none"}
    with launch_stack(console="true", console_port=free_port(), **options) as stack:
        for words in ("listening for", "recording to", "episodes so far", "the console is at"):
            stack.wait_for_output(words)
        yield stack


def test_ros2_param_list_gets_an_answer_from_every_node(stack):
    def lists_every_node():
        """On a busy machine, the command may not discover them all in its two seconds."""
        with Process("ros2", "param", "list", "--no-daemon", "--spin-time", "2") as listing:
            assert listing.wait() == 0
        assert "timed out" not in listing.output
        return all(f"/{node}:" in listing.output for node in ("episodes", "recorder", "console"))

    wait_for(lists_every_node)


def test_a_parameter_that_is_read_only_at_the_start_refuses_a_change(stack, probe):
    client = AsyncParameterClient(probe, "/recorder")
    wait_for(client.services_are_ready, 20.0)
    future = client.set_parameters([Parameter("folder", value="elsewhere")])
    wait_for(future.done)
    assert not future.result().results[0].successful


def test_a_player_of_all_our_topics_is_named_beside_a_stopped_stack(stack):
    with RawSender(stack.arguments["port"]) as sender, Probe("rosbag2_player") as player:
        sender.stop()
        sender.wait_for_state("estopped")
        message = JointState(name=list(R1_HOME), position=list(R1_HOME.values()))
        topics = ("/joint_states", "/joint_command")
        publishers = [player.create_publisher(JointState, topic, 10) for topic in topics]
        player.create_timer(0.01, lambda: [each.publish(message) for each in publishers])
        sender.wait_for_message("commands these joints (rosbag2_player")
        stack.wait_for_output("commands these joints (rosbag2_player")


SIGNALLED_AFTER_ITS_END = """
import asyncio, os, signal
from aim_teleop_ros.ros.launch.description import describe

async def main():
    child = await asyncio.create_subprocess_exec("head", "-c1", stdin=asyncio.subprocess.PIPE)
    child.stdin.write(b" ")
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    child.send_signal(signal.SIGINT)
    print(await child.wait())

# A Python built without pidfd_open would reap the child on a thread, at any moment.
asyncio.set_child_watcher(asyncio.SafeChildWatcher())
describe("twin.launch.py", "twin")
asyncio.run(main())
"""


def test_a_node_that_ends_just_before_launch_passes_on_ctrl_c_keeps_its_exit_code():
    output = subprocess.check_output([sys.executable, "-c", SIGNALLED_AFTER_ITS_END], text=True)
    assert output.split() == ["0"]
