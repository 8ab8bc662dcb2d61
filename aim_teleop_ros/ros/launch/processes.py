"""Starting the launch files' processes so that they end together."""

import asyncio
import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
from asyncio.base_subprocess import BaseSubprocessTransport
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_prefix
from launch import LaunchContext, Substitution
from launch.actions import LogInfo, OpaqueCoroutine, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import dds_defaults
from aim_teleop_ros.ros.process import LAUNCH_PID

# robot_state_publisher skips a state that comes sooner than this allows, so that it may give only
# half of this rate. Its default is 20 Hz, and our own node gives 30.
_TF_FREQUENCY = 60.0  # Hz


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
    trial = subprocess.run(["env", "--block-signal=INT", "true"], capture_output=True)
    return trial.returncode == 0


def end_latecomer(event: Any, context: LaunchContext) -> None:
    """Interrupt a process that started after Ctrl-C, which launch would never signal."""
    if context.is_shutdown:
        with contextlib.suppress(ProcessLookupError):
            os.kill(event.pid, signal.SIGINT)


def keep_exit_codes() -> None:
    """Stop asyncio from reporting 255 for a process that ends just before launch signals it.

    Ctrl-C reaches a node from the terminal and again from launch. Python 3.12's asyncio signals by
    `Popen.send_signal`, which reaps a child that has ended, and so takes its exit code from launch.
    """

    def send_signal(transport: Any, number: int) -> None:
        if transport.get_returncode() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(transport.get_pid(), number)

    BaseSubprocessTransport.send_signal = send_signal  # type: ignore[assignment]


class _Prefix(Substitution):
    """Our command prefix, unless the user's `--launch-prefix` applies to that executable."""

    def __init__(self, executable: str, words: str) -> None:
        self._executable, self._words = executable, words

    def perform(self, context: LaunchContext) -> str:
        values = context.launch_configurations
        chosen = re.match(values.get("launch-prefix-filter", ""), self._executable)
        return (chosen and values.get("launch-prefix")) or self._words


def process(
    executable: str,
    namespace: str,
    parameters: Mapping[str, Any],
    *,
    essential: bool = True,
    package: str = "aim_teleop",
    **options: Any,
) -> Node:
    """Return the action that starts a node. If an `essential` node dies, the whole launch ends.

    `namespace` must include any namespace that a parent launch file has pushed.
    """
    if package == "aim_teleop":
        # Until `start` has its handlers in place, Ctrl-C would give a traceback.
        prefix = "env --block-signal=INT" if _env_can_block() else ""
    else:  # Ours end with the launch by themselves.
        prefix = "setpriv --pdeathsig TERM" if shutil.which("setpriv") else ""
    # Launch would otherwise read each text as YAML.
    typed = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
    }
    return Node(
        package=package,
        executable=executable,
        namespace=f"/{namespace}",
        prefix=_Prefix(executable, prefix),
        parameters=[typed] if typed else None,
        output="screen",
        additional_env={LAUNCH_PID: str(os.getpid()), "PYTHONUNBUFFERED": "1", **dds_defaults()},
        exec_name=executable,
        on_exit=when_it_ends(executable, essential),
        **options,
    )


def warnings(find: Callable[[], Iterable[str]]) -> list[Any]:
    """Return actions that log the lines from `find`. It runs on a thread, so it may be slow."""

    async def log(*_: object) -> None:
        for line in await asyncio.to_thread(find):
            get_logger("aim_teleop").warning(line)

    return [OpaqueCoroutine(coroutine=log)]


def is_installed(package: str, executable: str) -> bool:
    try:
        return Path(get_package_prefix(package), "lib", package, executable).exists()
    except PackageNotFoundError:
        return False


def state_publisher(
    description: str, namespace: str, use_sim_time: bool = False, **options: Any
) -> Node:
    """Return a node that publishes the URDF text `description`, and tf from `joint_states`."""
    parameters = {
        "robot_description": description,
        "frame_prefix": os.path.join(namespace, ""),
        "use_sim_time": use_sim_time,
    }
    stock = "robot_state_publisher"
    if is_installed(stock, stock):
        parameters["publish_frequency"] = _TF_FREQUENCY
        return process(stock, namespace, parameters, package=stock, **options)
    return process("tf_publisher", namespace, parameters, **options)
