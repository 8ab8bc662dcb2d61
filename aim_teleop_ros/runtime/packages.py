"""Creates Python environments, and fills them from the lock files with uv."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import cache_folder
from aim_teleop_ros.runtime import cache

LOCKS = Path(__file__).parent / "locks"
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")
_AS_LOCKED = ("--no-deps", "--require-hashes", "-r")
_UV_VARIABLES = {  # by the name of pip's setting
    "index-url": "UV_DEFAULT_INDEX",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "trusted-host": "UV_INSECURE_HOST",
}


def lock(name: str) -> Path:
    return LOCKS / f"{name}.txt"


def site_packages(prefix: Path) -> Path:
    """Return the folder of Python packages under an environment or an install prefix."""
    return next(prefix.glob("lib/python3*/site-packages"))


def plain_environment() -> dict[str, str]:
    """Return the user's variables without PYTHONPATH, whose packages would seem to be installed."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def create(folder: Path, python: str, system_packages: bool = False) -> None:
    """Make an empty virtual environment of `python` in `folder`."""
    options = ["--without-pip", *(["--system-site-packages"] if system_packages else [])]
    command: list[str | Path] = [python, "-m", "venv", *options, folder]
    cache.run_step("Creating a Python environment", command, plain_environment())


def install(folder: Path, name: str, title: str) -> None:
    """Install the lock `name` into the environment at `folder`, and print `title` meanwhile."""
    installer = bootstrap("installer", "Installing uv")
    env = {"UV_CACHE_DIR": str(cache_folder() / "downloads"), "UV_SYSTEM_CERTS": "1"}
    env |= _settings_of_pip() | plain_environment()
    uv: list[str | Path] = [installer / "bin/uv", "pip", "install", "--python", folder]
    # Running in the new folder keeps uv from reading the settings of an unrelated project.
    cache.run_step(title, [*uv, *_AS_LOCKED, lock(name)], env, folder)


def bootstrap(name: str, title: str) -> Path:
    """Return a folder that holds the lock `name`, installed by pip for the running Python."""

    def build(folder: Path) -> None:
        command = [*_pip(), "install", "--no-compile", "--target", str(folder), *_AS_LOCKED]
        cache.run_step(title, [*command, lock(name)], plain_environment())

    return cache.build_once(cache.entry(name, lock(name)), build)


def _pip() -> list[str]:
    """Return a command that runs pip. Debian's Python has it only in a virtual environment."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if not importlib.util.find_spec("ensurepip"):
        raise TeleopError(f"{sys.executable} has no pip; run `sudo apt install python3-venv`")

    def build(folder: Path) -> None:
        command: list[str | Path] = [sys.executable, "-m", "venv", folder]
        cache.run_step("Installing pip", command, plain_environment())

    return [str(cache.build_once(cache.entry("pip", sys.executable), build) / "bin/pip")]


def _settings_of_pip() -> dict[str, str]:
    """Return the user's mirror, proxy and certificates for pip as variables that uv reads."""
    listed = subprocess.run([*_pip(), "config", "list"], capture_output=True, text=True).stdout
    settings = re.findall(r"^(global|install|:env:)\.([\w-]+)='(.*)'$", listed, re.MULTILINE)
    settings.sort(key=lambda each: ("global", "install", ":env:").index(each[0]))  # The last wins.
    return {_UV_VARIABLES[name]: value for _, name, value in settings if name in _UV_VARIABLES}
