"""By default nobody on the network can drive. No test here opens a socket outside loopback."""

import json
import os
import subprocess
import sys

import pytest

from aim_teleop_ros.embedded import Teleop
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link import ports
from aim_teleop_ros.link.signing import write_key
from support.isolation import free_port
from support.outside import R1_HOME, RawSender, launch_stack
from support.processes import Process

OUTSIDE = "203.0.113.7"  # reserved for documentation, so no machine has it and binding it fails
FIX = "needs a key.*keygen.*key_file:=none"


@pytest.mark.parametrize(
    ("bind", "is_outside"),
    [("0.0.0.0", True), ("", True), ("0", True), ("127.0.0.2", False), ("localhost", False)],
)
def test_every_address_but_loopback_needs_a_key(bind, is_outside):
    assert ports.lacks_key(bind, "") == is_outside


def test_an_embedded_receiver_needs_a_key_or_none_before_it_tries_an_outside_address(tmp_path):
    write_key(tmp_path / "key")
    options = {"bind": OUTSIDE, "port": free_port(), "state_port": free_port()}
    with pytest.raises(TeleopError, match=FIX):
        Teleop(list(R1_HOME), **options)
    for key_file in ("none", tmp_path / "key"):
        with pytest.raises(TeleopError, match="not an IPv4 address of this machine"):
            Teleop(list(R1_HOME), key_file=key_file, **options)


def test_the_launch_refuses_it_and_starts_nothing():
    with launch_stack(bind=OUTSIDE) as stack:
        assert stack.wait() != 0
    assert "needs a key" in stack.output and "process started" not in stack.output


def test_a_node_that_is_run_by_itself_refuses_it():
    node = ("ros2", "run", "aim_teleop", "ee_targets_ingress")
    with Process(*node, "--ros-args", "-p", f"bind:={OUTSIDE}") as ingress:
        assert ingress.wait() != 0
    assert "needs a key" in ingress.output


def test_with_a_headset_and_no_key_only_the_page_takes_the_outside_address():
    stack = launch_stack(bind=OUTSIDE, headset="true", headset_port=free_port())
    with stack, RawSender(stack.arguments["port"]) as sender:
        stack.wait_for_output("listening for ee_targets on udp://127.0.0.1")
        sender.wait_for_state("waiting_for_robot")
        stack.wait_for_output("Cannot assign requested address")


ENVIRONMENT_OF_A_NODE = """
import json, launch
from aim_teleop_ros.ros.launch.processes import process
context = launch.LaunchContext()
pairs = process("teleop", "", {}).process_description.additional_env
print(json.dumps({name[0].perform(context): value[0].perform(context) for name, value in pairs}))
"""


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({}, "LOCALHOST"),
        ({"AIM_TELEOP_DISCOVERY_RANGE": "SUBNET"}, "SUBNET"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}, "SYSTEM_DEFAULT"),
    ],
)
def test_the_subnet_that_sourcing_jazzy_sets_is_not_taken_for_the_users_choice(variables, wanted):
    env = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"} | variables
    added = subprocess.check_output([sys.executable, "-c", ENVIRONMENT_OF_A_NODE], env=env)
    assert (env | json.loads(added))["ROS_AUTOMATIC_DISCOVERY_RANGE"] == wanted
