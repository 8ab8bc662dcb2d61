"""The control process's memory after one minute of tracking, and after ten."""

import time

from aim_teleop.msg import EeTargets, TeleopStatus
from benchmarks.circling import CirclingOperator
from benchmarks.figures import Figure
from support.outside import RawSender, launch_stack
from support.probe import Probe


def run():
    with (
        launch_stack(sim="mujoco") as stack,
        RawSender(stack.arguments["port"]) as asker,
        Probe() as probe,
    ):
        for kind, topic in (
            (TeleopStatus, "/teleop/status"),
            (EeTargets, "/teleop/filtered_targets"),
        ):
            probe.create_subscription(kind, topic, lambda _: None, 10, raw=True)
        asker.wait_for_state("idle")
        operator = CirclingOperator(asker.ask(frame="torso")["arms"])
        began, sizes = time.monotonic(), []
        for minutes in (1, 10):
            while time.monotonic() - began < 60 * minutes:
                operator.send(asker.port)
                time.sleep(1 / 60)
            assert asker.ask()["state"] == "tracking"
            sizes.append(stack.child("teleop").memory_info().rss / 2**20)
            yield Figure(f"resident after {minutes} min", sizes[-1], "MiB")
    yield Figure("ten minutes / one", sizes[1] / sizes[0], "x", at_most=1.05)
