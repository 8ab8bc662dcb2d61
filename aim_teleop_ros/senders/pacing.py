"""Running a script in real time."""

import time
from collections.abc import Iterator

from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.scripting.context import ScriptContext, Steps


def cycles(rate: float) -> Iterator[float]:
    """The monotonic time, `rate` times a second. Cycles that are missed are skipped."""
    due = time.monotonic()
    while True:
        now = time.monotonic()
        yield now
        due = max(due + 1.0 / rate, now)
        time.sleep(max(0.0, due - time.monotonic()))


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
