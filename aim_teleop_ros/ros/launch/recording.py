"""The recorder process for `record:=`, shared by the launch files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.ros.launch.processes import process


def recorder_actions(
    folder: str,
    namespace: str,
    *,
    teleop: bool = True,
    joint_states: str = "joint_states",
    arguments: Mapping[str, str] | None = None,
    cameras: Sequence[str] = (),
) -> list[Any]:
    """Return the recorder's process, or nothing if `folder` is empty or "none". It is not essential.

    Without `teleop`, only the robot's state, description, diagnostics and tf are recorded.
    The launch `arguments` are kept in the bag's metadata. Raises `TeleopError` if `folder` is taken.
    """
    if folder.lower() in ("", "none"):
        return []
    parameters = {
        "folder": str(check_new(folder)),
        "teleop": teleop,
        "cameras": " ".join(cameras),
        "details": json.dumps(dict(arguments or {})),
    }
    remappings = [("joint_states", joint_states)]
    return [process("recorder", namespace, parameters, essential=False, remappings=remappings)]
