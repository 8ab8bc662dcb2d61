"""Builds an install prefix of symbolic links, through which ROS 2 finds this checkout."""

import shutil
from pathlib import Path

from aim_teleop_ros.resources import MODULE, SHARE
from aim_teleop_ros.runtime import cache

_ROS2 = """#!/usr/bin/env python3
try:
    from ros2cli.cli import main

    raise SystemExit(main())
except KeyboardInterrupt:
    raise SystemExit(130) from None
"""
_LAUNCH_TEST = """#!/usr/bin/env python3
from launch_testing.launch_test import main

raise SystemExit(main())
"""
_LAUNCH_VERB = "[ros2cli.command]\nlaunch = aim_teleop_ros.ros.launch.verb:LaunchCommand\n"


def overlay(messages: Path, sourced: bool) -> Path:
    """Return a prefix that joins this checkout with the `messages` prefix."""
    scripts = sorted(path for path in (SHARE / "scripts").iterdir() if path.is_file())
    shared = _shared_files(messages)
    key = cache.entry("overlay", str(MODULE), str(messages), Path(__file__), *scripts, *shared)

    def build(prefix: Path) -> None:
        _link(prefix / "python" / MODULE.name, MODULE)
        for name, file in shared.items():
            _link(prefix / "share/aim_teleop" / name, file)
        shutil.copytree(messages / "share/ament_index", prefix / "share/ament_index")
        # C++ programs, such as `ros2 bag`, load type support from the package's own prefix.
        for library in messages.glob("lib/*.so"):
            _link(prefix / "lib" / library.name, library)
        # The scripts are copied, because a wheel does not keep the executable bit.
        for script in scripts:
            _write(prefix / "lib/aim_teleop" / script.name, script.read_text(), 0o755)
        _link(prefix / "bin/aim-teleop", prefix / "lib/aim_teleop/aim-teleop")
        # A stock launch_test runs under the system's Python, which lacks our libraries.
        _write(prefix / "bin/launch_test", _LAUNCH_TEST, 0o755)
        if not sourced:
            _write(prefix / "bin/ros2", _ROS2, 0o755)
            plugin = prefix / "python/aim_teleop_launch-0.dist-info"
            _write(plugin / "METADATA", "Name: aim_teleop_launch\nVersion: 0\n")
            _write(plugin / "entry_points.txt", _LAUNCH_VERB)

    return cache.build_once(key, build)


def _shared_files(messages: Path) -> dict[str, Path]:
    """Map each path in the share folder to its file. `ros2 launch` skips linked folders."""
    generated = messages / "share/aim_teleop"
    folders = (SHARE / "config", SHARE / "launch", generated / "msg", generated / "srv")
    return {name: SHARE / name for name in ("package.xml", "config.json")} | {
        str(file.relative_to(folder.parent)): file
        for folder in folders
        for file in sorted(folder.rglob("[!.]*"))
        if file.parent.name != "__pycache__" and (file.is_file() or file.is_symlink())
    }


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
