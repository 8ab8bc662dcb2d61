"""Locates the package's data files and its cache, however the package was installed."""

import os
import shutil
from pathlib import Path

MODULE = Path(__file__).resolve().parent
DISCOVERY_RANGE, CHOSEN_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE", "AIM_TELEOP_DISCOVERY_RANGE"


def _find_share() -> Path:
    wheel, checkout = MODULE / "share", MODULE.parent
    colcon = (prefix / "share" / "aim_teleop" for prefix in MODULE.parents)
    return next(path for path in (wheel, checkout, *colcon) if (path / "package.xml").is_file())


SHARE = _find_share()
CONFIG = SHARE / "config"


def copy_ros_files(to: Path) -> None:
    """Copy the ROS package, except for its Python module, into the new folder `to`."""
    for name in ("config", "examples", "launch", "msg", "scripts", "srv"):
        shutil.copytree(SHARE / name, to / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "CMakeLists.txt", "config.json", "requirements.txt"):
        shutil.copy(SHARE / name, to)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aim_teleop")
    return Path(os.environ.get("AIM_TELEOP_CACHE") or default).absolute()


def dds_defaults() -> dict[str, str]:
    """Return the middleware's environment variables that our processes set or change."""
    variables = {}
    if not any(f"{name}_DEFAULT_PROFILES_FILE" in os.environ for name in ("FASTRTPS", "FASTDDS")):
        # Fast DDS 3, which came after Jazzy, renamed the variable.
        name = "FASTRTPS" if os.environ.get("ROS_DISTRO", "jazzy") == "jazzy" else "FASTDDS"
        variables[f"{name}_DEFAULT_PROFILES_FILE"] = str(CONFIG / "fastdds.xml")
    # Sourcing ROS 2 sets SUBNET by itself, so that value does not show that the user wants it.
    is_stock = os.environ.get(DISCOVERY_RANGE, "") in ("", "SUBNET")
    if chosen := os.environ.get(CHOSEN_RANGE):
        variables[DISCOVERY_RANGE] = chosen
    elif is_stock and not os.environ.get("ROS_DISCOVERY_SERVER"):
        variables[DISCOVERY_RANGE] = "LOCALHOST"
    return variables
