"""`cameras:=` and `episodes:=`. The rest outlives both."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aim_teleop_ros.episodes.collection import INDEX, Cell, Collection, check_fits
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.ros.launch.arguments import BOOLEAN, Argument
from aim_teleop_ros.ros.launch.common import process
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.model import Scene

LEARNING = (
    Argument(
        "cameras",
        "",
        "Whether to publish the scene's cameras; by default, only with episodes",
        BOOLEAN,
    ),
    Argument("episodes", "", "The folder of a collection of episodes, new or to be continued"),
    Argument(
        "task",
        "",
        "The words for what an episode shows, and a policy's prompt; by default the goals",
    ),
)


def _keeps_episodes(values: Mapping[str, str]) -> bool:
    return values.get("episodes", "").lower() not in ("", "none")


def with_new_layout(given: Mapping[str, str]) -> Mapping[str, str]:
    """A collection that is continued starts on a seed that it lacks, unless one is given."""
    if not (_keeps_episodes(given) and Path(given["episodes"], INDEX).expanduser().is_file()):
        return given
    return {"seed": str((Collection(given["episodes"]).top_seed() + 1) % (1 << 32)), **given}


def cameras_for(values: Mapping[str, str], robot: Robot, scene: Scene) -> tuple[Camera, ...]:
    is_on = values["cameras"] == "true" or (not values["cameras"] and _keeps_episodes(values))
    return cameras_of(robot, scene) if is_on else ()


def learning_actions(
    values: Mapping[str, str], parameters: Parameters, cameras: Sequence[str], use_sim_time: bool
) -> list[Any]:
    """Raises `TeleopError` if the folder cannot take this run's episodes."""
    cell, namespace, actions = (
        Cell.of(parameters.robot, parameters.scene or "none"),
        values["namespace"],
        [],
    )
    shared = {"robot": cell.robot, "scene": cell.scene}
    if cameras:
        settings = shared | {"draws": values["sim"] != "isaac"}
        actions.append(process("cameras", namespace, settings, essential=False))
    if _keeps_episodes(values):
        details = {**values, **shared, "use_sim_time": str(use_sim_time).lower()}
        own = {"folder": str(check_fits(values["episodes"], cell)), "task": values["task"]}
        own |= {"cameras": " ".join(cameras), "details": json.dumps(details)}
        actions.append(process("episodes", namespace, shared | own, essential=False))
    return actions
