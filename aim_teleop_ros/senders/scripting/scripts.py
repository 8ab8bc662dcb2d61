"""The scripts that an operator can switch to, and those made of waypoints from a YAML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Version
from aim_teleop_ros.geometry import angles
from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, named
from aim_teleop_ros.senders.scripting.visiting import Degrees, Metres, Waypoint, visit

Script = Callable[[ScriptContext], Steps]


class NoScript(TeleopError):
    """The operator asked for a script, but there is none."""


def no_script(_: ScriptContext) -> Steps:
    raise NoScript("There is no script: this scene has none, and no waypoint file was given")


class _File(Format, frozen=True):
    waypoints: Annotated[tuple[Waypoint, ...], Meta(description="a list of waypoints")]
    version: Version = 1
    repeat: bool = False
    tolerance: Metres | None = None
    tolerance_deg: Degrees | None = None


def read_waypoints(path: str | Path, convention: angles.Convention = "ros") -> Script:
    """Return the script in a waypoint file. The whole file is checked before anything moves."""
    file = files.load(path, _File)
    if not file.waypoints:
        raise TeleopError(f"{path}: waypoints is empty; expected one such as {{by: [0, 0, 0.05]}}")
    for index, each in enumerate(file.waypoints):
        if (each.xyz is not None) + (each.by is not None) + each.home > 1:
            raise TeleopError(f"{path}: waypoints[{index}] may have only one of xyz, by and home")
        if RULES[each.mode].input is Input.JOINT_POSITIONS:
            raise TeleopError(
                f"{path}: waypoints[{index}].mode is {each.mode}, which takes no pose; use free"
            )

    def script(context: ScriptContext) -> Steps:
        for index, each in enumerate(file.waypoints):
            if each.arm.upper() not in context.hands:
                raise ScriptFailure(f"waypoints[{index}].arm is {each.arm}, which this robot lacks")
        for frame in {each.frame for each in file.waypoints} - {"world"}:
            yield from context.find(frame)
        yield from context.engage()
        while True:
            for index, each in enumerate(file.waypoints):
                context.say(f"Waypoint {index + 1} of {len(file.waypoints)}")
                each = replace(
                    each,
                    tolerance=each.tolerance or file.tolerance,
                    tolerance_deg=each.tolerance_deg or file.tolerance_deg,
                )
                is_last = index + 1 == len(file.waypoints) and not file.repeat
                yield from named(f"waypoints[{index}]", visit(context, each, convention, is_last))
            if not file.repeat:
                return

    return script
