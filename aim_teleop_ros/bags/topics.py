"""The topics that a recording holds. Names with no leading slash move with the namespace."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

JOINT_STATE = "sensor_msgs/msg/JointState"
TF = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"
TARGETS = "aim_teleop/msg/EeTargets"
STATUS = "aim_teleop/msg/TeleopStatus"
TICK = "aim_teleop/msg/Tick"
TASK = "aim_teleop/msg/Task"
REFERENCE = "aim_teleop/msg/Reference"
JPEG = "sensor_msgs/msg/CompressedImage"
SEED = "std_msgs/msg/UInt32"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"


class Topic(NamedTuple):
    name: str
    type: str
    reliable: bool = True  # A best-effort subscription matches either kind of publisher.
    latched: bool = False


ROBOT = (
    Topic("joint_states", JOINT_STATE, reliable=False),
    Topic("robot_description", STRING, latched=True),
    Topic("diagnostics", DIAGNOSTICS, reliable=False),
)
FRAMES = (Topic("/tf", TF, reliable=False), Topic("/tf_static", TF, latched=True))
TELEOP = (
    Topic("teleop/targets", TARGETS),
    Topic("teleop/filtered_targets", TARGETS),
    Topic("joint_command", JOINT_STATE),
    Topic("teleop/tick", TICK, latched=True),
    Topic("teleop/status", STATUS),
    Topic("sim/scene_resets", SEED),
    Topic("sim/task", TASK, latched=True),
)
# config/teleop.rviz shows these.
FOR_RVIZ = (
    Topic("scene/markers", "visualization_msgs/msg/MarkerArray", latched=True),
    *(
        Topic(f"teleop/{side}/target", "geometry_msgs/msg/PoseStamped")
        for side in ("left", "right")
    ),
)
TWIN_BESIDE_TELEOP = tuple(each._replace(name=f"twin/{each.name}") for each in ROBOT)


def raw(camera: str) -> str:
    return f"cameras/{camera}/image_raw"


def compressed(camera: str) -> str:
    return f"{raw(camera)}/compressed"


@functools.lru_cache(256)
def camera_of(topic: str) -> str:
    """Return the name of the camera whose pictures are on `topic`, or an empty string."""
    found = re.fullmatch(compressed(r"(\w+)").join((".*/", "")), topic)
    return found[1] if found else ""


def of_cameras(names: Iterable[str]) -> list[Topic]:
    info = "sensor_msgs/msg/CameraInfo"
    return [
        topic
        for name in names
        for topic in (
            Topic(compressed(name), JPEG),
            Topic(f"cameras/{name}/camera_info", info, False),
        )
    ]


def of_episodes(cameras: Iterable[str]) -> list[Topic]:
    """Return the topics of an episode.

    Ticks are left out, as they can be replayed only from a run's start.
    """
    teleop = [each for each in TELEOP if "tick" not in each.name and "filtered" not in each.name]
    return [*ROBOT, *FRAMES, *teleop, Topic("teleop/reference", REFERENCE), *of_cameras(cameras)]
