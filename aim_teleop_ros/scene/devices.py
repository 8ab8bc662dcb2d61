"""The webcam or video file that a scene's camera may name as its `device`."""

import os
from pathlib import Path
from typing import NamedTuple

from aim_teleop_ros.robot.profile import Camera

UNSET = "unset"  # stands for each device's path in a collection's copy of the scene


class Device(NamedTuple):
    camera: str
    path: str  # absolute, or empty if the scene leaves it unset
    size: tuple[int, int] | None = None  # of the published pictures; by default the device's own


def device_path(text: str, folder: Path) -> str:
    """Return the absolute path that `text` names from `folder`, or an empty string for `UNSET`.

    A link is not followed, since one in /dev/v4l leads elsewhere after the camera is replugged.
    """
    return "" if text == UNSET else str((folder / os.path.expanduser(text.strip())).absolute())


def has_pose(camera: Camera) -> bool:
    return camera.frame != "world" or any(camera.xyz) or any(camera.rpy)
