"""Checks what the machine must supply: a platform, a compiler, and the tests' programs."""

import base64
import ctypes.util
import hashlib
import os
import platform
import shutil
import subprocess
import tarfile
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
_OLDEST_GLIBC = (2, 35)  # which NVIDIA's ROS 2 wheel needs


def require_platform(has_own_ros: bool) -> None:
    """Raise TeleopError unless the user has sourced a ROS 2, or ours can be installed here."""
    library, version = platform.libc_ver()
    is_recent = library == "glibc" and tuple(map(int, version.split(".")[:2])) >= _OLDEST_GLIBC
    if not has_own_ros and not (platform.machine() == "x86_64" and is_recent):
        raise TeleopError(
            "ROS 2 can be installed for you only on x86_64 with glibc 2.35 or later, and this is "
            f"{platform.machine()} with {library or 'another C library'} {version}".strip()
            + "; install ROS 2 Jazzy or later and source it"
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
    """Return the path of the program in Debian's `package` or of an equivalent, or None."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    found = (shutil.which(name, path=path) for name in _TEST_PROGRAMS[package])
    return next(filter(None, found), None)


def install_test_programs() -> None:
    missing = [package for package in _TEST_PROGRAMS if not find_test_program(package)]
    _install(missing + _missing_renderer(), "the tests", "Some tests will skip")


def install_renderer() -> None:
    _install(_missing_renderer(), "the cameras", "With no GPU, cameras will not work")


def training_locks() -> list[str]:
    """Return the locks that training needs. CUDA's, which takes 3 GB, needs an NVIDIA GPU."""
    return ["train", *["cuda"] * os.access("/dev/nvidia0", os.W_OK)]


def _missing_renderer() -> list[str]:
    return [] if ctypes.util.find_library("OSMesa") else ["libosmesa6"]


def _may_sudo() -> bool:
    probe = shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"], capture_output=True)
    return bool(probe and probe.returncode == 0)


def _install(missing: list[str], purpose: str, otherwise: str) -> None:
    """Install Debian's packages `missing` if that needs no password, or else print the command."""
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not (shutil.which("apt-get") and (not sudo or _may_sudo())):
        cache.say(f"{otherwise} until you run: sudo apt install {' '.join(missing)}")
        return
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y"]
    cache.run_step("Updating the package lists", [*apt, "update"], os.environ)
    command = [*apt, "install", "--no-install-recommends", *missing]
    cache.run_step(f"Installing {', '.join(missing)} for {purpose}", command, os.environ)


def xr_emulator() -> Path:
    """Return the path at which iwer, Meta's emulator of a WebXR headset, is installed."""
    return cache.entry("iwer", *_IWER) / "iwer.js"


def install_xr_emulator() -> None:
    """Fetch iwer's bundle with npm, if npm is installed. None of the package's scripts is run."""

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
