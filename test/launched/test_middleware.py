"""The stack and its recorder on Cyclone DDS, which does not tell when a message arrived."""

import itertools
import statistics

import pytest
from rosbags.highlevel import AnyReader

from aim_teleop_ros.ros.middleware.tap import arrival
from support.outside import RawSender, stack_arguments
from support.processes import launch
from support.waiting import wait_for


def nanoseconds(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The bag's (topic, time, message) in file order, and the sockets of each process."""
    folder = tmp_path_factory.mktemp("cyclone") / "bag"
    arguments = stack_arguments(sim="mujoco", record=folder)
    cyclone = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    with (
        launch("teleop.launch.py", cyclone, **arguments) as stack,
        RawSender(arguments["port"]) as sender,
    ):
        sender.fields = {"clutch": 1}
        sender.wait_for_state("tracking")
        stack.wait_for_output("recording to")
        for _ in range(10):  # flushes
            seen = (folder / "metadata.yaml").read_text()
            wait_for(lambda seen=seen: (folder / "metadata.yaml").read_text() != seen)
        sockets = []
        for child in stack.children():
            assert any("libddsc" in each.path for each in child.memory_maps())
            sockets.append({each.laddr.ip for each in child.net_connections("udp")})
    with AnyReader([folder]) as reader:
        return [
            (each.topic, at, reader.deserialize(data, each.msgtype))
            for each, at, data in reader.messages()
        ], sockets


def on(run, topic):
    return [(at, message) for name, at, message in run[0] if name == topic]


def test_the_bag_holds_every_tick_and_every_command_in_order(run):
    ticks = [tick for _, tick in on(run, "/teleop/tick")]
    assert [tick.number for tick in ticks] == list(range(len(ticks)))
    made = [(nanoseconds(t.command), list(t.command.position)) for t in ticks if t.command.name]
    kept = [(nanoseconds(each), list(each.position)) for _, each in on(run, "/joint_command")]
    # Only ticks are kept for a recorder that has yet to join. Ctrl-C may part the last pair.
    made = [each for each in made if each[0] >= kept[0][0]]
    assert len(made) > 100
    assert kept[: len(made)] == made
    assert len(kept) - len(made) <= 1


@pytest.mark.parametrize("topic", ["/joint_command", "/joint_states"])
def test_a_message_has_the_time_that_it_was_sent_not_that_of_its_batch(run, topic):
    messages = on(run, topic)
    assert 0 <= statistics.median(at - nanoseconds(each) for at, each in messages) < 20e6
    assert statistics.median(b[0] - a[0] for a, b in itertools.pairwise(messages)) > 2e6


def test_with_our_cyclone_file_no_process_sends_from_any_interface_but_loopback(run):
    # Cyclone listens on every address, and binds its sending socket to the one it has chosen.
    assert [each - {"0.0.0.0"} for each in run[1]] == [{"127.0.0.1"}] * 4


@pytest.mark.parametrize(
    ("received", "sent", "wanted"),
    [
        (1100, 1090, 1100),  # Fast DDS
        (1100, 9000, 1100),  # and a sender whose clock is ahead
        (1255, 1090, 1090),  # Cyclone
        (1255, 9000, 1260),
        (1255, 5, 1000),  # latched long ago, or from a clock that is behind
        (0, 1090, 1090),
        (0, 0, 1260),
        (5, 5, 1000),  # our own clock has been set forward
    ],
)
def test_whatever_the_middleware_says_a_messages_time_is_one_at_which_it_could_have_come(
    received, sent, wanted
):
    info = {"received_timestamp": received, "source_timestamp": sent}
    assert arrival(info, since=1000, asked=1250, taken=1260) == wanted
