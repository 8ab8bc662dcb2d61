"""The wheel, outside the checkout. .ci/run installs it, and names its Python in AIM_TELEOP_PLAIN_PYTHON."""

import os
from pathlib import Path

import pytest

from aim_teleop_ros.cli import VERBS
from support.processes import Process

PYTHON = os.environ.get("AIM_TELEOP_PLAIN_PYTHON", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs the wheel installed; .ci/run does that")


def installed(folder, *words):
    """The exit code and output of `aim-teleop`, in a shell that has never heard of ROS."""
    unset = [
        "PYTHONPATH",
        "LD_LIBRARY_PATH",
        "AMENT_PREFIX_PATH",
        "ROS_DISTRO",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
    ]
    plain = ["env", *(f"--unset={name}" for name in unset), "PATH=/usr/bin:/bin"]
    with Process(*plain, Path(PYTHON).with_name("aim-teleop"), *words, cwd=folder) as process:
        return process.wait(250), process.output


@pytest.mark.timeout(300)
def test_its_demo_passes_and_its_reviewer_reads_the_bag_with_no_ros(tmp_path):
    code, output = installed(tmp_path, "demo", "record:=bag")
    assert code == 0
    assert "passed" in output
    assert '"findings"' in installed(tmp_path, "review", "bag", "--json")[1]
    assert installed(tmp_path, "replay", "--offline", "bag")[0] == 0


def test_it_has_a_version_and_every_verb_has_help_with_examples(tmp_path):
    assert installed(tmp_path, "--version") == (0, "aim-teleop 0.1.0\n")
    for verb in VERBS:
        code, output = installed(tmp_path, verb, "--help")
        assert code == 0
        assert f"examples:\n  aim-teleop {verb}" in output
