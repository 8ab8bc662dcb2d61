"""The `joy_sender` node: `joy` in, and packets out over UDP like any other sender's."""

import threading
import time

from rclpy.node import Node
from sensor_msgs.msg import Joy as JoyMessage

from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.senders import Sender, pacing
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.connection import Connection, address_of
from aim_teleop_ros.senders.devices.joy import Joy

_RATE = 60.0  # Hz
_DEFAULTS = {"bind": "127.0.0.1", "port": 5005, "key_file": "", "angles": "ros"}


def main() -> None:
    spinning.init()
    node = Node("joy_sender")
    values = {name: node.declare_parameter(name, value).value for name, value in _DEFAULTS.items()}
    connection = Connection(
        address_of(values["bind"]), values["port"], "world", values["key_file"] or None
    )
    process.at_exit(connection.close)
    sender = Sender(client=TeleopClient(connection, quiet=True))
    joy, log, said = Joy(sender, values["angles"]), node.get_logger(), ""

    def hear(message: JoyMessage) -> None:
        if why := joy.hear(message.axes, message.buttons, time.monotonic()):
            log.warning(f"ignored a Joy message: {why}", throttle_duration_sec=10.0)

    topic = node.create_subscription(JoyMessage, "joy", hear, spinning.any_reliability(50))
    threading.excepthook = lambda failure: process.crash(failure.exc_value)
    threading.Thread(target=spinning.spin, args=(node,), daemon=True).start()
    log.info(f"a gamepad on {topic.topic_name} drives; hold A to engage")
    for now in pacing.cycles(_RATE):
        sender.cycle(now, joy)
        if (notice := sender.view.notice) != said and notice:
            log.info(notice)
        said = notice
