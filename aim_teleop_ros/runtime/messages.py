"""Generating msg/ with colcon, once for each version of the message files."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from aim_teleop_ros.resources import MODULE, SHARE, copy_ros_files
from aim_teleop_ros.runtime import cache, packages, toolchain


def built_messages(sourced: bool) -> Path:
    """The install prefix of the generated messages. `sourced`: build with the user's own ROS 2."""
    sources = sorted([*SHARE.glob("msg/*.msg"), *SHARE.glob("srv/*.srv")])
    key = cache.entry("messages", "sourced" if sourced else packages.lock("messages"), *sources)
    return cache.build_once(key, lambda folder: _build(folder, sourced)) / "install/aim_teleop"


def _build(folder: Path, sourced: bool) -> None:
    toolchain.require_compiler()
    if sourced:
        toolchain.require_colcon()
    source = folder / "src"
    copy_ros_files(source)
    # An empty module: each checkout runs its own code, never the copy that colcon makes.
    (source / MODULE.name).mkdir()
    (source / MODULE.name / "__init__.py").touch()

    env = dict(os.environ)
    command = ["colcon", "build", "--base-paths", "src", "--cmake-args", "-DBUILD_TESTING=OFF"]
    if not sourced:
        env, options = generator_environment()
        command += options
    cache.run_step("Building the messages (about a minute)", command, env, cwd=folder)
    for scratch in ("src", "build", "log"):
        shutil.rmtree(folder / scratch)


def generator_environment() -> tuple[dict[str, str], list[str]]:
    """The variables and CMake arguments with which colcon builds where no ROS 2 is installed."""
    tools = cache.build_once(cache.entry("generators", packages.lock("messages")), _install_tools)
    env = {name: value for name, value in os.environ.items() if name not in packages.SEARCH_PATHS}
    env["AMENT_PREFIX_PATH"] = env["CMAKE_PREFIX_PATH"] = str(tools)
    env["PATH"] = os.pathsep.join([str(tools / "bin"), *os.get_exec_path()])
    return env, ["-GNinja", f"-DPython3_EXECUTABLE={tools / 'bin/python'}"]


def _install_tools(tools: Path) -> None:
    packages.create(tools)
    packages.install(tools, "messages", "Installing the message generators")
    python_headers, numpy_headers = subprocess.check_output(
        [
            tools / "bin/python",
            "-Ic",
            "import numpy, sysconfig; print(sysconfig.get_path('include')); print(numpy.get_include())",
        ],
        text=True,
    ).splitlines()
    # These files name the include folders of the machine that built the wheels.
    for export in tools.rglob("*_generator_pyExport.cmake"):
        export.write_text(
            re.sub(
                r'[^";]*cp312-cp312[^";]*',
                lambda path: numpy_headers if "numpy" in path[0] else python_headers,
                export.read_text(),
            )
        )
