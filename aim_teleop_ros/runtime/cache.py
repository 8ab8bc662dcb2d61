"""Runs set-up steps that fill the cache. Steps can run in parallel, and can be interrupted."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import cache_folder

_POLL = 0.1  # s
_PROGRESS_PERIOD = 15.0  # s
_cancelled = threading.Event()


class _Cancelled(Exception):
    """Another job has failed, or the user has interrupted."""


def together(*jobs: Callable[[], Path]) -> list[Path]:
    """Run `jobs` in parallel and return their results. If one fails, the others are stopped."""
    pool = ThreadPoolExecutor(len(jobs))
    try:
        futures = [pool.submit(job) for job in jobs]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        _cancelled.set()
        pool.shutdown()
        _cancelled.clear()


def _pause() -> None:
    if _cancelled.wait(_POLL):
        raise _Cancelled


def entry(name: str, *keys: Path | str) -> Path:
    """Return a path in the cache named after `name` and a hash of `keys`, files or strings."""
    digest = hashlib.sha256()
    for key in keys:
        content = key.name.encode() + key.read_bytes() if isinstance(key, Path) else key.encode()
        digest.update(content)
    return cache_folder() / f"{name}-{digest.hexdigest()[:12]}"


def build_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """Return `folder`, first calling `build` to fill it unless an earlier call has finished."""
    is_built = (folder / ".complete").exists
    if not is_built():
        with _locked(folder):
            if not is_built():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                (folder / ".complete").touch()
    return folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = open(f"{folder}.lock", "w")  # noqa: SIM115
    except OSError as error:
        raise TeleopError(
            f"cannot write to {folder.parent} ({error.strerror}); set AIM_TELEOP_CACHE to a folder of yours"
        ) from None
    with lock:
        for attempt in itertools.count():
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if attempt == _PROGRESS_PERIOD // _POLL:
                say("Waiting for another set-up step to finish")
            _pause()
        yield


def say(text: str) -> None:
    print(f"[setup] {text}", file=sys.stderr, flush=True)


def run_step(
    title: str, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None = None
) -> None:
    """Run `command` and print `title` every 15 s. On failure, show its output and raise."""
    say(title)
    started = said = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while process.poll() is None:
                _pause()
                if (now := time.monotonic()) - said > _PROGRESS_PERIOD:
                    said = now
                    say(f"{title}: {now - started:.0f} s")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode:
            log.seek(0)
            sys.stderr.write(log.read().decode(errors="replace")[-4000:])
            raise TeleopError(f"{title} failed, as shown above; fix that and run the command again")
