"""Where the package's files are, however it was installed, and where its cache is."""

import os
import shutil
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
    for name in ("config", "examples", "launch", "msg", "scripts", "srv"):
        shutil.copytree(SHARE / name, to / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "CMakeLists.txt", "config.json", "requirements.txt"):
        shutil.copy(SHARE / name, to)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aim_teleop")
    return Path(os.environ.get("AIM_TELEOP_CACHE") or default).absolute()


def dds_defaults() -> dict[str, str]:
    """The variable that names our Fast DDS profile, unless the user has a profile of their own."""
    if any(f"{name}_DEFAULT_PROFILES_FILE" in os.environ for name in ("FASTRTPS", "FASTDDS")):
        return {}
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "fastdds.xml")}
