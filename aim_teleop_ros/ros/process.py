"""Starts and ends a node's process, so that it ends quickly and never outlives its launch."""

import contextlib
import ctypes
import gc
import importlib
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.runtime import libraries

LAUNCH_PID = "AIM_TELEOP_LAUNCH_PID"
_PR_SET_PDEATHSIG = 1
_cleanups: list[Callable[[], object]] = []
_farewells: list[Callable[[], object]] = []


def at_exit(cleanup: Callable[[], object]) -> None:
    """Have `cleanup` run when the process ends, even by a crash. The last added runs first."""
    _cleanups.append(cleanup)


def when_told_to_end(act: Callable[[], object]) -> None:
    """Have `act` run when a signal ends the process, but not when it crashes."""
    _farewells.append(act)


def leave(code: int) -> NoReturn:
    """End the process from any thread. Unwinding instead would race DDS's threads."""
    try:
        while _cleanups:
            _cleanups.pop()()
        sys.stdout.flush()
    finally:
        _free_shared_memory()
        os._exit(code)


def _free_shared_memory() -> None:
    """Remove Fast DDS's shared memory, which it frees only on a normal exit. We hold our segments' locks."""
    for descriptor in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):
            if lock := re.fullmatch(r"/dev/shm/(fastrtps_\w+)_el", os.readlink(descriptor)):
                for name in (lock[1], f"{lock[1]}_el", f"sem.{lock[1]}_mutex"):
                    Path("/dev/shm", name).unlink(missing_ok=True)


def crash(error: BaseException | None) -> NoReturn:
    """End the process over a fault of our own, with its traceback."""
    traceback.print_exception(error)
    leave(1)


def _on_signal(*_: object) -> None:
    # Ctrl-C arrives twice, from the terminal and from launch; the second must not cut in.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _cleanups.extend(_farewells)
    leave(0)


def note_signals() -> list[int]:
    """Return a list that grows when the process is told to end, so that it can finish a write first."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    return signals


def die_with_parent() -> None:
    """Have the kernel send this process SIGTERM when its parent ends, however that ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def start(name: str) -> NoReturn:
    """Run `main()` of the module `name` in this folder, as the whole process."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if launch_pid := os.environ.get(LAUNCH_PID):
        # On SIGTERM or SIGKILL, `ros2 launch` exits without stopping its children.
        die_with_parent()
        if not os.path.exists(f"/proc/{launch_pid}"):
            leave(0)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
    gc.set_threshold(50_000)  # At the default, collecting takes a tenth of the start-up time.
    try:
        with libraries.explained():
            importlib.import_module(f"aim_teleop_ros.ros.nodes.{name}").main()
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        leave(1)
    except Exception as error:
        crash(error)
    leave(0)
