"""The recorder process for `record:=`, shared by the launch files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.ros.launch.processes import process


def recorder_actions(
    values: Mapping[str, str], cameras: Sequence[str] = (), twin_topic: str | None = None
) -> list[Any]:
    """Return the recorder's process, or nothing if `record` is empty or "none". It is not essential.

    With a `twin_topic`, only those joint states and the description, diagnostics and tf are recorded.
    The launch's `values` are kept in the bag's metadata. Raises `TeleopError` if the folder is taken.
    """
    folder, namespace = values.get("record", ""), values.get("namespace", "")
    if folder.lower() in ("", "none"):
        return []
    parameters = {
        "folder": str(check_new(folder)),
        "teleop": twin_topic is None,
        "cameras": " ".join(cameras),
        "details": json.dumps(dict(values)),
    }
    remappings = [("joint_states", twin_topic or "joint_states")]
    return [process("recorder", namespace, parameters, essential=False, remappings=remappings)]
