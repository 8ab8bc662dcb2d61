"""Reads a ROS 2 parameter file into the one set of values that all our nodes share."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import NODES, Parameters

# ROS gives every node these, so `ros2 param dump` writes them too.
_ROS_OWN = ("start_type_description_service", "qos_overrides")

_Section = tuple[PurePosixPath, dict[str, Any]]  # a node's full name, and its parameters


def read_parameter_file(path: str | Path, namespace: str = "") -> dict[str, Any]:
    """Return the checked values that the file at `path` gives to our nodes in `namespace`.

    Raises TeleopError if a value is invalid, or if two nodes are given different values.
    """
    values: dict[str, Any] = {}
    first_given: dict[str, tuple[PurePosixPath, Any]] = {}  # by parameter name
    for node, section in _our_sections(path, namespace):
        for name, value in _checked(section, path).items() if node.name in NODES else ():
            other, its_value = first_given.setdefault(name, (node, value))
            if value != its_value:
                raise TeleopError(
                    f"{path}: {name} is {its_value} for {other} but {value} for {node}; the nodes "
                    "share it, so give each the same"
                )
        values |= section
    return _checked(values, path)


def _checked(given: dict[str, Any], path: str | Path) -> dict[str, Any]:
    values = {name: value for name, value in given.items() if not str(name).startswith(_ROS_OWN)}
    extra = {"use_sim_time": values.pop("use_sim_time")} if "use_sim_time" in values else {}
    checked = Parameters().changed(values, str(path))
    return {name: getattr(checked, name) for name in values} | extra


def _our_sections(path: str | Path, namespace: str) -> list[_Section]:
    sections = _sections(files.read_data(path), PurePosixPath("/"))
    ours = [(node, values) for node, values in sections if node.name in (*NODES, "*", "**")]
    if not ours:
        raise TeleopError(
            f"{path}: no parameters for this package; put them under `ros__parameters:`, "
            f"below `/**:` or one of {', '.join(NODES)}"
        )
    own = PurePosixPath("/", namespace)
    if not any(node.parent == own and str(node) != "/**" for node, _ in ours):
        return ours  # The file describes one stack, so it applies in any namespace.
    kept = (own, PurePosixPath("/"))
    return [each for each in ours if each[0].parent in kept or "*" in str(each[0].parent)]


def _sections(data: Any, node: PurePosixPath) -> Iterator[_Section]:
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield node, value
        else:
            yield from _sections(value, node / str(key).lstrip("/"))
