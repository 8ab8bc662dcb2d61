"""Showing the progress of long work on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

QUIET_FOR = 1.0  # s; shorter work shows nothing
LINE_EVERY = 5.0  # s, where stderr is a file


@contextmanager
def progress(
    clock: Callable[[], float] = time.monotonic, doing: str = "reading"
) -> Iterator[Callable[[str, float], None]]:
    """Yield a function to call with the work's name and the fraction of it that is done."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1.0)
    due = clock() + QUIET_FOR

    def show(name: str, share: float) -> None:
        nonlocal due
        if clock() < due:
            return
        if console.is_terminal:
            bar.update(task, description=name.replace("[", r"\["), completed=share)
            bar.start()
        else:
            print(f"{doing} {name}: {share:.0%}", file=sys.stderr, flush=True)
            due = clock() + LINE_EVERY

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
