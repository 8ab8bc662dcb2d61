import ctypes
import os
import shutil
import subprocess
import sys
import threading
import xml.etree.ElementTree as ET

import psutil
import pytest
from ament_index_python import get_package_prefix

from aim_teleop_ros import __version__
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import MODULE
from aim_teleop_ros.runtime import cache, packages, toolchain
from support.makers import CHECKOUT
from support.waiting import wait_for


def test_a_second_clone_sets_up_nothing_prints_nothing_and_runs_its_own_code(tmp_path):
    clone = shutil.copytree(
        CHECKOUT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "test", "docs")
    )
    (clone / "aim_teleop_ros/__init__.py").write_text('__version__ = "of the clone"')
    (clone / "config/marker").touch()
    code = (
        "import os, aim_teleop.msg, aim_teleop_ros, ament_index_python as index;"
        "print(aim_teleop_ros.__version__, os.environ['ROS_DOMAIN_ID'],"
        " os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'],"
        " os.path.exists(index.get_package_share_directory('aim_teleop') + '/config/marker'))"
    )
    env = {
        name: value for name, value in os.environ.items() if name != "ROS_AUTOMATIC_DISCOVERY_RANGE"
    }
    result = subprocess.run(
        [clone / "run", "exec", "python", "-c", code],
        env=env,
        cwd="/",
        capture_output=True,
        text=True,
    )
    assert (result.stdout, result.stderr) == (
        f"of the clone {env['ROS_DOMAIN_ID']} LOCALHOST True\n",
        "",
    )


def test_a_launch_file_is_found_as_the_stock_verb_seeks_it_from_when_it_is_added(tmp_path):
    clone = shutil.copytree(
        CHECKOUT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "test", "docs")
    )

    def run(*words):
        return subprocess.run([clone / "run", *words], capture_output=True, text=True)

    def walked():
        share = run("ros2", "pkg", "prefix", "--share", "aim_teleop").stdout.strip()
        return {name for _, _, names in os.walk(share) for name in names}

    assert {"teleop.launch.py", "r1.urdf", "Tick.msg"} <= walked()
    (clone / "launch/mine").mkdir()
    (clone / "launch/mine/new.launch.xml").write_text('<launch><log message="hello"/></launch>')
    assert "new.launch.xml" in walked()
    assert "hello" in run("ros2", "launch", "aim_teleop", "new.launch.xml").stdout
    shutil.copy(clone / "launch/mine/new.launch.xml", clone / "launch")
    assert "more than one" in run("ros2", "launch", "aim_teleop", "new.launch.xml").stderr
    shutil.rmtree(clone / "launch/mine")
    (clone / "launch/new.launch.xml").unlink()
    assert "new.launch.xml" not in walked()


@pytest.mark.parametrize("support", ["typesupport_cpp", "typesupport_introspection_cpp"])
def test_cpp_programs_such_as_ros2_bag_find_our_type_support_under_the_prefix(support):
    # rclcpp::get_typesupport_library looks here, and not along LD_LIBRARY_PATH.
    path = f"{get_package_prefix('aim_teleop')}/lib/libaim_teleop__rosidl_{support}.so"
    symbol = f"rosidl_{support}__get_message_type_support_handle__aim_teleop__msg__EeTargets"
    assert ctypes.CDLL(path)[symbol]()


def test_an_interrupted_build_is_cleared_and_two_at_once_build_once(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.build_once(tmp_path / "thing", interrupted)
    builds, both_started = [], threading.Barrier(2)

    def job():
        both_started.wait()
        return cache.build_once(
            tmp_path / "thing", lambda folder: builds.append(os.listdir(folder))
        )

    assert cache.together(job, job) == [tmp_path / "thing"] * 2
    assert builds == [[]]


def test_a_failed_step_shows_its_output_and_ends_the_step_beside_it(tmp_path, capsys):
    pid_file = tmp_path / "pid"

    def failing():
        wait_for(lambda: pid_file.exists() and pid_file.read_text())
        cache.run_step("Fetching", ["sh", "-c", "echo no route; exit 1"], os.environ)

    def endless():
        cache.run_step(
            "Building", ["sh", "-c", f"echo $$ > {pid_file}; exec sleep 600"], os.environ
        )

    with pytest.raises(TeleopError, match="Fetching failed"):
        cache.together(endless, failing)
    assert "no route" in capsys.readouterr().err
    assert not psutil.pid_exists(int(pid_file.read_text()))


def test_a_python_shim_that_fails_is_passed_over_and_what_is_missing_is_named(
    tmp_path, monkeypatch
):
    (tmp_path / "python3.12").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "python3.12").chmod(0o755)
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    assert os.path.samefile(toolchain.find_python(), sys.executable)
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(TeleopError, match=r"apt install python3\.12-venv"):
        toolchain.find_python()
    with pytest.raises(TeleopError, match=r"apt install g\+\+"):
        toolchain.require_compiler()
    with pytest.raises(TeleopError, match="apt install python3-colcon"):
        toolchain.require_colcon()


def test_another_sourced_distribution_is_refused_in_one_line(tmp_path):
    (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/rclpy").touch()
    env = os.environ | {"AMENT_PREFIX_PATH": str(tmp_path), "ROS_DISTRO": "humble"}
    result = subprocess.run(
        [CHECKOUT / "run", "exec", "true"], env=env, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.startswith("error: ROS 2 humble is sourced")


@pytest.mark.parametrize("lock", sorted(packages.LOCKS.glob("*.txt")), ids=lambda path: path.stem)
def test_every_locked_package_has_a_version_and_hashes_and_no_host(lock):
    entries = lock.read_text().replace("\\\n", "").splitlines()
    assert all(
        "==" in entry and "--hash=sha256:" in entry and "://" not in entry for entry in entries
    )


def test_the_ros_package_and_the_pip_package_have_one_version():
    assert ET.parse(CHECKOUT / "package.xml").findtext("version") == __version__


def test_the_compiled_solver_is_found_by_whatever_path_the_package_is_imported(tmp_path):
    ask = "from aim_teleop_ros.robot import compiled; print(compiled._folder())"
    found = set()
    for index, place in enumerate((MODULE.parent, tmp_path)):
        if index:
            (place / MODULE.name).symlink_to(MODULE)
        found.add(subprocess.check_output([sys.executable, "-c", ask], cwd=place))
    assert len(found) == 1
