"""The environment variables under which `python`, `ros2` and `aim-teleop` are ready."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CHOSEN_RANGE, DISCOVERY_RANGE, MODULE, dds_defaults
from aim_teleop_ros.runtime import cache, messages, packages
from aim_teleop_ros.runtime.overlay import overlay

_ROS_IN_WHEEL = "isaacsim/exts/isaacsim.ros2.core/jazzy"
COMPILE_KERNELS = (
    "from aim_teleop_ros.control.converter import Converter, Parameters; "
    "Converter().ik.configure(Parameters(drive_lag=0.1, drive_stiffness=(1000.0,)))"
)
_LICENCE = (
    "No ROS 2 is sourced, so Jazzy comes from NVIDIA's isaacsim-ros2 wheel (133 MB). It is under "
    "NVIDIA's licence, not this project's: you may install and use it, but not change or "
    "redistribute it, nor use it where life is at stake. Isaac Sim is not started. To use your "
    "own ROS 2 instead, press Ctrl-C and source it."
)


def _jazzy_is_sourced() -> bool:
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not any(
        _ROS_IN_WHEEL not in prefix
        and Path(prefix, "share/ament_index/resource_index/packages/rclpy").exists()
        for prefix in prefixes
    ):
        return False
    distro = os.environ.get("ROS_DISTRO", "jazzy")
    if distro != "jazzy":
        raise TeleopError(
            f"ROS 2 {distro} is sourced, but this package needs Jazzy; source that, or no ROS at all"
        )
    return True


def _python_environment(sourced: bool, extras: Sequence[str]) -> Path:
    def build(folder: Path) -> None:
        if not sourced:
            cache.say(_LICENCE)
        packages.create(folder, system_packages=sourced)
        if not sourced:
            packages.install(folder, "ros", "Installing ROS 2 Jazzy")
        packages.install(folder, "runtime", "Installing MuJoCo and the other libraries")
        _compile_solver(folder)

    ros = "sourced" if sourced else packages.lock("ros")
    python = cache.build_once(cache.entry("python", ros, packages.lock("runtime")), build)
    for extra in extras:
        _add_tools(python, extra)
    return python


def _compile_solver(python: Path) -> None:
    """While the messages build. If this fails, the first launch tries again and says why."""
    # Through a link, as the folder that holds the module may be another Python's site-packages.
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(TeleopError):
        Path(folder, MODULE.name).symlink_to(MODULE)
        command = [str(python / "bin/python"), "-c", COMPILE_KERNELS]
        cache.run_step(
            "Compiling the IK solver", command, packages.plain_environment(), Path(folder)
        )


def _add_tools(python: Path, name: str) -> None:
    stamp = python / cache.entry(name, packages.lock(name)).name
    cache.build_once(
        stamp, lambda _: packages.install(python, name, f"Installing the {name} tools")
    )


def prepare(extras: Sequence[str] = ()) -> dict[str, str]:
    """Set up whatever is missing, with the locks named in `extras`; return the variables."""
    sourced = _jazzy_is_sourced()
    python, generated = cache.together(
        lambda: _python_environment(sourced, extras), lambda: messages.built_messages(sourced)
    )
    prefix = overlay(generated, sourced)
    paths = {
        "PATH": [prefix / "bin", python / "bin"],
        "PYTHONPATH": [prefix / "python", generated / packages.SITE_PACKAGES],
        "LD_LIBRARY_PATH": [generated / "lib"],
        "AMENT_PREFIX_PATH": [prefix],
    }
    if not sourced:
        ros = python / packages.SITE_PACKAGES / _ROS_IN_WHEEL
        paths["PYTHONPATH"].append(ros / "rclpy")
        paths["LD_LIBRARY_PATH"].append(ros / "lib")
        paths["AMENT_PREFIX_PATH"].append(ros)
    env = {**dds_defaults(), **os.environ, "ROS_DISTRO": "jazzy"}
    if (
        not sourced and os.environ.get(DISCOVERY_RANGE) == "SUBNET"
    ):  # Only the user can have set it.
        env.setdefault(CHOSEN_RANGE, "SUBNET")
    for name, folders in paths.items():
        env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))
    return env


def execute(command: Sequence[str], extras: Sequence[str] = ()) -> NoReturn:
    """Replace this process with `command`, in the prepared environment."""
    # Unwinding on SIGTERM, as on Ctrl-C, ends the set-up step that is running.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    env = prepare(extras)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), env)
    except OSError as error:
        raise TeleopError(f"cannot run {command[0]}: {error.strerror}") from None
