"""A Dask scheduler and two workers on loopback, started as a user starts them."""

import contextlib
import sys
import tempfile

from aim_teleop_ros.bags.reading import Bag
from support.isolation import free_port
from support.processes import Process

_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextlib.contextmanager
def dask_cluster():
    """Yield the address, the scheduler's process and the workers'. One worker has two threads."""
    dask, port = (sys.executable, "-m", "dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        options = {"cwd": scratch, "env": {"TMPDIR": scratch, "OPENBLAS_NUM_THREADS": "1"}}
        scheduler = stack.enter_context(
            Process(*dask, "scheduler", "--port", port, *_LOCAL, **options)
        )
        worker = *dask, "worker", address, "--no-nanny", *_LOCAL
        workers = [
            stack.enter_context(Process(*worker, "--nthreads", n, **options)) for n in (1, 2)
        ]
        for each in workers:
            each.wait_for_output("Registered to")
        yield address, scheduler, workers


def contents(folder):
    """Return every file's bytes by its path. A bag's are its messages, as its metadata names paths."""
    found = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.suffix == ".mcap":
            found[name] = [(c.topic, time, bytes(data)) for c, time, data in Bag(path).messages()]
        elif path.is_file() and path.name not in ("metadata.yaml", "collection.json"):
            found[name] = path.read_bytes()
    return found
