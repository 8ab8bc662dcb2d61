"""Reading any rosbag2, whole or not. Nothing in it is changed, and memory does not grow with it."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path

import yaml
import zstandard

from aim_teleop_ros.bags.channel import Channel, Damage, Records
from aim_teleop_ros.bags.layout import METADATA, ROS1_HINT, is_bag, is_ros1_bag, storage_files
from aim_teleop_ros.bags.mcap_file import read_mcap
from aim_teleop_ros.bags.sqlite_file import read_sqlite
from aim_teleop_ros.errors import TeleopError

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR begins with a zero byte, so the two cannot be confused.


class Bag:
    """Opens a recording's folder, or one .mcap or .db3 file. Its `notes` list any damage that is found."""

    def __init__(self, path: str | Path) -> None:
        self.path = path = Path(os.path.expanduser(path))
        if not os.path.exists(path):
            raise TeleopError(f"{path}: no such bag; check the path")
        if path.name == METADATA:
            self.path = path = path.parent
        if not is_bag(path):
            old = f"; {ROS1_HINT}" * any(map(is_ros1_bag, (path, *path.glob("*"))))
            raise TeleopError(
                f"{path}: not a ROS 2 bag; expected one recording's folder, or a .mcap or .db3 file{old}"
            )
        self.files = storage_files(path) if path.is_dir() else [path]
        self.notes: list[str] = []
        self.details: dict[str, str] = {}  # the metadata's custom data
        if path.is_dir():
            self._check_metadata()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _check_metadata(self) -> None:
        path, instead = self.path / METADATA, "so the storage files were read directly"
        try:
            data = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            information = data["rosbag2_bagfile_information"]
            names = [Path(each).name for each in information["relative_file_paths"]]
            custom = dict(information.get("custom_data") or {})
            self.details = {str(key): str(value) for key, value in custom.items()}
        except FileNotFoundError:
            self.note(f"{self.path}: has no {METADATA}, {instead}; `ros2 bag reindex` makes one")
        except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
            self.note(f"{path}: is damaged, {instead}; `ros2 bag reindex` makes a new one")
        else:
            for name in (name for name in names if not (self.path / name).exists()):
                self.note(f"{self.path / name}: is missing, and its messages with it")

    def messages(
        self, progress: Callable[[float], object] = lambda share: None
    ) -> Generator[tuple[Channel, int, bytes], None, None]:
        """Yield each message's channel, its time of arrival in ns, and its bytes, in the order of writing.

        Raises `TeleopError` if damage leaves nothing to read.
        """
        total, fault = 0, ""
        for index, path in enumerate(self.files):
            count = 0
            try:
                for count, (channel, time, data, share) in enumerate(_records(path), 1):
                    if count % 1024 == 0:
                        progress((index + share) / len(self.files))
                    if data.startswith(_ZSTD_MAGIC):
                        with contextlib.suppress(zstandard.ZstdError):
                            data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield channel, time, data
            except (Damage, OSError) as error:
                how = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else error
                fault = f"{path}: {how}"
                self.note(f"{fault}; {count} messages were read from it")
            total += count
        if fault and not total:
            raise TeleopError(f"{fault}, and no message can be read; copy or record it again")


def _records(path: Path) -> Records:
    if path.suffix != ".zstd":
        yield from (read_mcap if path.suffix == ".mcap" else read_sqlite)(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        with (
            open(path, "rb") as source,
            open(plain, "wb") as sink,
            contextlib.suppress(zstandard.ZstdError),  # The short copy is reported as truncated.
        ):
            zstandard.ZstdDecompressor().copy_stream(source, sink)
        yield from _records(plain)
