"""Both routes of docs/install.md, under the stand-in for a stock Jazzy.

.ci/install-stock sets them up, in the folder that AIM_TELEOP_STOCK names.
"""

import os
import shlex
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState

from aim_teleop.msg import TeleopStatus
from support import bags
from support.isolation import free_port
from support.outside import stack_arguments
from support.parents import parent
from support.processes import Process
from support.waiting import wait_for

STOCK = Path(os.environ.get("AIM_TELEOP_STOCK", ""))
pytestmark = pytest.mark.skipif(not STOCK.name, reason="needs .ci/install-stock; .ci/run does that")
RUN = STOCK / "workspace/src/aim_teleop/run"
JAZZY, VENV = "jazzy/setup.bash", "teleop-env/bin/activate"
INSTALLED = "workspace/install/local_setup.sh"
LAUNCH = ("ros2", "launch", "aim_teleop")


def shell(sourced, *command, env=None, **arguments):
    """`command name:=value ...`, in the workspace, after the files in `sourced`."""
    steps = [f"source {shlex.quote(str(STOCK / file))}" for file in sourced]
    words = [*command, *(f"{name}:={value}" for name, value in arguments.items())]
    script = " && ".join([*steps, 'exec "$@"'])
    return Process("bash", "-c", script, "-", *words, env=env, cwd=STOCK / "workspace")


def refusal(process):
    """The one line with which it fails."""
    with process:
        assert process.wait() != 0
    assert "Traceback" not in process.output
    assert "process started" not in process.output
    (line,) = [line for line in process.output.splitlines() if "error" in line.lower()]
    return line


def test_the_stand_ins_ros2_lacks_our_libraries_even_in_their_environment():
    with shell([JAZZY, VENV], "bash", "-c", 'head -1 "$(command -v ros2)"') as shebang:
        assert shebang.wait() == 0
    python = shebang.output.strip().removeprefix("#!")
    with shell([JAZZY], RUN, "exec", python, "-c", "import rclpy, yaml, numpy, msgspec") as system:
        assert system.wait() == 1
    assert "No module named 'msgspec'" in system.output


@pytest.mark.parametrize("route", ["run", "colcon"])
def test_control_and_the_twin_load_in_front_of_ubuntus_old_packages(route):
    code = f"""
import importlib.metadata, aim_teleop_ros.control.converter, aim_teleop_ros.twin.aws, boto3
boto3.client("iot", region_name="eu-west-1", endpoint_url="https://127.0.0.1:{free_port()}")
print([f"{{each.name}} {{each.version}}" for each in importlib.metadata.distributions()])
"""
    start = ([JAZZY], RUN, "exec") if route == "run" else ([JAZZY, VENV, INSTALLED],)
    with shell(*start, "python3", "-c", code) as python:
        assert python.wait() == 0
    for behind in ("coverage 7.4.4", "boto3 1.34.46", "pyOpenSSL 23.2.0"):
        assert behind in python.output


def test_the_tour_passes_by_run():
    with shell([JAZZY], RUN, "demo", console_port=free_port()) as demo:
        assert demo.wait(170) == 0
    assert "passed" in demo.output
    assert "[robot_state_publisher-" in demo.output
    assert "the rest goes on" not in demo.output


def test_the_tour_passes_by_colcon_on_cyclone_and_its_bag_replays_exactly(tmp_path):
    sourced, cyclone = [JAZZY, VENV, INSTALLED], {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    bag, port = tmp_path / "bag", free_port()
    with shell(sourced, "aim-teleop", "demo", env=cyclone, record=bag, console_port=port) as demo:
        assert demo.wait(170) == 0
    assert "passed" in demo.output
    assert "the console is at" in demo.output
    assert "the rest goes on" not in demo.output
    with shell(sourced, "aim-teleop", "replay", "--offline", "--tolerance", "1e-6", bag) as replay:
        assert replay.wait() == 0


def test_a_parent_in_xml_starts_the_installed_stack_with_tf_at_30_hz_or_more(tmp_path, probe):
    path = parent(tmp_path, "xml", "teleop.launch.py", stack_arguments(namespace="cell"))
    statuses = probe.collect(TeleopStatus, "/cell/teleop/status")
    with shell([JAZZY, VENV, INSTALLED], "ros2", "launch", path) as stack:
        stack.wait_for_output("listening for ee_targets")
        wait_for(lambda: statuses)
        request = GetParameters.Request(names=["publish_frequency"])
        answer = probe.call(GetParameters, "/cell/robot_state_publisher/get_parameters", request)
    assert answer.values[0].double_value >= 2 * 30  # It may skip every other state.


def test_the_twin_and_a_replay_start_by_run(tmp_path, probe):
    states = probe.collect(JointState, "/arm/joint_states")
    with shell([JAZZY], RUN, "twin", source="synthetic", console="false", namespace="arm") as twin:
        twin.wait_for_output("[iot_twin-")
        wait_for(lambda: states)
    records = bags.topic(
        "/teleop/targets", bags.times(1, 20), lambda t: bags.targets(t, round(t * 20), "torso")
    )
    bag = bags.write_bag(tmp_path / "bag", records)
    arguments = stack_arguments(sim="mujoco", namespace="again")
    with shell([JAZZY], RUN, "replay", bag, **arguments) as replay:
        assert replay.wait() == 0
    assert f"replayed {len(records)} targets" in replay.output


@pytest.mark.timeout(450)
def test_colcon_test_runs_the_launch_tests():
    command = ("colcon", "test", "--return-code-on-test-failure", "--event-handlers")
    with shell([JAZZY, VENV], *command, "console_direct+") as colcon:
        assert colcon.wait(420) == 0
    results = ET.parse(STOCK / "workspace/build/aim_teleop/test_results/aim_teleop/stack.xunit.xml")
    assert [list(case) for case in results.iter("testcase")] == [[]] * 4


def test_a_misspelt_argument_is_refused():
    line = refusal(shell([JAZZY, VENV, INSTALLED], *LAUNCH, "teleop.launch.py", robto="r1"))
    assert "did you mean robot" in line


@pytest.mark.parametrize(
    "command",
    [
        (*LAUNCH, "teleop.launch.py"),
        (*LAUNCH, "twin.launch.py"),
        (*LAUNCH, "replay.launch.py"),
        ("ros2", "run", "aim_teleop", "teleop"),
        ("aim-teleop", "demo"),
    ],
    ids=lambda command: command[-1],
)
def test_without_our_libraries_one_line_gives_the_cure(command):
    line = refusal(shell([JAZZY, INSTALLED], *command))
    requirements = line.partition("pip install -r ")[2].split()[0]
    assert "msgspec" in Path(requirements).read_text()


def test_another_python_on_the_path_is_named(tmp_path):
    # As conda's or pyenv's would be. It is this Python, but says otherwise.
    other = tmp_path / "python3"
    other.write_text(
        f'#!/bin/sh\nexec {STOCK}/usr/bin/python3 -c "import sys; sys.version_info = (3, 13)\n$2"'
    )
    other.chmod(0o755)
    (tmp_path / "activate").write_text(f"PATH={tmp_path}:$PATH")
    line = refusal(shell([JAZZY, INSTALLED, tmp_path / "activate"], *LAUNCH, "teleop.launch.py"))
    assert f"{other} is Python 3.13, but the nodes need ROS 2's, which is 3.12" in line


@pytest.mark.parametrize(
    ("missing", "command", "words"),
    [
        ("rclpy.experimental", (*LAUNCH, "teleop.launch.py"), "needs 7.1.4 or later"),
        ("rclpy.experimental", ("ros2", "run", "aim_teleop", "recorder"), "needs 7.1.4 or later"),
        ("tf2_ros", ("ros2", "run", "aim_teleop", "tf_publisher"), "rosdep install"),
    ],
)
def test_an_old_or_partial_ros_is_named_with_its_cure(missing, command, words, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{missing!r}] = None")
    (tmp_path / "setup").write_text(f"PYTHONPATH={tmp_path}:$PYTHONPATH")
    assert words in refusal(shell([JAZZY, VENV, INSTALLED, tmp_path / "setup"], *command))
