"""Work shared among every core, by processes that end when this one does."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from aim_teleop_ros.errors import TeleopError

T = TypeVar("T")
R = TypeVar("R")


def _join_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _do(work: Callable[[T], R], item: T) -> R:
    if not gc.get_freeze_count():  # Its libraries are loaded by now, and need no more collecting.
        gc.freeze()
    return work(item)


def on_every_core(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results in order. Few are ever waiting, so memory does not grow with their number."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A job on a shared machine may be given only a few of its cores.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _join_parent)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(_do, work, item))
            if len(waiting) > 3 * cores:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise TeleopError(
            "a worker was killed, perhaps for want of memory; run this again"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
