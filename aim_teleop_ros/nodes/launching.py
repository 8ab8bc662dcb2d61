"""What the launch files share: checked arguments, and processes that end together."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.nodes.process import LAUNCH_PID

BOOLEAN = ("true", "false")


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    default: str
    description: str
    choices: tuple[str, ...] = ()


NAMESPACE = Argument(
    "namespace", "", "moves every topic but /tf and /tf_static, and prefixes frames"
)


def describe(
    file: str, arguments: Sequence[Argument], setup: Callable[[dict[str, str]], list[Any]]
) -> LaunchDescription:
    """The description of the launch file `file`. `setup` turns checked values into actions."""

    def checked_setup(context: LaunchContext) -> list[Any]:
        # A launch file that includes ours may have arguments of its own.
        if any(Path(word).name == Path(file).name for word in sys.argv):
            names = [argument.name for argument in arguments]
            for name in (word.partition(":=")[0] for word in context.argv):
                if name not in names:
                    raise TeleopError(f"{name} is not a launch argument; {expected(name, names)}")
        values = context.launch_configurations
        return setup({each.name: _checked(each, values[each.name]) for each in arguments})

    declarations = [
        DeclareLaunchArgument(
            each.name,
            default_value=each.default,
            description=each.description
            + (f" ({', '.join(each.choices)})" if each.choices else ""),
        )
        for each in arguments
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=checked_setup)])


def _checked(argument: Argument, value: str) -> str:
    if argument.choices and value != argument.default:
        if argument.choices == BOOLEAN:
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


def process(
    executable: str,
    namespace: str,
    parameters: Mapping[str, Any],
    *,
    essential: bool = True,
    package: str = "aim_teleop",
    **options: Any,
) -> Node:
    """A node's process. If an `essential` one dies the launch ends; otherwise the rest go on."""

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if context.is_shutdown or event.returncode == 0:
            return [Shutdown()] if essential and not context.is_shutdown else []
        how = (
            f"exit code {event.returncode}"
            if event.returncode > 0
            else f"signal {-event.returncode}"
        )
        if essential:
            raise TeleopError(f"{executable} died ({how}), so everything is stopped; see above")
        return [LogInfo(msg=f"{executable} died ({how}); the rest goes on without it")]

    if package != "aim_teleop" and shutil.which("setpriv"):
        options["prefix"] = "setpriv --pdeathsig TERM"  # Ours do this themselves.
    # Launch would otherwise read each text as YAML.
    typed = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
    }
    return Node(
        package=package,
        executable=executable,
        namespace=namespace or None,
        parameters=[typed] if typed else None,
        output="screen",
        additional_env={LAUNCH_PID: str(os.getpid()), "PYTHONUNBUFFERED": "1"},
        on_exit=on_exit,
        **options,
    )


def is_installed(package: str, executable: str) -> bool:
    try:
        return Path(get_package_prefix(package), "lib", package, executable).exists()
    except PackageNotFoundError:
        return False


def state_publisher(
    description: str, namespace: str, use_sim_time: bool = False, **options: Any
) -> Node:
    """Publishes the URDF text `description`, and tf from `joint_states`."""
    parameters = {
        "robot_description": description,
        "frame_prefix": os.path.join(namespace, ""),
        "use_sim_time": use_sim_time,
    }
    stock = "robot_state_publisher"
    if is_installed(stock, stock):
        return process(stock, namespace, parameters, package=stock, **options)
    return process("tf_publisher", namespace, parameters, **options)
