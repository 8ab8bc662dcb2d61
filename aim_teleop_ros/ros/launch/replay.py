"""The arguments of replay.launch.py, and the processes that it starts."""

import contextlib
import json
import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aim_teleop_ros.bags import recorded
from aim_teleop_ros.bags.pacing import parse_rate
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.episodes import replaying
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.ros.launch import teleop
from aim_teleop_ros.ros.launch.arguments import Argument, with_defaults
from aim_teleop_ros.ros.launch.processes import process

ARGUMENTS = (
    Argument("bag", "The recording to replay: its folder, or a .mcap or .db3 file"),
    Argument("rate", "The speed of the replay, from 0.1 to 10 times that of the recording", "1.0"),
    Argument(
        "tolerance",
        "How many metres a tool may end from where it did in the recording, before the replay fails",
        "0.02",
    ),
    *(each for each in teleop.ARGUMENTS if each.name != "replay"),
)


def _parse_tolerance(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.0 < (metres := float(text)) < math.inf:
            return metres
    raise TeleopError(f"tolerance:={text} is not valid; expected metres above 0, such as 0.05")


def launch_actions(given: Mapping[str, str]) -> list[Any]:
    """Return the player and the stack as it was recorded, with any overrides from `given`."""
    values = with_defaults(ARGUMENTS, given)
    if not values["bag"]:
        raise TeleopError("bag is missing; give the recording as bag:=FOLDER")
    rate, tolerance = parse_rate(values["rate"], "rate:="), _parse_tolerance(values["tolerance"])
    bag = Bag(values["bag"])
    recorded.check_has_targets(bag)
    if episode := replaying.episode_of(bag):
        parameters, seed = replaying.setup_of(episode)
    else:
        parameters, seed = recorded.motion_parameters(bag), bag.details.get("seed", "0")
    file = values["params_file"]
    overrides = read_parameter_file(file, values["namespace"]) if file else {}
    parameters |= overrides
    stack = {"seed": seed, **given, "replay": "true"}
    with tempfile.TemporaryDirectory() as folder:
        merged = Path(folder, "recorded.json")
        merged.write_text(json.dumps({"/**": {"ros__parameters": parameters}}))
        actions = teleop.launch_actions(stack | {"params_file": str(merged)})
    player = {"bag": str(bag.path.absolute()), "rate": rate, "tolerance": tolerance}
    player["switches_torso"] = "torso" not in {*given, *overrides}
    return [*actions, process("player", values["namespace"], player)]
