import gc
import os
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from aim_teleop_ros.resources import CONFIG
from support.isolation import isolate

isolate()
gc.set_threshold(50_000)
# A range of LOCALHOST narrows Cyclone's discovery, but leaves it on the network's interface.
os.environ.update(CYCLONEDDS_URI=f"file://{CONFIG}/cyclonedds.xml", ROS_STATIC_PEERS="")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def probe():
    """A ROS node of the test's own."""
    from support.probe import Probe

    with Probe() as node:
        yield node


# Each of these needs a whole core in real time, so no two of them run at once.
HEAVY = (
    "test_console",
    "test_console_stop",
    "test_console_episodes",
    "test_console_newcomer",
    "test_meshes_launched",
    "test_devices",
    "test_follower_launched",
    "test_headset",
    "test_learning",
    "test_episodes_launched",
    "test_webcams_launched",
    "test_demos",
    "test_slow_loop",
    "test_replay_cues",
)
OTHER_STACKS = ("test_stock_jazzy", "test_installed", "test_running_stack")


def queue_of(item):
    """Return which of two queues a real-time test is in, or None for any other test."""
    if item.path.stem in HEAVY + OTHER_STACKS:
        return "heavy"
    return "launched" if item.path.parent.name == "launched" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two workers run the real-time queues. Any other file goes, whole, to the worker that is free."""
    items.sort(key=lambda item: queue_of(item) is None)
    lines = Path(__file__).with_name("thorough.txt").read_text().splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")]
    for item in items:
        name = f"{item.path.stem}::{item.name}".replace("[", "(").replace("]", ")")
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            item.add_marker(pytest.mark.thorough)
        item.add_marker(pytest.mark.xdist_group(queue_of(item) or item.path.stem))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A worker gives way to the real-time tests once it has none left, since they come first."""
    if queue_of(item) is None and "PYTEST_XDIST_WORKER" in os.environ:
        os.setpriority(os.PRIO_PROCESS, 0, max(5, os.getpriority(os.PRIO_PROCESS, 0)))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every module that any test imports.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI nothing skips, except for want of the makers' URDFs, which are not ours to ship."""
    report = yield
    if report.skipped and os.environ.get("CI") and "maker's URDF" not in str(report.longrepr):
        report.outcome = "failed"
    return report
