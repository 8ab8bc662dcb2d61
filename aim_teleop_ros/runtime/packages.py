"""Python environments, installed from the locks."""

from __future__ import annotations

import os
from pathlib import Path

from aim_teleop_ros.runtime import cache, toolchain

LOCKS = Path(__file__).parent / "locks"
SITE_PACKAGES = "lib/python3.12/site-packages"
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")


def lock(name: str) -> Path:
    return LOCKS / f"{name}.txt"


def plain_environment() -> dict[str, str]:
    """The user's environment, less the paths that would make pip think a package is installed."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def create(folder: Path, system_packages: bool = False) -> None:
    options = ["--system-site-packages"] if system_packages else []
    command: list[str | Path] = [toolchain.find_python(), "-m", "venv", *options, folder]
    cache.run_step("Creating a Python 3.12 environment", command, plain_environment())


def install(folder: Path, name: str, title: str) -> None:
    """Install the lock `name` into the environment at `folder`."""
    pip: list[str | Path] = [folder / "bin/python", "-m", "pip", "install"]
    options = ["--no-deps", "--require-hashes", "--disable-pip-version-check"]
    cache.run_step(title, [*pip, *options, "-r", lock(name)], plain_environment())
