"""The entry point of the launch files. It imports only ROS 2 until it has found our libraries."""

import importlib
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import LogInfo, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessStart

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CHOSEN_RANGE, DISCOVERY_RANGE, dds_defaults
from aim_teleop_ros.ros.launch.arguments import Argument, declare, read_given
from aim_teleop_ros.ros.launch.processes import end_latecomer, keep_exit_codes
from aim_teleop_ros.runtime import libraries


def describe(file: str, name: str) -> LaunchDescription:
    """Return the description of the launch file `file`, built by the module `name` in this folder.

    That module has `ARGUMENTS`, and `launch_actions`, which turns the given arguments into actions.
    """
    try:
        libraries.borrow()
        with libraries.explained():
            # This import reports too old an rclpy once, before every node fails on it.
            importlib.import_module("aim_teleop_ros.ros.middleware.rclpy_internals")
            module = importlib.import_module(f"{__package__}.{name}")
    except TeleopError as error:
        return _refusal(error)

    keep_exit_codes()

    def start(context: LaunchContext) -> list[Any]:
        with libraries.explained():
            actions = module.launch_actions(read_given(context, file, module.ARGUMENTS))
        return [*_discovery_notice(), *actions]

    on_start = RegisterEventHandler(OnProcessStart(on_start=end_latecomer))
    return LaunchDescription([declare(module.ARGUMENTS), on_start, OpaqueFunction(function=start)])


def _discovery_notice() -> list[LogInfo]:
    if dds_defaults().get(DISCOVERY_RANGE) != "LOCALHOST":
        return []
    notice = (
        "these nodes discover only this machine, as any node that finds them can drive the robot; "
        f"to reach another, export ROS_STATIC_PEERS=ADDRESS, or {CHOSEN_RANGE}=SUBNET"
    )
    return [LogInfo(msg=notice)]


def _refusal(error: TeleopError) -> LaunchDescription:
    """Return a description that raises `error` later. An error during loading is buried by launch."""

    def refuse(_: LaunchContext) -> None:
        raise error

    for_show_args = declare([Argument("error", str(error))])
    return LaunchDescription([for_show_args, OpaqueFunction(function=refuse)])
