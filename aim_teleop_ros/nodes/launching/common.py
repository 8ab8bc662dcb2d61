"""What the launch files share: checked arguments, and processes that end together."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessStart
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.nodes.process import LAUNCH_PID
from aim_teleop_ros.resources import dds_defaults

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
    return LaunchDescription(
        [
            *declarations,
            RegisterEventHandler(OnProcessStart(on_start=_end_latecomer)),
            OpaqueFunction(function=checked_setup),
        ]
    )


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


def when_it_ends(name: str, essential: bool) -> Callable[[Any, LaunchContext], list[Any]]:
    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        code = event.returncode
        if context.is_shutdown or code == 0:
            return [Shutdown()] if essential and not context.is_shutdown else []
        how = f"exit code {code}" if code > 0 else f"signal {-code}"
        if essential:
            raise TeleopError(f"{name} died ({how}), so everything is stopped; see above")
        return [LogInfo(msg=f"{name} died ({how}); the rest goes on without it")]

    return on_exit


@functools.cache
def _env_can_block() -> bool:
    return (
        subprocess.run(["env", "--block-signal=INT", "true"], capture_output=True).returncode == 0
    )


def _end_latecomer(event: Any, context: LaunchContext) -> None:
    """Launch never signals a process that was still being spawned when Ctrl-C came."""
    if context.is_shutdown:
        with contextlib.suppress(ProcessLookupError):
            os.kill(event.pid, signal.SIGINT)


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
    if package == "aim_teleop":
        # Until `start` has its handlers in place, Ctrl-C would give a traceback.
        options["prefix"] = "env --block-signal=INT" if _env_can_block() else None
    elif shutil.which("setpriv"):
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
        additional_env={LAUNCH_PID: str(os.getpid()), "PYTHONUNBUFFERED": "1", **dds_defaults()},
        exec_name=executable,
        on_exit=when_it_ends(executable, essential),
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
