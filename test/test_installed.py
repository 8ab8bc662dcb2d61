"""The wheel, outside the checkout. .ci/run installs it, and names its Python in AIM_TELEOP_PLAIN_PYTHON."""

import os
from pathlib import Path

import pytest

from aim_teleop_ros.cli import VERBS
from support.isolation import free_port
from support.processes import Process

PYTHON = os.environ.get("AIM_TELEOP_PLAIN_PYTHON", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs the wheel installed; .ci/run does that")


def start(folder, *words):
    """`aim-teleop`, in a shell that has never heard of ROS."""
    unset = [
        "PYTHONPATH",
        "LD_LIBRARY_PATH",
        "AMENT_PREFIX_PATH",
        "ROS_DISTRO",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
    ]
    plain = ["env", *(f"--unset={name}" for name in unset), "PATH=/usr/bin:/bin"]
    return Process(*plain, Path(PYTHON).with_name("aim-teleop"), *words, cwd=folder)


def installed(folder, *words):
    """Its exit code and output."""
    with start(folder, *words) as process:
        return process.wait(250), process.output


@pytest.mark.timeout(300)
def test_its_demo_passes_and_its_reviewer_reads_the_bag_with_no_ros(tmp_path):
    code, output = installed(tmp_path, "demo", "record:=bag")
    assert code == 0
    assert "passed" in output
    assert '"findings"' in installed(tmp_path, "review", "bag", "--json")[1]
    assert installed(tmp_path, "replay", "--offline", "bag")[0] == 0


def test_its_up_is_driven_and_stopped_by_its_senders_with_a_key(tmp_path):
    (tmp_path / "way.yaml").write_text("waypoints: [{by: [0, 0, 0.03]}]")
    assert installed(tmp_path, "keygen", "key")[0] == 0
    port = free_port()
    link = ("--port", port, "--key-file", "key")
    ports = (f"port:={port}", f"state_port:={port}", f"console_port:={free_port()}")
    with start(tmp_path, "up", "key_file:=key", *ports) as stack:
        stack.wait_for_output("the console is at")
        assert installed(tmp_path, "send", "script", "way.yaml", *link)[0] == 0
        assert installed(tmp_path, "estop", *link)[0] == 0
        stack.wait_for_output("estopped: ")


def test_it_has_a_version_and_every_verb_has_help_with_examples(tmp_path):
    assert installed(tmp_path, "--version") == (0, "aim-teleop 0.2.0\n")
    for verb in VERBS:
        code, output = installed(tmp_path, verb, "--help")
        assert code == 0
        assert f"examples:\n  aim-teleop {verb}" in output
