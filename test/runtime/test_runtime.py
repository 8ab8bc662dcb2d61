import ctypes
import os
import platform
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
from aim_teleop_ros.runtime import cache, interpreter, packages, sourced, toolchain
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
    assert os.path.samefile(interpreter.python_for_jazzy(), sys.executable)
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(TeleopError, match=r"apt install python3\.12-venv"):
        interpreter.python_for_sourced_ros("3.12")
    with pytest.raises(TeleopError, match=r"apt install g\+\+"):
        toolchain.require_compiler()
    with pytest.raises(TeleopError, match="apt install python3-colcon"):
        toolchain.require_colcon()


def test_with_no_python_3_12_a_conda_client_installs_one_from_conda_forge_only(
    tmp_path, monkeypatch
):
    (tmp_path / "micromamba").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
    (tmp_path / "micromamba").chmod(0o755)
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR", "AIM_TELEOP_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/bin/false")
    (python,) = {interpreter.python_for_jazzy() for _ in range(2)}
    prefix = python.removesuffix("/bin/python3")
    assert (tmp_path / "asked").read_text() == (
        f"create -y -p {prefix} --override-channels -c conda-forge python=3.12\n"
    )


def test_uv_uses_the_mirror_that_pip_is_set_to(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = http://127.0.0.1:1/file\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    assert packages._settings_of_pip()["UV_DEFAULT_INDEX"] == "http://127.0.0.1:1/file"
    monkeypatch.setenv("PIP_INDEX_URL", "http://127.0.0.1:1/variable")
    assert packages._settings_of_pip()["UV_DEFAULT_INDEX"] == "http://127.0.0.1:1/variable"


def installation(prefix, distro, minor, has_executor=True):
    """Make the files that identify an installed ROS 2, and return the variables that source it."""
    (prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (prefix / "share/ament_index/resource_index/packages/rclpy").touch()
    rclpy = prefix / f"lib/python3.{minor}/site-packages/rclpy"
    (rclpy / ("experimental" if has_executor else "impl")).mkdir(parents=True)
    (rclpy / f"_rclpy_pybind11.cpython-3{minor}-x86_64-linux-gnu.so").touch()
    return {"AMENT_PREFIX_PATH": str(prefix), "PYTHONPATH": str(rclpy.parent), "ROS_DISTRO": distro}


@pytest.mark.parametrize(("distro", "minor"), [("kilted", 12), ("lyrical", 14), ("rolling", 14)])
def test_a_later_distribution_is_accepted_with_its_own_python(tmp_path, monkeypatch, distro, minor):
    for name, value in installation(tmp_path, distro, minor).items():
        monkeypatch.setenv(name, value)
    assert sourced.sourced_ros() == (distro, f"3.{minor}")


@pytest.mark.parametrize("lacking", [("humble", 10, True), ("jazzy", 12, False)])
def test_a_sourced_ros_that_lacks_what_we_need_is_refused_in_one_line(tmp_path, lacking):
    env = os.environ | installation(tmp_path, *lacking)
    result = subprocess.run(
        [CHECKOUT / "run", "exec", "true"], env=env, capture_output=True, text=True
    )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"error: ROS 2 {lacking[0]} is sourced")


@pytest.mark.parametrize(
    ("machine", "libc", "words"),
    [
        ("aarch64", ("glibc", "2.39"), "aarch64 with glibc 2.39;"),
        ("x86_64", ("glibc", "2.31"), "x86_64 with glibc 2.31;"),
        ("x86_64", ("", ""), "x86_64 with another C library;"),
    ],
)
def test_an_unsupported_platform_is_named_unless_it_has_its_own_ros(
    monkeypatch, machine, libc, words
):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: libc)
    toolchain.require_platform(has_own_ros=True)
    with pytest.raises(TeleopError, match=words):
        toolchain.require_platform(has_own_ros=False)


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
