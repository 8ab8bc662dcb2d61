"""Finds the Python that ROS 2 needs, or installs one from conda-forge."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.runtime import cache, packages

JAZZY_VERSION = "3.12"
_PROBE = """
import os, sys, sysconfig, venv
assert sysconfig.get_python_version() == sys.argv[1]
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")
print(sys._base_executable)
"""
_RATTLER = """
import asyncio, os, sys, rattler
async def main(prefix):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [sys.argv[2]], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)
    os._exit(0)  # The library's threads can crash a normal exit.
asyncio.run(main(sys.argv[1]))
"""


def _candidates(version: str) -> Iterator[Path]:
    for folder in os.get_exec_path():
        yield Path(folder, f"python{version}")
    yield Path(sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob(f"versions/{version}*/bin/python{version}"), reverse=True)
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python")
    yield from sorted(uv.glob(f"cpython-{version}*/bin/python{version}"), reverse=True)


def find_python(version: str) -> str | None:
    """Return the path of an installed Python `version` that has its C headers, or None."""
    for candidate in _candidates(version):
        if os.access(candidate, os.X_OK):  # Each one is run, because a pyenv shim may fail.
            command = [str(candidate), "-I", "-c", _PROBE, version]
            probe = subprocess.run(command, capture_output=True, text=True)
            if probe.returncode == 0:
                return probe.stdout.strip()
    return None


def python_for_sourced_ros(version: str) -> str:
    """Return the machine's Python `version`. A downloaded one would lack ROS 2's own packages."""
    if python := find_python(version):
        return python
    raise TeleopError(
        f"the sourced ROS 2 needs Python {version} with its headers, and none was found; run "
        f"`sudo apt install python{version}-venv python{version}-dev`"
    )


def python_for_jazzy() -> str:
    """Return a Python 3.12, first installing conda-forge's in the cache if the machine has none."""
    return find_python(JAZZY_VERSION) or downloaded_python()


def downloaded_python() -> str:
    """Return conda-forge's Python 3.12, which is installed in the cache on first use."""
    folder = cache.build_once(cache.entry("cpython", JAZZY_VERSION), _download)
    return str(folder / "env/bin/python3")


def _download(folder: Path) -> None:
    """Use the user's conda client, which knows their mirrors, or else the rattler library."""
    prefix, wanted = folder / "env", f"python={JAZZY_VERSION}"
    env = packages.plain_environment()
    command: list[str | Path]
    if client := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
        command = [client, "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge"]
    else:
        env["PYTHONPATH"] = str(packages.bootstrap("conda", "Installing a conda client"))
        env["RATTLER_CACHE_DIR"] = str(folder / "downloads")
        command = [sys.executable, "-c", _RATTLER, prefix]
    cache.run_step(f"Installing Python {JAZZY_VERSION} from conda-forge", [*command, wanted], env)
