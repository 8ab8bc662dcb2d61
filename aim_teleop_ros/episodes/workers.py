"""Sharing work among all cores, in worker processes that end when this process does."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.synchronize import Event
from typing import TypeVar

from aim_teleop_ros.errors import TeleopError

T = TypeVar("T")
R = TypeVar("R")
_abandoned: Event | None = None  # in a worker: set once its results are no longer wanted


def check_wanted() -> None:
    """End a worker's item if the caller has stopped, as on Ctrl+C. Call it during a long wait."""
    if _abandoned and _abandoned.is_set():
        raise CancelledError


def _join_parent(abandoned: Event) -> None:
    global _abandoned
    _abandoned = abandoned

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _do(work: Callable[[T], R], item: T) -> R:
    if not gc.get_freeze_count():  # Its libraries are loaded by now, and need no more collecting.
        gc.freeze()
    check_wanted()
    return work(item)


def on_every_core(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `work(item)` for each item, in order. Few results are buffered, so memory stays bounded."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A job on a shared machine may be given only a few of its cores.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(cores, context, _join_parent, (abandoned := context.Event(),))
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(_do, work, item))
            if len(waiting) > 3 * cores:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        problem = "a worker was killed, perhaps because memory ran out; run this again"
        raise TeleopError(problem) from None
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
