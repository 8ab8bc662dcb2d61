"""The least that can turn a datagram into a JointState: `udp_relay.py PORT TOPIC`."""

import json
import signal
import socket
import sys

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState


def main(port, topic):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("udp_relay")
    publisher = node.create_publisher(JointState, topic, 10)
    message = JointState(name=[f"left_arm_joint{i}" for i in range(14)])
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", int(port)))
    while True:
        arms = json.loads(udp.recv(2048))["arms"]
        message.header.stamp = node.get_clock().now().to_msg()
        message.position = [x for arm in arms for x in arm["p"] + arm["q"]]
        publisher.publish(message)


if __name__ == "__main__":
    main(*sys.argv[1:])
