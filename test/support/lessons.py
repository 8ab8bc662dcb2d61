"""A small dataset of an SO-101 that puts a block into a bin, and a model that is barely trained on it."""

import contextlib

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.collection import OpenCollection
from aim_teleop_ros.episodes.multiplying.attempts import attempt
from aim_teleop_ros.episodes.multiplying.whole import keep, sources_in
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.scripts import read_waypoints

CELL = Cell("so101", "block_in_bin")
WHERE = ("--robot", "so101", "--scene", "block_in_bin")
BRIEFLY = ("--effort", 0.002)


def verb(*words):
    return main([str(each) for each in words])


def lesson(folder, seeds=(1, 2)):
    """Write the demonstration as `one`, its copies as `many`, and their export as `dataset`."""
    one = demonstrate(CELL, folder / "one", read_waypoints(CONFIG / "block_in_bin_waypoints.yaml"))
    (source,) = sources_in(one, [])
    with contextlib.closing(OpenCollection(folder / "many", one.cell)) as many:
        for seed in seeds:
            keep(many, one.cell, source, attempt(one.cell, source.segments, seed))
    assert verb("episodes", "export", folder / "many", "-o", folder / "dataset") == 0
    return folder
