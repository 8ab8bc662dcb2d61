"""The scripts that an operator can switch to, and those made of waypoints from a YAML file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Version
from aim_teleop_ros.geometry import angles
from aim_teleop_ros.link.modes import RULES, Input, Mode
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, named
from aim_teleop_ros.senders.scripting.together import together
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


def _problem(waypoint: Waypoint, beside: list[Waypoint]) -> str:
    """Return what is wrong with `waypoint`, as words to follow its name, or an empty string.

    `beside` holds the waypoints that it would run beside, if it said `together`.
    """
    is_pair = len(waypoint.arms) > 1
    if (waypoint.xyz is not None) + (waypoint.by is not None) + waypoint.home > 1:
        return " may have only one of xyz, by and home"
    if RULES[waypoint.mode].input is Input.JOINT_POSITIONS:
        return f".mode is {waypoint.mode}, which takes no pose; use free"
    if is_pair and waypoint.mode not in (Mode.FREE, Mode.TRAVEL):
        return f".mode is {waypoint.mode}, which linked hands cannot use; use free or travel"
    if is_pair and waypoint.home:
        return " sends linked hands home; give L and R a waypoint each, the second with together"
    if waypoint.together and not beside:
        return (
            " has together, but no waypoint comes before it; put together on the second of the two"
        )
    if waypoint.together and (busy := {*waypoint.arms} & {a for each in beside for a in each.arms}):
        return (
            f" has together, but arm {min(busy)} already moves at that time; "
            "together joins one waypoint for L and one for R"
        )
    return ""


def names_policy(script: str) -> bool:
    """Return whether a user's `script` is a policy's address or a model's folder, and not waypoints."""
    return script.startswith(("ws://", "wss://")) or os.path.isdir(os.path.expanduser(script))


def read_waypoints(path: str | Path, convention: angles.Convention = "ros") -> Script:
    """Return the script in a waypoint file. The whole file is checked before anything moves."""
    file = files.load(path, _File)
    if not file.waypoints:
        raise TeleopError(f"{path}: waypoints is empty; expected one such as {{by: [0, 0, 0.05]}}")
    stages: list[dict[int, Waypoint]] = []  # the waypoints that run at one time, by index
    for index, each in enumerate(file.waypoints):
        if problem := _problem(each, [*stages[-1].values()] if stages else []):
            raise TeleopError(f"{path}: waypoints[{index}]{problem}")
        if not each.together:
            stages.append({})
        stages[-1][index] = replace(
            each,
            tolerance=each.tolerance or file.tolerance,
            tolerance_deg=each.tolerance_deg or file.tolerance_deg,
        )

    def script(context: ScriptContext) -> Steps:
        for index, each in enumerate(file.waypoints):
            if lacking := {*each.arms} - context.hands.keys():
                problem = f"is {each.arm}, but this robot lacks arm {min(lacking)}"
                raise ScriptFailure(f"waypoints[{index}].arm {problem}")
        for frame in {each.frame for each in file.waypoints} - {"world"}:
            yield from context.find(frame)
        yield from context.engage()
        while True:
            for stage in stages:
                numbers = " and ".join(str(index + 1) for index in stage)
                context.say(f"Waypoint{'s' * (len(stage) > 1)} {numbers} of {len(file.waypoints)}")
                if len(stage) > 1:  # Neither may start while the other is still linked to it.
                    yield from context.unlink()
                is_last = stage is stages[-1] and not file.repeat
                visits = (
                    named(f"waypoints[{index}]", visit(context, each, convention, is_last))
                    for index, each in stage.items()
                )
                yield from together(context, *visits)
            if not file.repeat:
                return

    return script
