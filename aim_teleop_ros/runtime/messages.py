"""Builds our ROS messages with colcon, once for each version of their definitions."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from aim_teleop_ros.resources import MODULE, SHARE, copy_ros_files
from aim_teleop_ros.runtime import cache, interpreter, packages, toolchain
from aim_teleop_ros.runtime.sourced import SourcedRos

_ASK_FOR_HEADERS = (
    "import numpy, sysconfig; print(sysconfig.get_path('include')); print(numpy.get_include())"
)


def built_messages(sourced: SourcedRos | None) -> Path:
    """Return the install prefix of our messages, built with the `sourced` ROS 2 if there is one."""
    sources = sorted([*SHARE.glob("msg/*.msg"), *SHARE.glob("srv/*.srv")])
    key = cache.entry("messages", *sourced or [packages.lock("messages")], *sources)
    built = cache.build_once(key, lambda folder: _build(folder, bool(sourced)))
    return built / "install/aim_teleop"


def _build(folder: Path, sourced: bool) -> None:
    toolchain.require_compiler()
    if sourced:
        toolchain.require_colcon()
    source = folder / "src"
    copy_ros_files(source)
    # The module is left empty, because each checkout runs its own code and not colcon's copy.
    (source / MODULE.name).mkdir()
    (source / MODULE.name / "__init__.py").touch()

    env = dict(os.environ)
    command = ["colcon", "build", "--base-paths", "src", "--cmake-args", "-DBUILD_TESTING=OFF"]
    if not sourced:
        env, options = generator_environment()
        command += [*options, "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"]
    cache.run_step("Building the messages", command, env, cwd=folder)
    for scratch in ("src", "build", "log"):
        shutil.rmtree(folder / scratch)


def generator_environment() -> tuple[dict[str, str], list[str]]:
    """Return the variables and CMake arguments that let colcon build with no ROS 2 installed."""
    tools = cache.build_once(cache.entry("generators", packages.lock("messages")), _install_tools)
    env = {name: value for name, value in os.environ.items() if name not in packages.SEARCH_PATHS}
    env["AMENT_PREFIX_PATH"] = env["CMAKE_PREFIX_PATH"] = str(tools)
    env["PATH"] = os.pathsep.join([str(tools / "bin"), *os.get_exec_path()])
    return env, ["-GNinja", f"-DPython3_EXECUTABLE={tools / 'bin/python'}"]


def _install_tools(tools: Path) -> None:
    packages.create(tools, interpreter.python_for_jazzy())
    packages.install(tools, "messages", "Installing the message generators")
    command = [str(tools / "bin/python"), "-Ic", _ASK_FOR_HEADERS]
    python_headers, numpy_headers = subprocess.check_output(command, text=True).splitlines()
    # These files name the include folders of the machine that built the wheels.
    for export in tools.rglob("*_generator_pyExport.cmake"):
        text = re.sub(
            r'[^";]*cp312-cp312[^";]*',
            lambda path: numpy_headers if "numpy" in path[0] else python_headers,
            export.read_text(),
        )
        export.unlink()  # It may be a hard link into uv's cache.
        export.write_text(text)
