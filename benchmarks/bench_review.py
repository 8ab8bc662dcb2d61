"""Reviewing a 10-minute bag, beside merely deserialising it with rosbags."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from support.bags import session, write_bag

# Each runs in a fresh process, start-up included, and prints its peak memory in KiB.
_PEAK = "print(next(l.split()[1] for l in open('/proc/self/status') if l.startswith('VmHWM')))"
_PEER = f"""
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
{_PEAK}"""
_OURS = f"""
import sys, aim_teleop_ros.cli
assert aim_teleop_ros.cli.main(["review", "--fail-on", "warning", *sys.argv[1:]]) == 0
{_PEAK}"""


def _measure(program, *arguments):
    """Seconds, and MiB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024


def run(seconds=600):
    with tempfile.TemporaryDirectory() as folder:
        long, short = (
            write_bag(Path(folder, name), session(length), compression="STORAGE")
            for name, length in (("long", seconds), ("short", seconds / 10))
        )
        page = ("--html", Path(folder, "page.html"))
        _, short_memory = _measure(_OURS, short, *page)
        peer, _ = _measure(_PEER, long)
        plotted, memory = _measure(_OURS, long, *page)
    yield Figure("rosbags, deserialising every message", peer, "s")
    yield Figure("review --html, which is review and more", plotted, "s")
    yield Figure("review --html / rosbags", plotted / peer, "x", at_most=2)
    yield Figure("peak memory of review --html", memory, "MiB")
    yield Figure(
        "peak memory, against a bag a tenth as long", memory / short_memory, "x", at_most=1.15
    )
