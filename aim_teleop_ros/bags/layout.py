"""Which files make up a rosbag2, and where a new one may go."""

import os
import re
from pathlib import Path

from aim_teleop_ros.errors import TeleopError

METADATA = "metadata.yaml"
ROS1_HINT = "convert a ROS 1 bag with rosbags-convert"
_STORAGE = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3)(?:\.zstd)?")


def storage_files(folder: Path) -> list[Path]:
    """Return the MCAP and sqlite3 files in `folder`, with NAME_2 before NAME_10."""
    try:
        matches = [found for name in os.listdir(folder) if (found := _STORAGE.fullmatch(name))]
    except OSError:
        return []
    matches.sort(key=lambda found: (found[1], int(found[2] or 0)))
    # A recorder that dies while compressing a file leaves the original too.
    paths = [folder / found[0] for found in matches]
    return [path for path in paths if path.is_file() and path.with_suffix("") not in paths]


def is_bag(path: Path) -> bool:
    """Return whether `path` is one storage file, or the folder of one recording."""
    if not path.is_dir():
        return _STORAGE.fullmatch(path.name) is not None
    names = {_STORAGE.sub(r"\1", file.name) for file in storage_files(path)}
    return len(names) == 1 or (bool(names) and (path / METADATA).exists())


def is_ros1_bag(path: Path) -> bool:
    return path.name.lower().endswith((".bag", ".bag.active")) and path.is_file()


def check_new(folder: str | Path) -> Path:
    """Return `folder` as an absolute path. Raises `TeleopError` unless a new bag can be made there."""
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    try:
        if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
            raise TeleopError(
                f"{folder} already exists and is never overwritten; name a new folder"
            )
        above = next(each for each in (path, *path.parents) if each.exists())
    except OSError as error:
        raise TeleopError(f"{folder}: {error.strerror}; name another folder") from None
    if not above.is_dir() or not os.access(above, os.W_OK | os.X_OK):
        raise TeleopError(f"{folder}: cannot write in {above}; name another folder")
    return path
