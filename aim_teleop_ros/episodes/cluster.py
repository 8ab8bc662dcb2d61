"""Sharing work among the workers of a Dask cluster, which need no file system in common with the caller."""

import asyncio
import contextlib
import functools
import gc
import logging
import pickle
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from aim_teleop_ros import __version__
from aim_teleop_ros.episodes.cell import PROFILE, SCENE, Cell, copy_of, digests, identity
from aim_teleop_ros.episodes.workers import QUEUED, Files
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.runtime import libraries

T = TypeVar("T")
R = TypeVar("R")
_Contents = Mapping[str, bytes]  # of files, by their paths in a folder
_PATIENCE = 5.0  # s for the scheduler to answer at first
_SILENCE = 60.0  # s for it to answer during a run, when it may be busy
_INSTALL = (
    "--cluster needs Dask; run `pip install '.[cluster]'`, or `./run exec pip install distributed`"
)
_SETTINGS = {
    "distributed.comm.timeouts.connect": _PATIENCE,
    "distributed.admin.large-graph-warning-threshold": "1 TB",  # An episode's bag goes with its task.
}
# The cached OpenGL contexts belong to one thread, however many a worker has.
_THREAD = ThreadPoolExecutor(1)


def on_cluster(
    work: Callable[[Files, T], R], tasks: Iterable[tuple[Files, T]], address: str
) -> Iterator[R]:
    """Yield `work(files, item)` for each task, in order, as computed by the cluster at `address`.

    Each task's files are sent with it, and those that it writes are sent back. If a worker dies, the
    scheduler gives its tasks to another.
    """
    with _connected(address) as client:
        cells, waiting, entry = dict[Cell, Any](), deque[tuple[Files, Any]](), _entry_point()
        for files, item in tasks:
            if files.cell not in cells:  # The scheduler sends it to each worker once.
                contents = copy_of(files.cell)
                packed = pickle.dumps((identity(digests(contents)), contents))
                cells[files.cell] = client.submit(bytes, packed, pure=False)
            source = _read(files.source) if files.source.name else {}
            task = pickle.dumps((work, files, item, source))
            waiting.append(
                (files, client.submit(entry, __version__, cells[files.cell], task, pure=False))
            )
            while len(waiting) > QUEUED * max(1, _count_workers(client)):
                yield _collected(client, *waiting.popleft())
        while waiting:
            yield _collected(client, *waiting.popleft())


def check_scheduler(address: str) -> None:
    """Raise `TeleopError` unless a Dask scheduler answers at `address` in time.

    A client would wait for ever on a port that accepts the connection and then says nothing.
    """
    with libraries.explained(lambda _: _INSTALL):
        from distributed import Security, rpc

    for name in list(logging.root.manager.loggerDict):  # Each failure gets one line of our own.
        if name.startswith("distributed"):
            logging.getLogger(name).disabled = True

    async def kind_of_server() -> str:
        async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
            return str((await server.identity())["type"])

    with contextlib.suppress(Exception):  # Dask has no one error for a bad address or a bad reply.
        if asyncio.run(asyncio.wait_for(kind_of_server(), _PATIENCE)) == "Scheduler":
            return
    raise TeleopError(
        f"no Dask scheduler answers at {printable(address)}; start one with `dask scheduler`, "
        "and give its address, such as tcp://127.0.0.1:8786"
    )


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    check_scheduler(address)
    import dask
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    lost = f"the Dask scheduler at {printable(address)} has stopped answering; start it, and run this again"
    with dask.config.set(_SETTINGS):
        try:
            client = Client(address, timeout=_PATIENCE, set_as_default=False)
        except OSError:
            raise TeleopError(lost) from None
        try:
            yield client
        except KilledWorker:
            problem = "one task killed several workers in turn, perhaps because memory ran out"
            raise TeleopError(f"{problem}; give them more, and run this again") from None
        except (ConnectionError, TimeoutError, CancelledError, RuntimeError, CommClosedError):
            raise TeleopError(lost) from None
        finally:
            with contextlib.suppress(Exception):
                client.close(timeout=1.0)


def _count_workers(client: Any) -> int:
    """Ask the scheduler how many workers it has. Raise `TimeoutError` if it has fallen silent."""
    return len(client.nthreads(callback_timeout=_SILENCE))


def _collected(client: Any, files: Files, future: Any) -> Any:
    """Wait for a task, store the files that it wrote, and return its result."""
    has_told = False
    while True:
        with contextlib.suppress(TimeoutError):
            problem, answer = future.result(timeout=_PATIENCE)
            break
        if not _count_workers(client) and not has_told:
            has_told = True
            print("waiting for the cluster to have a worker", file=sys.stderr, flush=True)
    if problem:
        raise TeleopError(problem)
    result, written = pickle.loads(answer)
    _write(files.output, written)
    return result


def _entry_point() -> Callable[[str, bytes, bytes], tuple[str, bytes]]:
    """Return the function that a worker calls.

    Dask sends a nested function whole. So the scheduler needs no aim_teleop, and a worker can say that it
    lacks it.
    """

    def entry(version: str, cell: bytes, task: bytes) -> tuple[str, bytes]:
        fix = f"install aim_teleop {version} there, with `pip install '.[cluster]'`"
        try:
            import aim_teleop_ros

            if aim_teleop_ros.__version__ != version:
                return f"a worker has aim_teleop {aim_teleop_ros.__version__}; {fix}", b""
            from aim_teleop_ros.episodes.cluster import serve

            return serve(cell, task)
        except ModuleNotFoundError as error:
            return f"a worker lacks {error.name}; {fix}", b""

    return entry


def serve(cell: bytes, task: bytes) -> tuple[str, bytes]:
    """Do one task in a worker. Return why it failed, or else its result and the files that it wrote."""
    return _THREAD.submit(_do, cell, task).result()


def _do(cell: bytes, task: bytes) -> tuple[str, bytes]:
    work, theirs, item, source = pickle.loads(task)
    with tempfile.TemporaryDirectory(prefix="aim_teleop_") as scratch:
        folder, output = Path(scratch, "source", theirs.source.name), Path(scratch, "output")
        _write(folder, source)
        output.mkdir()
        try:
            return "", pickle.dumps(
                (work(Files(_unpacked(cell), folder, output), item), _read(output))
            )
        except TeleopError as error:
            return str(error).replace(str(folder), str(theirs.source)), b""
        finally:
            gc.collect()  # A finished simulation is in reference cycles, which would otherwise pile up.


@functools.cache
def _folder_for(name: str) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix=f"aim_teleop_cell_{name}_")


def _unpacked(packed: bytes) -> Cell:
    name, contents = pickle.loads(packed)
    folder = Path(_folder_for(name).name)
    if not (folder / SCENE).exists():
        _write(folder, contents)
    return Cell(str(folder / PROFILE), str(folder / SCENE))


def _read(folder: Path) -> _Contents:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def _write(folder: Path, contents: _Contents) -> None:
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
