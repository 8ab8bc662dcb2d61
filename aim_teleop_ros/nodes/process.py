"""The life of a node's process: a quiet start, a quick end, and no orphan."""

import ctypes
import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from aim_teleop_ros.errors import TeleopError

LAUNCH_PID = "AIM_TELEOP_LAUNCH_PID"
_PR_SET_PDEATHSIG = 1
_cleanups: list[Callable[[], object]] = []


def at_exit(cleanup: Callable[[], object]) -> None:
    """Have `cleanup` run when the process is told to end. The last added runs first."""
    _cleanups.append(cleanup)


def leave(code: int) -> NoReturn:
    """End the process from any thread. Unwinding instead would race DDS's threads."""
    try:
        while _cleanups:
            _cleanups.pop()()
        sys.stdout.flush()
    finally:
        os._exit(code)


def _on_signal(*_: object) -> None:
    # Ctrl-C arrives twice, from the terminal and from launch; the second must not cut in.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    leave(0)


def start(name: str) -> NoReturn:
    """Run `main()` of the module `name` in this folder, as the whole process."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)
    if launch_pid := os.environ.get(LAUNCH_PID):
        # On SIGTERM or SIGKILL, `ros2 launch` exits without stopping its children.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if not os.path.exists(f"/proc/{launch_pid}"):
            leave(0)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
    try:
        importlib.import_module(f"aim_teleop_ros.nodes.{name}").main()
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        leave(1)
    except Exception:
        sys.excepthook(*sys.exc_info())
        leave(1)
    leave(0)
