"""The stand-in's `ros2 launch`. It shares no code with ours, and is as strict as ros2launch's."""

import os
import sys

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from ros2cli.command import CommandExtension


class Launch(CommandExtension):
    """Run a launch file."""

    def add_arguments(self, parser, cli_name):
        parser.add_argument("words", nargs="+")

    def main(self, *, parser, args):
        path, *words = args.words
        if not os.path.isfile(path):
            name, share = words.pop(0), get_package_share_directory(path)
            found = [f"{folder}/{name}" for folder, _, names in os.walk(share) if name in names]
            if len(found) != 1:
                return f"{name} is in {share} {len(found)} times"
            path = found[0]
        pairs = [word.partition(":=")[::2] for word in words]
        if not all(name and value for name, value in pairs):
            return f"not all of {words} are name:=value"
        service = LaunchService(argv=words, noninteractive=not sys.stdin.isatty())
        file = IncludeLaunchDescription(AnyLaunchDescriptionSource(path), launch_arguments=pairs)
        service.include_launch_description(LaunchDescription([file]))
        return service.run()
