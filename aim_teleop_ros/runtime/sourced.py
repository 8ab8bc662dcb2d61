"""Decides whether the ROS 2 that the user has sourced can run this package."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.errors import TeleopError

ROS_IN_WHEEL = "isaacsim/exts/isaacsim.ros2.core/jazzy"


class SourcedRos(NamedTuple):
    distro: str
    python_version: str  # the version that its rclpy was built for, such as "3.12"


def sourced_ros() -> SourcedRos | None:
    """Return the user's own ROS 2, or None if none is sourced.

    Any distribution is accepted if its rclpy has the EventsExecutor and is built for Python 3.12
    or later. Otherwise this raises TeleopError.
    """
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    marker = "share/ament_index/resource_index/packages/rclpy"
    if not any(ROS_IN_WHEEL not in each and Path(each, marker).exists() for each in prefixes):
        return None
    distro = os.environ.get("ROS_DISTRO", "jazzy")
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    for binary in (file for each in folders for file in Path(each).glob("rclpy/_rclpy*.so")):
        minor = re.search(r"cpython-3(\d+)", binary.name)
        if minor and int(minor[1]) >= 12 and (binary.parent / "experimental").is_dir():
            return SourcedRos(distro, f"3.{minor[1]}")
        break
    raise TeleopError(
        f"ROS 2 {distro} is sourced, but this package needs rclpy 7.1.4 or later on Python 3.12 or "
        "later; source an up-to-date Jazzy, Kilted or Lyrical, or no ROS at all"
    )
