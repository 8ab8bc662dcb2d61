"""The arguments and processes for `sim:=isaac`, shared by both launch files."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch.actions import ExecuteProcess, LogInfo

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import cache_folder, dds_defaults
from aim_teleop_ros.ros.launch.arguments import BOOLEAN, Argument
from aim_teleop_ros.ros.launch.processes import when_it_ends
from aim_teleop_ros.sim.isaac.environment import how_to_start, isaac_environment
from aim_teleop_ros.sim.isaac.plan import Plan, write_plan

ISAAC = (
    Argument(
        "isaac_path", "Isaac Sim's folder, or a Python that has it; without it, sim:=isaac waits"
    ),
    Argument("usd", "A stage for Isaac Sim to open; without it, the robot and its scene are built"),
    Argument("headless", "Whether to run Isaac Sim with no window", "false", BOOLEAN),
)


def stage_of(values: Mapping[str, str]) -> str:
    """Return `usd:=` as a URL or an absolute path. It must exist here only if we start Isaac Sim."""
    usd = values["usd"]
    if not usd or "://" in usd:
        return usd
    if values["isaac_path"] and not Path(usd).expanduser().is_file():
        raise TeleopError(f"usd:={usd} is not found; expected a USD file or a URL")
    return str(Path(usd).expanduser().absolute())


def isaac_actions(values: Mapping[str, str], plan: Plan) -> list[Any]:
    name = hashlib.sha256(json.dumps(plan).encode()).hexdigest()[:12]
    script = write_plan(plan, cache_folder() / f"isaac-{name}")
    ours = os.environ | dds_defaults()
    if not values["isaac_path"]:
        return [LogInfo(msg=f"waiting for Isaac Sim; {how_to_start(script, ours)}")]
    python = Path(values["isaac_path"]).expanduser().absolute()
    python = python / "python.sh" if python.is_dir() else python
    if not os.access(python, os.X_OK):
        raise TeleopError(
            f"isaac_path: cannot run {python}; expected Isaac Sim's folder, or a Python that has it"
        )
    headless = ["--headless"] if values["headless"] == "true" else []
    tied = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
    return [
        ExecuteProcess(
            cmd=[*tied, str(python), str(script), *headless],
            name="isaac_sim",
            additional_env=isaac_environment(python, ours) | {"PYTHONUNBUFFERED": "1"},
            output="screen",
            sigterm_timeout="1",
            on_exit=when_it_ends("Isaac Sim", essential=True),
        )
    ]
