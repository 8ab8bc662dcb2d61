"""`ros2 launch` for the provisioned runtime, whose ros2cli lacks the verb."""

import argparse
import os
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import (
    AnyLaunchDescriptionSource,
    get_launch_description_from_any_launch_file,
)
from ros2cli.command import CommandExtension

from aim_teleop_ros.errors import TeleopError, expected


class LaunchCommand(CommandExtension):
    """Run a launch file."""

    def add_arguments(self, parser: argparse.ArgumentParser, cli_name: str) -> None:
        parser.add_argument("package", help="a package, or the path of a launch file")
        parser.add_argument("rest", nargs="*", metavar="FILE name:=value")
        parser.add_argument("-s", "--show-args", "--show-arguments", action="store_true")
        parser.add_argument("-d", "--debug", action="store_true")
        parser.add_argument("-n", "--noninteractive", action="store_true")

    def main(self, *, parser: argparse.ArgumentParser, args: argparse.Namespace) -> Any:
        try:
            path, arguments = _find(args.package, args.rest)
        except TeleopError as error:
            return f"error: {error}"
        if args.show_args:
            for each in get_launch_description_from_any_launch_file(path).get_launch_arguments():
                default = "".join(part.describe() for part in each.default_value or [])
                print(f"{each.name} (default: {default})\n    {each.description}")
            return 0
        pairs = [tuple(argument.split(":=", 1)) for argument in arguments]
        source = AnyLaunchDescriptionSource(path)
        # Not interactive: launch passes Ctrl-C on even if it alone was signalled.
        service = LaunchService(argv=arguments, noninteractive=True, debug=args.debug)
        service.include_launch_description(
            LaunchDescription([IncludeLaunchDescription(source, launch_arguments=pairs)])
        )
        return service.run()


def _search(package: str, share: Path, name: str) -> Path:
    """Find the launch file `name` under `share`. Like the stock verb, this follows no linked folders."""
    files = [Path(folder, each) for folder, _, names in os.walk(share) for each in names]
    found = [file for file in files if file.name == name]
    if not found:
        names = sorted(f.name for f in files if f.stem.endswith("launch"))
        raise TeleopError(f"{package} has no launch file {name!r}; {expected(name, names)}")
    if len(found) > 1:
        paths = ", ".join(sorted(map(str, found)))
        raise TeleopError(f"{package} has more than one {name}; give the path of one: {paths}")
    return found[0]


def _find(package: str, rest: list[str]) -> tuple[str, list[str]]:
    if Path(package).is_file():
        path = Path(package)
    else:
        try:
            share = Path(get_package_share_directory(package))
        except (PackageNotFoundError, ValueError):
            raise TeleopError(f"{package} is neither a package nor a file") from None
        name, *rest = rest or [""]
        path = _search(package, share, name)
    for argument in rest:
        if ":=" not in argument.strip(":="):
            raise TeleopError(f"malformed launch argument {argument!r}; expected name:=value")
    return str(path), rest
