"""Builds the environment variables that let Isaac Sim's ROS 2 bridge load and find our nodes."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from aim_teleop_ros.resources import cache_folder

# For each major version, the path of the Jazzy libraries inside Isaac Sim's folder.
_LIBRARIES = {5: "exts/isaacsim.ros2.bridge/jazzy/lib", 6: "exts/isaacsim.ros2.core/jazzy/lib"}
_DISCOVERY = ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS")


def _ros_variables(ours: Mapping[str, str]) -> dict[str, str]:
    """Return the ROS variables. Without them, the bridge would choose Humble on Ubuntu 22.04."""
    return {
        "ROS_DISTRO": "jazzy",
        "RMW_IMPLEMENTATION": ours.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp",
        **{name: ours[name] for name in _DISCOVERY if ours.get(name)},
    }


def isaac_environment(python: Path, ours: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to change in `ours` for Isaac Sim's `python`, or its python.sh.

    Our own modules and ROS libraries are removed, because Isaac Sim 5 runs Python 3.11.
    """
    installs = [python.parent, *python.parent.parent.glob("lib/python3*/site-packages/isaacsim")]
    own = [install / each for install in installs for each in _LIBRARIES.values()]
    inherited = map(Path, filter(None, ours.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
    libraries = [
        *filter(Path.is_dir, own),
        *(folder for folder in inherited if not folder.is_relative_to(cache_folder())),
    ]
    paths = {"PYTHONPATH": "", "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}
    return _ros_variables(ours) | paths


def how_to_start(script: Path, ours: Mapping[str, str]) -> str:
    """Return instructions for starting Isaac Sim by hand, perhaps on another machine."""
    variables = (f"{name}={shlex.quote(value)}" for name, value in _ros_variables(ours).items())
    lines = [
        f"start it with `python.sh {shlex.quote(str(script))}`, or launch with isaac_path:=FOLDER. "
        "Before python.sh, run these in Isaac Sim's folder, in a shell with no ROS sourced:",
        f"export {' '.join(variables)}",
        *(
            f'export LD_LIBRARY_PATH="$PWD/{folder}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"  # for {major}.x'
            for major, folder in _LIBRARIES.items()
        ),
    ]
    return "\n    ".join(lines)
