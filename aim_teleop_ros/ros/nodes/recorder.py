"""Writes topics to a bag, in a process of its own. It needs no `ros2 bag`."""

import json
import os
import time
from functools import partial

from rclpy.node import Node

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.writing import FLUSH_PERIOD, BagWriter
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.tap import Tap


def main() -> None:
    spinning.init()
    signals = process.note_signals()
    node = spinning.spin_in_background(Node("recorder"))
    setting = partial(spinning.setting, node)
    folder = setting("folder", "", "The folder of the new bag")
    details = json.loads(setting("details", "{}", "What to note in the bag's metadata, as JSON"))
    cameras = setting("cameras", "", "The names of the cameras to record, with spaces between")
    wanted = [*topics.ROBOT, *topics.FRAMES, *topics.of_cameras(cameras.split())]
    if setting("teleop", True, "Whether to record the topics of teleoperation"):
        wanted += topics.TELEOP + topics.FOR_RVIZ + topics.TWIN_BESIDE_TELEOP
    tap, bag = Tap(spinning.polled_node(node), wanted), BagWriter(folder, details)
    os.nice(5)  # From here on, control comes first.
    node.get_logger().info(f"recording to {bag.folder}")
    is_last = False
    while not is_last:
        time.sleep(FLUSH_PERIOD)
        is_last = bool(signals)
        for each in tap.fetch(is_last):
            bag.write(*each)
        bag.flush()
    bag.close()
    print(f"recorded {bag.counts.total()} messages in {bag.folder}")
