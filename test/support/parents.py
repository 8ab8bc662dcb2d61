"""A user's launch files, in each of launch's languages, that include one of ours."""

import json
from xml.sax.saxutils import quoteattr


def _python(file, arguments):
    return f"""
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    path = PathJoinSubstitution([FindPackageShare("aim_teleop"), "launch", {file!r}])
    return LaunchDescription([IncludeLaunchDescription(path, launch_arguments={arguments}.items())])
"""


def _yaml(file, arguments):
    given = [{"name": name, "value": value} for name, value in arguments.items()]
    path = f"$(find-pkg-share aim_teleop)/launch/{file}"
    return json.dumps({"launch": [{"include": {"file": path, "arg": given}}]})


def xml_include(file, arguments):
    given = "".join(f'<arg name="{n}" value={quoteattr(str(v))}/>' for n, v in arguments.items())
    return f'<include file="$(find-pkg-share aim_teleop)/launch/{file}">{given}</include>'


def xml_parent(folder, *elements):
    path = folder / "parent.launch.xml"
    path.write_text(f"<launch>{''.join(elements)}</launch>")
    return path


def parent(folder, language, file, arguments):
    """The path of a new launch file in `language` (py, xml or yaml) that includes `file`."""
    if language == "xml":
        return xml_parent(folder, xml_include(file, arguments))
    path = folder / f"parent.launch.{language}"
    write = {"py": _python, "yaml": _yaml}[language]
    path.write_text(write(file, {name: str(value) for name, value in arguments.items()}))
    return path
