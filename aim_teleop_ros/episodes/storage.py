"""Writing a collection's or a dataset's files, so that a crash leaves each of them whole."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from aim_teleop_ros.errors import TeleopError


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_json(path: Path, value: object) -> None:
    """Write `path` so that a crash leaves either the old content or the new."""
    draft = path.with_name(f".{path.name}")
    write_json(draft, value)
    sync(draft)
    draft.replace(path)
    sync(path.parent)


@contextlib.contextmanager
def explained(folder: Path, then: str) -> Iterator[None]:
    """Convert an `OSError` into a `TeleopError` that names `folder` and ends with `then`."""
    try:
        yield
    except OSError as error:
        raise TeleopError(f"{folder}: {error.strerror or error}; {then}") from None


def lock(folder: Path) -> int:
    """Lock `folder` until the returned descriptor is closed, or the process ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise TeleopError(f"another run is writing to {folder}; end it, or name another") from None
    return descriptor
