"""A process that does a page's slow work. The server's own process may be driving a robot."""

import asyncio
import contextlib
import multiprocessing
import os
import pkgutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from aim_teleop_ros.episodes.workers import end_with_parent
from aim_teleop_ros.errors import TeleopError

_RESULT, _REFUSAL, _PROGRESS = range(3)
_SEE_LOG = "see the server's output, and try again"
_server: Connection | None = None  # in a worker


class Worker:
    """Calls functions in turn, in a process that starts on first use and again if it has died.

    Unlike a process pool, it can be killed in the middle of a call, and leaves no semaphore behind.
    """

    def __init__(self, niceness: int) -> None:
        self._niceness, self._thread = niceness, ThreadPoolExecutor(1)
        self._running: tuple[BaseProcess, Connection] | None = None
        self.progress = 0.0  # the latest that the running function has reported

    async def call(self, function: str, *arguments: Any) -> Any:
        """Return the result of the function named "module:name", which only the worker imports.

        Raises `TeleopError` if the function does, or if the process dies.
        """
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._call, function, arguments)

    def _call(self, function: str, arguments: tuple[Any, ...]) -> Any:
        if not (self._running and self._running[0].is_alive()):
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self._niceness))
            with theirs:
                process.start()
            self._running = process, ours
        pipe, self.progress = self._running[1], 0.0
        try:
            pipe.send((function, arguments))
            while (answer := pipe.recv())[0] == _PROGRESS:
                self.progress = answer[1]
        except (EOFError, OSError):
            self.end()
            raise TeleopError(
                f"a worker was killed, perhaps for lack of memory; {_SEE_LOG}"
            ) from None
        if answer[0] == _REFUSAL:
            raise TeleopError(answer[1])
        return answer[1]

    def end(self) -> None:
        """Kill the process. The next call starts another."""
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self.end()


def report_progress(share: float) -> None:
    """In a worker, set the `progress` that the server sees."""
    if _server:
        _server.send((_PROGRESS, share))


def _serve(server: Connection, niceness: int) -> None:
    global _server
    _server = server
    end_with_parent()
    os.nice(niceness)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            function, arguments = server.recv()
            try:
                answer = _RESULT, pkgutil.resolve_name(function)(*arguments)
            except TeleopError as error:
                answer = _REFUSAL, str(error)
            except Exception as error:
                traceback.print_exc()
                answer = _REFUSAL, f"an internal error occurred ({error!r}); {_SEE_LOG}"
            server.send(answer)
