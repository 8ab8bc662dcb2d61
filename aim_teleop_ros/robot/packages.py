"""Finds a ROS package's folder, whether or not the package has been built and sourced."""

import itertools
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

ADVICE = "source its workspace, put it beside the robot's package, or add it to ROS_PACKAGE_PATH"
_LEVELS_UP, _LEVELS_DOWN, _MOST_FOLDERS = 3, 4, 5000


def _declared_name(folder: Path) -> str | None:
    try:
        text = (folder / "package.xml").read_text(errors="replace")
    except OSError:
        return None
    found = re.search(r"<name>\s*(\S+?)\s*</name>", text)
    return found[1] if found else folder.name


def _folders_in(top: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield the folders under `top`, breadth first, with their package names. Packages do not nest."""
    pending = deque([(top, 0)])
    while pending:
        folder, depth = pending.popleft()
        name = _declared_name(folder)
        yield folder, name
        if name is None and depth < _LEVELS_DOWN:
            try:
                inside = sorted(each.name for each in os.scandir(folder) if each.is_dir())
            except OSError:
                continue
            skipped = ("build", "log")  # colcon's output, with folders named after packages
            inside = [each for each in inside if each[0] != "." and each not in skipped]
            pending.extend((folder / each, depth + 1) for each in inside)


def _is_a_project(folder: Path) -> bool:
    """Return False for the root, the home folder and shared folders such as /tmp."""
    return folder not in (folder.parent, Path.home()) and not folder.stat().st_mode & stat.S_ISVTX


class Packages:
    """Finds the packages that the robot description in `file` refers to."""

    def __init__(self, file: Path) -> None:
        self._above = {folder: _declared_name(folder) for folder in file.resolve().parents}
        self._found: dict[str, Path | None] = {}
        self._searched: dict[Path, dict[str, Path]] = {}

    def find(self, name: str) -> Path | None:
        """Return the package's folder or None. It tries the file's package, ROS, then nearby folders."""
        if name not in self._found:
            self._found[name] = next(self._candidates(name), None)
        return self._found[name]

    def _candidates(self, name: str) -> Iterator[Path]:
        yield from (folder for folder, declared in self._above.items() if declared == name)
        for prefix in _paths_in("AMENT_PREFIX_PATH"):
            if (prefix / "share/ament_index/resource_index/packages" / name).is_file():
                yield prefix / "share" / name
        yield from self._under(_paths_in("ROS_PACKAGE_PATH"), name)
        yield from (folder for folder in self._above if folder.name == name)
        yield from self._under(self._surroundings, name)

    @cached_property
    def _surroundings(self) -> list[Path]:
        own = next((i for i, declared in enumerate(self._above.values()) if declared), 0)
        folders = list(self._above)[: own + _LEVELS_UP + 1]
        return list(itertools.takewhile(_is_a_project, folders))

    def _under(self, tops: list[Path], name: str) -> Iterator[Path]:
        for top in tops:
            if top not in self._searched:
                folders = list(itertools.islice(_folders_in(top), _MOST_FOLDERS))[::-1]
                declared = {package: folder for folder, package in folders if package}
                self._searched[top] = {folder.name: folder for folder, _ in folders} | declared
            if name in self._searched[top]:
                yield self._searched[top][name]


def _paths_in(variable: str) -> list[Path]:
    return [Path(each).absolute() for each in os.environ.get(variable, "").split(":") if each]
