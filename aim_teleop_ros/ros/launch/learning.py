"""The processes for `cameras:=` and `episodes:=`. The launch continues if either one dies."""

import json
import re
from collections.abc import Mapping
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
from aim_teleop_ros.scene.model import Scene

EXTERNAL = "external"
_WORD = r"[A-Za-z_](?:_?[A-Za-z0-9])*_?"
_ENTRY = re.compile(rf"([A-Za-z](?:_?[A-Za-z0-9]){{0,31}})(?:=(/?{_WORD}(?:/{_WORD})*))?")
LEARNING = (
    Argument(
        "cameras",
        "Whether to draw the scene's cameras, or to take real ones from their topics (external). "
        "By default they are on only with episodes, and external if the robot is not simulated here",
        "",
        (*BOOLEAN, EXTERNAL),
    ),
    Argument(
        "camera_topics",
        "The real cameras, each as NAME=TOPIC, with commas between them; it implies "
        "cameras:=external. By default they are the scene's cameras, on their standard topics",
    ),
    Argument("episodes", "The folder of a collection of episodes, new or to be continued"),
    Argument(
        "task", "The words for what an episode shows, and a policy's prompt; by default the goals"
    ),
)


class Cameras(NamedTuple):
    """A launch's cameras, which are either all drawn or all external."""

    drawn: tuple[Camera, ...]
    external: dict[str, str]  # each one's topic, which is empty for the standard one

    @property
    def names(self) -> list[str]:
        return [*(each.name for each in self.drawn), *self.external]


def keeps_episodes(values: Mapping[str, str]) -> bool:
    return values.get("episodes", "").lower() not in ("", "none")


def with_new_layout(given: Mapping[str, str]) -> Mapping[str, str]:
    """Add a default `seed` that the collection does not have yet, if one is being continued."""
    if not (keeps_episodes(given) and Path(given["episodes"], INDEX).expanduser().is_file()):
        return given
    return {"seed": str((Collection(given["episodes"]).top_seed() + 1) % (1 << 32)), **given}


def cameras_for(values: Mapping[str, str], robot: Robot, scene: Scene) -> Cameras:
    """Return the launch's cameras. Episodes of a robot that is not simulated never get drawn ones."""
    choice, topics = values["cameras"], _parse_topics(values["camera_topics"])
    if choice == "false" or not (choice or topics or keeps_episodes(values)):
        return Cameras((), {})
    if choice == EXTERNAL or topics or (values["sim"] == "none" and keeps_episodes(values)):
        return Cameras((), topics or {each.name: "" for each in cameras_of(robot, scene)})
    return Cameras(cameras_of(robot, scene), {})


def _parse_topics(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in re.sub(r"\s*:?=\s*", "=", text).replace(",", " ").split():
        if not (match := _ENTRY.fullmatch(entry)):
            raise TeleopError(
                f"camera_topics:= has {entry!r}; expected a name and a topic, such as "
                "wrist=/camera/color/image_raw"
            )
        if match[1] in found:
            raise TeleopError(f"camera_topics:= names {match[1]} twice; remove one")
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
    if cameras.names:
        settings = {"draws": values["sim"] != "isaac", "external": json.dumps(cameras.external)}
        actions.append(process("cameras", namespace, shared | settings, essential=False))
    if keeps_episodes(values):
        details = {**values, **shared, "use_sim_time": str(use_sim_time).lower()}
        details["cameras"] = EXTERNAL if cameras.external else str(bool(cameras.drawn)).lower()
        details[TUNING] = json.dumps(tuning_of(parameters))
        own = {"folder": str(check_fits(values["episodes"], cell)), "task": values["task"]}
        own |= {"cameras": " ".join(cameras.names), "details": json.dumps(details)}
        actions.append(process("episodes", namespace, shared | own, essential=False))
    return actions
