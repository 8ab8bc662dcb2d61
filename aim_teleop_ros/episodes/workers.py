"""Sharing work among a cluster's workers, or among local processes that end when this process does."""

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
from pathlib import Path
from typing import NamedTuple, TypeVar

from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.errors import TeleopError

T = TypeVar("T")
R = TypeVar("R")
QUEUED = 3  # tasks for each worker
_abandoned: Event | None = None  # in a worker: set once its results are no longer wanted


class Files(NamedTuple):
    """What a task reads and writes. On a cluster, the task is given the paths of copies."""

    cell: Cell
    source: Path = Path()  # the folder that it reads, if any
    output: Path = Path()  # the folder in which it writes, if any


def share_out(
    work: Callable[[Files, T], R], tasks: Iterable[tuple[Files, T]], cluster: str = ""
) -> Iterator[R]:
    """Yield `work(files, item)` for each task, in order. Few results are buffered, so memory is bounded.

    `cluster` is the address of a Dask scheduler. Without it, the work is done on this machine's cores.
    """
    if not cluster:
        return _on_every_core(work, tasks)
    from aim_teleop_ros.episodes.cluster import on_cluster

    return on_cluster(work, tasks, cluster)


def check_wanted() -> None:
    """End a worker's item if the caller has stopped, as on Ctrl+C. Call it during a long wait."""
    if _abandoned and _abandoned.is_set():
        raise CancelledError


def _join_parent(abandoned: Event) -> None:
    global _abandoned
    _abandoned = abandoned
    end_with_parent()


def end_with_parent() -> None:
    """Have this worker ignore Ctrl-C, and end as soon as its parent does."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _do(work: Callable[[Files, T], R], files: Files, item: T) -> R:
    check_wanted()
    result = work(files, item)
    gc.collect()  # A finished simulation is in reference cycles, which would otherwise pile up.
    gc.freeze()  # What is left is libraries and caches, which need no more collecting.
    return result


def _on_every_core(work: Callable[[Files, T], R], tasks: Iterable[tuple[Files, T]]) -> Iterator[R]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A job on a shared machine may be given only a few of its cores.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(cores, context, _join_parent, (abandoned := context.Event(),))
    waiting: deque[Future[R]] = deque()
    try:
        for files, item in tasks:
            waiting.append(pool.submit(_do, work, files, item))
            if len(waiting) > QUEUED * cores:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        problem = "a worker was killed, perhaps because memory ran out; run this again"
        raise TeleopError(problem) from None
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
