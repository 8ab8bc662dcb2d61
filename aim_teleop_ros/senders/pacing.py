"""Running a script in real time."""

import sys
import time
from collections.abc import Iterator

from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps


def cycles(rate: float) -> Iterator[float]:
    """Yield the monotonic time `rate` times a second, skipping any cycles that were missed."""
    due = time.monotonic()
    while True:
        now = time.monotonic()
        yield now
        due = max(due + 1.0 / rate, now)
        time.sleep(max(0.0, due - time.monotonic()))


def ready_context(connection: Connection) -> ScriptContext:
    """Wait until the robot's poses are known, and return a context that prints a script's messages."""
    connection.wait_until_ready(lambda text: print(text, file=sys.stderr, flush=True))
    return ScriptContext(connection, time.monotonic(), lambda text: print(text, flush=True))


def run_script(steps: Steps, context: ScriptContext, connection: Connection, rate: float) -> None:
    steps = context.guarded(steps)
    for now in cycles(rate):
        connection.poll(now)
        context.now = now
        try:
            fields = next(steps)
        except StopIteration:
            return
        if fields is not None:
            connection.send(fields, now)
