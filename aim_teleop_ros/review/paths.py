"""Finds and reviews the bags and Python files at the given paths."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from aim_teleop_ros.bags.layout import ROS1_HINT, is_bag, is_ros1_bag
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.review.findings import Report
from aim_teleop_ros.review.source.file import review_source
from aim_teleop_ros.robot.urdf import Urdf

_NOT_ONES_OWN = {"__pycache__", "node_modules", "site-packages"}
_NOT_ONES_OWN_IF_HOLDING = {"COLCON_IGNORE", "pyvenv.cfg"}


def review_paths(
    paths: Sequence[Path],
    *,
    angles: str = "ros",
    urdf: Urdf | None = None,
    charts: bool = False,
    progress: Callable[[str, float], None] = lambda name, share: None,
) -> Report:
    """Review everything at `paths`. `progress` is called with a bag's name and the fraction read."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not (inside := list(_reviewable(path))):
            raise TeleopError(f"{path}: holds no Python file and no bag; check the path")
        for each in inside:
            found.setdefault(each.resolve(), each)
    report = Report()
    if old := [path for path in found.values() if is_ros1_bag(path)]:
        others = f" and {len(old) - 1} more" * (len(old) > 1)
        report.notes.append(f"{old[0]}{others}: not reviewed; {ROS1_HINT}")
    for path in found.values():
        if path in old:
            continue
        if is_bag(path):
            from aim_teleop_ros.review.bag.reviewing import review_bag

            review_bag(path, urdf, charts, progress, report)
        else:
            review_source(path, angles, report)
    if not report.files and not report.bags:
        raise TeleopError(report.notes[0])
    report.findings.sort(key=lambda each: (each.path, each.line or 0, each.time or 0.0))
    return report


def _reviewable(path: Path) -> Iterator[Path]:
    if not os.path.exists(path):
        raise TeleopError(f"{path}: no such file or folder; check the path")
    if path.name == "metadata.yaml" and is_bag(path.parent):
        yield path.parent
    elif not path.is_dir():
        if not (is_bag(path) or _is_python(path)):
            old = f"; {ROS1_HINT}" * is_ros1_bag(path)
            raise TeleopError(f"{path}: expected a Python file, a ROS 2 bag or a folder{old}")
        yield path
    for name, folders, files in os.walk(path):
        folder = Path(name)
        if folder != path and _NOT_ONES_OWN_IF_HOLDING.intersection(files):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_ONES_OWN)
        if whole := is_bag(folder):
            yield folder
        for file in (folder / each for each in sorted(files)):
            if _is_python(file) or is_ros1_bag(file) or (not whole and is_bag(file)):
                yield file


def _is_python(path: Path) -> bool:
    if path.suffix or not path.is_file():
        return path.suffix == ".py"
    try:
        with open(path, "rb") as file:
            first = file.readline(100)
    except OSError:
        return False
    return first.startswith(b"#!") and b"python" in first
