"""Where the package's files are, however it was installed, and where its cache is."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

MODULE = Path(__file__).resolve().parent


def _find_share() -> Path:
    wheel, checkout = MODULE / "share", MODULE.parent
    colcon = (prefix / "share" / "aim_teleop" for prefix in MODULE.parents)
    return next(path for path in (wheel, checkout, *colcon) if (path / "package.xml").is_file())


SHARE = _find_share()
CONFIG = SHARE / "config"


def copy_ros_files(to: Path) -> None:
    """Put all of the ROS package but its Python module in the new folder `to`."""
    for name in ("config", "launch", "msg", "scripts", "srv"):
        shutil.copytree(SHARE / name, to / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "CMakeLists.txt", "config.json", "requirements.txt"):
        shutil.copy(SHARE / name, to)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aim_teleop")
    return Path(os.environ.get("AIM_TELEOP_CACHE") or default).absolute()


def dds_defaults(env: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `env` that name our DDS settings, where the user has none."""
    defaults = {}
    if not any(f"{name}_DEFAULT_PROFILES_FILE" in env for name in ("FASTRTPS", "FASTDDS")):
        defaults["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CONFIG / "fastdds.xml")
    local = env.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    if local and not env.get("ROS_STATIC_PEERS") and "CYCLONEDDS_URI" not in env:
        defaults["CYCLONEDDS_URI"] = f"file://{CONFIG / 'cyclonedds.xml'}"
    return defaults
