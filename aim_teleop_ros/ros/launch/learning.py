"""The processes for `cameras:=` and `episodes:=`. The launch continues if either one dies."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from launch.actions import LogInfo

from aim_teleop_ros.bags.recorded import TUNING, tuning_of
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import INDEX, Collection, check_fits
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.ros.launch.arguments import BOOLEAN, Argument
from aim_teleop_ros.ros.launch.processes import process
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.devices import Device, device_path
from aim_teleop_ros.scene.model import Scene

EXTERNAL = "external"
_WORD = r"[A-Za-z_](?:_?[A-Za-z0-9])*_?"
_NAME = r"[A-Za-z](?:_?[A-Za-z0-9]){0,31}"
_ENTRY = re.compile(rf"({_NAME})(?:=(/?{_WORD}(?:/{_WORD})*))?")
_DEVICE_ENTRY = re.compile(rf"({_NAME})\s*:?=\s*(.+)")
LEARNING = (
    Argument(
        "cameras",
        "Whether to draw the scene's cameras, or to take real ones from their topics or devices "
        "(external). By default they are on only with episodes or a device, and external if there "
        "is a device or the robot is not simulated here",
        "",
        (*BOOLEAN, EXTERNAL),
    ),
    Argument(
        "camera_topics",
        "The real cameras, each as NAME=TOPIC, with commas between them; it implies "
        "cameras:=external. By default they are the scene's cameras, on their standard topics",
    ),
    Argument(
        "camera_devices",
        "Webcams or video files, each as NAME=PATH, with commas between them; it implies "
        "cameras:=external. Each replaces the device of the scene's camera of that name, if any",
    ),
    Argument("episodes", "The folder of a collection of episodes, new or to be continued"),
    Argument(
        "task", "The words for what an episode shows, and a policy's prompt; by default the goals"
    ),
)


class Cameras(NamedTuple):
    """A launch's cameras, which are either all drawn or all real."""

    drawn: tuple[Camera, ...]
    external: dict[str, str]  # each one's topic, which is empty for the standard one
    devices: tuple[Device, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*(each.name for each in self.drawn), *self.real_names]

    @property
    def real_names(self) -> list[str]:
        return [*(each.camera for each in self.devices), *self.external]


def keeps_episodes(values: Mapping[str, str]) -> bool:
    return values.get("episodes", "").lower() not in ("", "none")


def with_new_layout(given: Mapping[str, str]) -> Mapping[str, str]:
    """Add a default `seed` that the collection does not have yet, if one is being continued."""
    if not (keeps_episodes(given) and Path(given["episodes"], INDEX).expanduser().is_file()):
        return given
    return {"seed": str((Collection(given["episodes"]).top_seed() + 1) % (1 << 32)), **given}


def cameras_for(values: Mapping[str, str], robot: Robot, scene: Scene) -> Cameras:
    """Return the launch's cameras.

    None is drawn if any has a device, or for episodes of a robot that is not simulated.
    """
    choice, topics = values["cameras"], _parse_topics(values["camera_topics"])
    paths = _parse_devices(values.get("camera_devices", ""))
    opens_devices = values.get("replay") != "true" and any(each.path for each in scene.devices)
    is_wanted = choice or topics or paths or opens_devices or keeps_episodes(values)
    runs_model = os.path.isdir(os.path.expanduser(values.get("console_script", "")))
    if choice == "false" or not (is_wanted or runs_model):
        return Cameras((), {})
    is_real = choice == EXTERNAL or (values["sim"] == "none" and keeps_episodes(values))
    if not (is_real or topics or paths or scene.devices):
        return Cameras(cameras_of(robot, scene), {})
    if not topics and (scene.devices or not paths):
        topics = {each.name: "" for each in cameras_of(robot, scene)}
    devices = _devices_for(scene, topics, paths)
    return Cameras((), {k: v for k, v in topics.items() if k not in devices}, (*devices.values(),))


def _devices_for(
    scene: Scene, topics: Mapping[str, str], paths: Mapping[str, str]
) -> dict[str, Device]:
    """Return the devices at `paths`, and the scene's for the cameras that `topics` leaves empty."""
    devices = {each.camera: each for each in scene.devices if topics.get(each.camera) == ""}
    sizes = {each.camera: each.size for each in scene.devices}
    for name, path in paths.items():
        if topics.get(name):
            raise TeleopError(f"camera_topics:= and camera_devices:= both name {name}; remove one")
        devices[name] = Device(name, path, sizes.get(name))
    if unset := [name for name, each in devices.items() if not each.path]:
        example = ",".join(f"{name}=/dev/video{2 * n}" for n, name in enumerate(unset))
        raise TeleopError(
            f"the scene does not say which device is camera {unset[0]}, as a collection's copy "
            f"never does; give the path, as in camera_devices:={example}"
        )
    return devices


def _parse_devices(text: str) -> dict[str, str]:
    entries = filter(None, map(str.strip, text.split(",")))
    found = _by_name("camera_devices", entries, _DEVICE_ENTRY, "a path, such as wrist=/dev/video0")
    return {name: device_path(path, Path()) for name, path in found.items()}


def _parse_topics(text: str) -> dict[str, str]:
    entries = re.sub(r"\s*:?=\s*", "=", text).replace(",", " ").split()
    wanted = "a topic, such as wrist=/camera/color/image_raw"
    return _by_name("camera_topics", entries, _ENTRY, wanted)


def _by_name(
    argument: str, entries: Iterable[str], form: re.Pattern[str], wanted: str
) -> dict[str, str]:
    """Return the value of each NAME=VALUE entry. `wanted` describes a value, for an error."""
    found: dict[str, str] = {}
    for entry in entries:
        if not (match := form.fullmatch(entry)):
            raise TeleopError(f"{argument}:= has {entry!r}; expected a name and {wanted}")
        if match[1] in found:
            raise TeleopError(f"{argument}:= names {match[1]} twice; remove one")
        found[match[1]] = match[2] or ""
    return found


def learning_actions(
    values: Mapping[str, str], parameters: Parameters, cameras: Cameras, use_sim_time: bool
) -> list[Any]:
    """Return the camera and recorder processes. Raises `TeleopError` if the folder does not fit."""
    cell, namespace = Cell.of(parameters.robot, parameters.scene or "none"), values["namespace"]
    shared, actions = {"robot": cell.robot, "scene": cell.scene}, list[Any]()
    if cameras.external:
        actions.append(LogInfo(msg=f"external cameras, not drawn: {', '.join(cameras.external)}"))
    if cameras.devices and values["sim"] != "none":
        words = "the pictures come from the cameras' devices, and do not show the simulated robot"
        actions.append(LogInfo(msg=words))
    if cameras.names:
        settings = {"draws": values["sim"] != "isaac", "external": json.dumps(cameras.external)}
        settings["devices"] = json.dumps(cameras.devices)
        actions.append(process("cameras", namespace, shared | settings, essential=False))
    if keeps_episodes(values):
        details = {**values, **shared, "use_sim_time": str(use_sim_time).lower()}
        details["cameras"] = EXTERNAL if cameras.real_names else str(bool(cameras.drawn)).lower()
        details[TUNING] = json.dumps(tuning_of(parameters))
        own = {"folder": str(check_fits(values["episodes"], cell)), "task": values["task"]}
        own |= {"cameras": " ".join(cameras.names), "details": json.dumps(details)}
        actions.append(process("episodes", namespace, shared | own, essential=False))
    return actions
