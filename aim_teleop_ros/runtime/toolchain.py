"""Finding what the machine must supply: Python 3.12, a compiler, and the tests' programs."""

from __future__ import annotations

import base64
import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.runtime import cache

_TEST_PROGRAMS = {
    "mosquitto": ("mosquitto",),
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "npm": ("npm",),
}
_IWER = (
    "iwer@2.5.0",
    "grq7iMyWo4s2DYnATKLPPoAByhcNuwLjMHHOILrFU9q8EGHIEzHyUuq1mz+9Xqy6+xrYPn3Ho8Z9eymZCE+D6w==",
)
_PROBE = """
import ensurepip, os, sys, sysconfig
assert sys.version_info[:2] == (3, 12)
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")
print(sys._base_executable)
"""


def _candidates() -> Iterator[Path]:
    for folder in os.get_exec_path():
        yield Path(folder, "python3.12")
    yield Path(sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob("versions/3.12*/bin/python3.12"), reverse=True)
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python")
    yield from sorted(uv.glob("cpython-3.12*/bin/python3.12"), reverse=True)


def find_python() -> str:
    """A Python 3.12 with venv and headers. Each candidate is run, as a pyenv shim may fail."""
    for candidate in _candidates():
        if os.access(candidate, os.X_OK):
            probe = subprocess.run([candidate, "-I", "-c", _PROBE], capture_output=True, text=True)
            if probe.returncode == 0:
                return probe.stdout.strip()
    raise TeleopError(
        "ROS 2 Jazzy needs Python 3.12 with venv and headers, and none was found; run "
        "`sudo apt install python3.12-venv python3.12-dev` or `uv python install 3.12`"
    )


def require_compiler() -> None:
    if not any(shutil.which(name) for name in (os.environ.get("CXX", "c++"), "g++", "clang++")):
        raise TeleopError("building the messages needs a C++ compiler; run `sudo apt install g++`")


def require_colcon() -> None:
    if not shutil.which("colcon"):
        raise TeleopError(
            "building the messages for the sourced ROS 2 needs colcon; run "
            "`sudo apt install python3-colcon-common-extensions`"
        )


def find_test_program(package: str) -> str | None:
    """The path of the program from Debian's `package`, or of one that can stand in for it."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    found = (shutil.which(name, path=path) for name in _TEST_PROGRAMS[package])
    return next(filter(None, found), None)


def install_test_programs() -> None:
    missing = [package for package in _TEST_PROGRAMS if not find_test_program(package)]
    _install(missing + _missing_renderer(), "the tests", "Some tests will skip")


def install_renderer() -> None:
    _install(_missing_renderer(), "the cameras", "With no GPU, cameras will not work")


def _missing_renderer() -> list[str]:
    return [] if ctypes.util.find_library("OSMesa") else ["libosmesa6"]


def _install(missing: list[str], purpose: str, otherwise: str) -> None:
    """Debian's packages, where that needs no password; or else say how."""
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    may_install = shutil.which("apt-get") and (
        not sudo
        or (
            shutil.which("sudo")
            and not subprocess.run([*sudo, "true"], capture_output=True).returncode
        )
    )
    if not may_install:
        cache.say(f"{otherwise} until you run: sudo apt install {' '.join(missing)}")
        return
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y"]
    cache.run_step("Updating the package lists", [*apt, "update"], os.environ)
    cache.run_step(
        f"Installing {', '.join(missing)} for {purpose}",
        [*apt, "install", "--no-install-recommends", *missing],
        os.environ,
    )


def xr_emulator() -> Path:
    """Where the tests find iwer, Meta's emulator of a WebXR headset, once it is installed."""
    return cache.entry("iwer", *_IWER) / "iwer.js"


def install_xr_emulator() -> None:
    """From npm's registry, or else say how. The package's one bundle is taken, and nothing is run."""

    def build(folder: Path) -> None:
        name, integrity = _IWER
        cache.run_step(f"Fetching {name} for the tests", ["npm", "pack", name], os.environ, folder)
        archive = next(folder.glob("*.tgz"))
        if base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() != integrity:
            raise TeleopError(
                f"npm's {name} is not the package that was locked; check its registry"
            )
        with tarfile.open(archive) as files:
            bundle = files.extractfile("package/build/iwer.min.js")
            xr_emulator().write_bytes(bundle.read() if bundle else b"")

    if find_test_program("npm"):
        cache.build_once(xr_emulator().parent, build)
