"""What Isaac Sim is started with, by us or by hand. A shell script stands where its Python would."""

import os
import re
import subprocess

import pytest

from support.processes import launch

TWIN = {"source": "synthetic", "console": "false", "sim": "isaac"}
SHOW = 'echo "given $ROS_DISTRO $RMW_IMPLEMENTATION $ROS_DOMAIN_ID [$LD_LIBRARY_PATH]"'
PIP = "lib/python3.12/site-packages/isaacsim"


@pytest.mark.parametrize(
    ("python", "isaac_path", "libraries"),
    [
        ("python.sh", "", "exts/isaacsim.ros2.bridge/jazzy/lib"),
        ("bin/python", "bin/python", f"{PIP}/exts/isaacsim.ros2.core/jazzy/lib"),
    ],
)
def test_isaac_sim_gets_its_own_ros_libraries_and_the_users_but_not_ours(
    python, isaac_path, libraries, tmp_path
):
    folder = tmp_path / "isaac sim"
    (folder / libraries).mkdir(parents=True)
    (folder / python).parent.mkdir(exist_ok=True)
    (folder / python).write_text(f"#!/bin/sh\n{SHOW}\n")
    (folder / python).chmod(0o755)
    env = {"LD_LIBRARY_PATH": f"{os.environ['LD_LIBRARY_PATH']}:/opt/cuda/lib"}
    with launch("twin.launch.py", env, isaac_path=folder / isaac_path, **TWIN) as stack:
        stack.wait()
    distro, rmw, domain, path = re.search(
        r"given (\S*) (\S*) (\S*) \[(.*)\]", stack.output
    ).groups()
    assert (distro, domain) == ("jazzy", os.environ["ROS_DOMAIN_ID"])
    assert rmw == os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    first, *rest = path.split(":")
    assert (first, rest[-1]) == (str(folder / libraries), "/opt/cuda/lib")
    assert [each for each in rest if "isaacsim.ros2" in each] == []


def test_the_lines_that_a_waiting_launch_prints_set_up_a_bare_shell(tmp_path):
    with launch("twin.launch.py", {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, **TWIN) as stack:
        stack.wait_for_output("a synthetic arm")
    lines = re.findall(r"^ +(export .*)(?<!5\.x)$", stack.output, re.MULTILINE)
    shell = ["/bin/sh", "-c", "\n".join([*lines, SHOW])]
    assert subprocess.check_output(shell, env={}, cwd=tmp_path, text=True) == (
        f"given jazzy rmw_cyclonedds_cpp {os.environ['ROS_DOMAIN_ID']} "
        f"[{tmp_path}/exts/isaacsim.ros2.core/jazzy/lib]\n"
    )
