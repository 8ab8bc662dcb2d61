"""Successful episodes whose faults are known by construction, and the verbs and the page that edit them."""

import contextlib
import json
import math

import numpy as np
import pyarrow.parquet as pq

from aim_teleop_ros.cli import main
from support.episodes import record, recording_in
from support.isolation import free_port
from support.processes import Process

SEAT = (-0.4, -0.054, 0.909)  # of the planet, under `stage`
JERKY, PRESSING, WAITING = 4, 7, 9  # the numbers in `ten_episodes`
WAITS = (1.5, 1.0)  # s before and after the motion of the one that waits


def demonstrate(recording, seed, moves=3.0, waits=(0.0, 0.0), shake=0.0, force=2.0, **options):
    """Keep an episode in which the arm `moves` for those seconds, and the planet is seated 1 s into them.

    The planet starts `seed` millimetres to the left. The left arm bears `force` for 0.4 s.
    """

    def progress(at):
        moved = min(max(at - waits[0], 0.0), moves)
        return moved + (0.02 + shake) * math.sin(2 * math.pi * moved * (4 if shake else 1))

    recording.seed, start = seed, (-0.42, -0.22 + seed / 1000, 0.9)
    options = {
        "cameras": (),
        "seconds": moves + sum(waits),
        "planet": lambda at: SEAT if at >= waits[0] + 1.0 else start,
        "progress": progress,
        "forces": lambda at: (force * (waits[0] + 0.5 <= at < waits[0] + 0.9), 0.0),
    } | options
    return recording.keep(record(recording, **options))


def some_episodes(folder, seeds, task="seat it", **options):
    with recording_in(folder, task) as recording:
        for seed in seeds:
            demonstrate(recording, seed, **options)
    return folder


def ten_episodes(folder):
    faults = {
        JERKY: {"shake": 0.05},
        PRESSING: {"force": 37.0},
        WAITING: {"waits": WAITS, "moves": 2.0},
    }
    with recording_in(folder) as recording:
        for number in range(1, 11):
            options = {"moves": 3.0 + number % 3 / 5, **faults.get(number, {})}
            demonstrate(recording, 4 * number, cameras=("head",), **options)
    return folder


def episodes(*words):
    """Run `aim-teleop episodes` in this process, and return its exit code."""
    return main(["episodes", *map(str, words)])


def exported(dataset):
    """Return the table of each episode in a LeRobot dataset, as arrays, by its source's name."""
    sources = json.loads((dataset / "sources.json").read_text())["episodes"]
    tables = (pq.read_table(each).to_pydict() for each in sorted(dataset.glob("data/*/*.parquet")))
    return {
        f"{source['collection']}/{source['name']}": {key: np.array(it) for key, it in table.items()}
        for source, table in zip(sources, tables, strict=True)
    }


@contextlib.contextmanager
def browsed(folder, port=None, env=None):
    """`aim-teleop episodes browse`, with its `port` and `url`."""
    port = port or free_port()
    with Process("aim-teleop", "episodes", "browse", folder, "--port", port, env=env) as server:
        server.wait_for_output("are at http")
        server.port, server.url = port, f"http://localhost:{port}"
        yield server
