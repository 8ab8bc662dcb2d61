"""Reads config.json, which names the arm, its AWS region and its topics."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import SHARE

DEFAULT_PATH = SHARE / "config.json"
_AWS_TOPIC_BYTES = 256
_AWS_TOPIC_LEVELS = 8
_A_REGION = 'a region such as "us-east-1"'
_TOPIC_TEXT = r"^(?=.*[^/\s])[^+#\x00-\x1f\x7f-\x9f\ud800-\udfff]+\Z"
_ROS_NAME = r"^(?!.*__)/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*\Z"
_A_PREFIX = Meta(pattern=_TOPIC_TEXT, description='a path such as "dt/lerobot", without + or #')
_A_DEVICE = Meta(pattern=_TOPIC_TEXT, description='a name such as "arm-001", without + or #')
_A_ROS_TOPIC = Meta(pattern=_ROS_NAME, description='a ROS topic such as "/joint_states"')


class _Aws(msgspec.Struct):
    region: Annotated[str, Meta(description=_A_REGION)] = ""


class _Iot(msgspec.Struct, rename="camel"):
    topic_prefix: Annotated[str, _A_PREFIX]
    device_id: Annotated[str, _A_DEVICE]


class _Ros2(msgspec.Struct, rename="camel"):
    joint_states_topic: Annotated[str, _A_ROS_TOPIC] = "/joint_states"


class _File(msgspec.Struct):
    iot: Annotated[_Iot, Meta(description='{"topicPrefix": "dt/lerobot", "deviceId": "arm-001"}')]
    aws: _Aws | None = None
    ros2: _Ros2 | None = None


@dataclass(frozen=True, slots=True)
class Config:
    region: str
    device_id: str
    topic: str  # MQTT
    joint_states_topic: str  # ROS; relative, so that a namespace moves it


def load_config(path: str | Path = DEFAULT_PATH, *, aws: bool = True) -> Config:
    """Return the region, device id, MQTT topic and ROS topic in the config.json at `path`.

    Unknown keys are ignored. Raises TeleopError if the file is invalid or, when `aws` is set, if
    its region or topic does not suit AWS IoT Core.
    """
    file = files.load(path, _File)
    region = file.aws.region.strip() if file.aws else ""
    device_id = file.iot.device_id.strip()
    topic = f"{file.iot.topic_prefix.strip().rstrip('/')}/{device_id}/telemetry"
    if aws and not re.fullmatch(r"[a-z]+(-[a-z]+)+-[0-9]+", region):
        found = repr(region[:60]) if region else "missing"
        raise TeleopError(f"{path}: aws.region is {found}; expected {_A_REGION}")
    if aws and (len(topic.encode()) > _AWS_TOPIC_BYTES or topic.count("/") >= _AWS_TOPIC_LEVELS):
        raise TeleopError(
            f"{path}: iot.topicPrefix and iot.deviceId make too long a topic; AWS IoT Core allows "
            f"{_AWS_TOPIC_BYTES} bytes and {_AWS_TOPIC_LEVELS} levels"
        )
    return Config(region, device_id, topic, (file.ros2 or _Ros2()).joint_states_topic.lstrip("/"))
