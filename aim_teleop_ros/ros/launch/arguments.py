"""Declaring a launch file's arguments, and reading and checking the values that were given."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.events import IncludeLaunchDescription as Inclusion

from aim_teleop_ros.errors import TeleopError, expected

BOOLEAN = ("true", "false")
_READ_BY_LAUNCH = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "sigkill_timeout",
    "sigterm_timeout",
)


class Argument(NamedTuple):
    name: str
    description: str
    default: str = ""
    choices: tuple[str, ...] = ()


NAMESPACE = Argument(
    "namespace",
    "A namespace for every topic but /tf and /tf_static, which also prefixes the frames",
)


def declare(arguments: Sequence[Argument]) -> GroupAction:
    """Declare `arguments` for `--show-args`, in a group so that a default never looks like a given value."""
    actions = []
    for name, description, default, choices in arguments:
        description += f" ({', '.join(choices)})" if choices else ""
        actions.append(DeclareLaunchArgument(name, default_value=default, description=description))
    return GroupAction(actions)


def with_defaults(arguments: Sequence[Argument], given: Mapping[str, str]) -> dict[str, str]:
    return {each.name: given.get(each.name, each.default) for each in arguments}


def read_given(context: LaunchContext, file: str, arguments: Sequence[Argument]) -> dict[str, str]:
    """Return the values that the command line or a parent gave to the launch file `file`.

    An empty value counts as not given, so that a parent can pass on an optional argument. The namespace
    includes any that a parent has pushed.
    """
    if _was_launched_directly(context, file):  # A parent may have arguments of its own.
        names = [each.name for each in arguments]
        for name in (word.partition(":=")[0] for word in context.argv if ":=" in word):
            if name not in (*names, *_READ_BY_LAUNCH):
                raise TeleopError(f"{name} is not a launch argument; {expected(name, names)}")
    values = context.launch_configurations
    given = {a.name: _checked(a, values[a.name]) for a in arguments if values.get(a.name, "") != ""}
    pushed = values.get("ros_namespace") or ""
    return given | {"namespace": f"{pushed}/{given.get('namespace', '')}".strip("/")}


def _was_launched_directly(context: LaunchContext, file: str) -> bool:
    """Return whether `file` is the one that was named to `ros2 launch`, and not an included one."""
    event = context.locals.event
    return isinstance(event, Inclusion) and any(
        isinstance(each, IncludeLaunchDescription)
        and os.path.abspath(each.launch_description_source.location) == os.path.abspath(file)
        for each in event.launch_description.entities
    )


def _checked(argument: Argument, value: str) -> str:
    if argument.choices and value != argument.default:
        if argument.choices[:2] == BOOLEAN:
            value = {"1": "true", "0": "false"}.get(value, value)
        if value.lower() not in argument.choices:
            choices = ", ".join(argument.choices)
            raise TeleopError(f"{argument.name}:={value} is not valid; expected one of {choices}")
        return value.lower()
    if argument is NAMESPACE:
        if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", value, re.ASCII):
            raise TeleopError(f"namespace:={value} is not valid; expected a name such as cell_1")
        return value.strip("/")
    return value
